{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- $config := $.Values.config }}
{{- if and (not .authentication) (pick $config.kafka "tls" "ca_file" "certificate_file" "sasl_mechanism" | values | compact) }}
{{- fail "KEDA cannot use config.kafka's TLS or SASL. Name a TriggerAuthentication in autoscaling.authentication." }}
{{- end }}
{{- $most := min .maxReplicas $config.partitions }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "gatecall.roleMetadata" (list $ "worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ include "gatecall.name" $ }}-worker}
  # Never zero: timers and polls fall due while there is no lag at all.
  minReplicaCount: {{ min $.Values.worker.replicas $most }}
  maxReplicaCount: {{ $most }}
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance, which pauses every partition for a moment.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 1800}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $config.kafka.bootstrap }}
        consumerGroup: {{ printf "%s.worker" $config.prefix | quote }}
        topic: {{ printf "%s.changes" $config.prefix | quote }}
        lagThreshold: {{ .lagPerWorker | int | quote }}
        offsetResetPolicy: earliest
      {{- with .authentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
{{- end }}
