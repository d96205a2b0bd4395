{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $ports := include "gatecall.ports" $ | fromYaml -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "gatecall.name" $ }}
  labels: {{- include "gatecall.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "gatecall.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  # Kubernetes reads an empty `from` as everyone, so a rule with no peers is left out.
  ingress:
    - ports: [{port: {{ $ports.ingress }}}]
    {{- range $listener, $peers := dict "monitoring" .metricsFrom "console" .consoleFrom }}
    {{- with $peers }}
    - ports: [{port: {{ get $ports $listener }}}]
      from: {{ toJson . }}
    {{- end }}
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
