{{- if .Values.disruptionBudget.enabled }}
{{- range $role := list "worker" "intake" "ingress" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "gatecall.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "gatecall.roleSelector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
