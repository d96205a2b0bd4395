{{- range $role := list "worker" "console" }}
{{- $own := get $.Values $role }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "gatecall.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  serviceName: {{ include "gatecall.name" $ }}
  {{- if eq $role "console" }}
  replicas: 1
  {{- else if not $.Values.autoscaling.enabled }}
  replicas: {{ min $own.replicas $.Values.config.partitions }}
  {{- end }}
  podManagementPolicy: Parallel
  minReadySeconds: 10
  # Kafka can rebuild every volume, and one left behind would keep personal data that has since been erased.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector:
    matchLabels: {{- include "gatecall.roleSelector" (list $ $role) | nindent 6 }}
  template: {{- include "gatecall.pod" (list $ $role) | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.storage.size }}}
{{- end }}
