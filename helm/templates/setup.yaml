{{- if .Values.setup.enabled }}
# The job runs before the release's own ConfigMap is made or changed, so it has a copy.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gatecall.roleMetadata" (list $ "setup") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  gatecall.yaml: | {{- include "gatecall.settings" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "gatecall.roleMetadata" (list $ "setup") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template: {{- include "gatecall.pod" (list $ "setup") | nindent 4 }}
{{- end }}
