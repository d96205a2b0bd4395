apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gatecall.name" . }}
  labels: {{- include "gatecall.labels" . | nindent 4 }}
data:
  gatecall.yaml: | {{- include "gatecall.settings" . | nindent 4 }}
