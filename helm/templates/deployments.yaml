{{- range $role := list "intake" "ingress" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "gatecall.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  replicas: {{ (get $.Values $role).replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "gatecall.roleSelector" (list $ $role) | nindent 6 }}
  template: {{- include "gatecall.pod" (list $ $role) | nindent 4 }}
{{- end }}
