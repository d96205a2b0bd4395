"""The public ingress and the private console."""
