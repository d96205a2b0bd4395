{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "gatecall.name" $ }}
  labels: {{- merge (include "gatecall.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gatecall.roleSelector" (list $ "monitoring") | nindent 6 }}
  endpoints:
    - {port: monitoring, path: /metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
