{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gatecall.name" . }}-dashboard
  labels: {{- merge (include "gatecall.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  gatecall.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
