"""The Gatecall application, one sub-package per job."""
