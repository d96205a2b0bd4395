{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $scope := printf "job=%q, namespace=%q" (include "gatecall.name" $) $.Release.Namespace }}
{{- $file := $.Files.Get "files/alerts.yaml" | replace `job="gatecall"` $scope | replace "docs/runbook.md" .runbookUrl | fromYaml }}
{{- /* Three thresholds follow from the settings, unless they are given. */}}
{{- $thresholds := dict "GatecallPartitionsUnowned" $.Values.config.partitions }}
{{- with $.Values.config.upstream_topics }}
{{- $_ := set $thresholds "GatecallTopicUnread" (add 4 (len .)) }}
{{- end }}
{{- with dig "canary" "interval" 0 $.Values.config }}
{{- $_ := set $thresholds "GatecallCanarySilent" (add (mul 2 (int .)) 60) }}
{{- end }}
{{- range $alert, $threshold := .thresholds }}
{{- $_ := set $thresholds $alert $threshold }}
{{- end }}
{{- range $file.groups }}
{{- range $rule := .rules }}
{{- if hasKey $thresholds $rule.alert }}
{{- $_ := set $rule "expr" (get $thresholds $rule.alert | toString | regexReplaceAll `[0-9.]+$` (trim $rule.expr)) }}
{{- $_ := unset $thresholds $rule.alert }}
{{- end }}
{{- $_ := set $rule.labels "namespace" $.Release.Namespace }}
{{- $_ := set $rule.labels "job" (include "gatecall.name" $) }}
{{- end }}
{{- end }}
{{- with keys $thresholds }}
{{- fail (printf "prometheusRule.thresholds names no alert in files/alerts.yaml: %s" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gatecall.name" $ }}
  labels: {{- merge (include "gatecall.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec: {{- toYaml $file | nindent 2 }}
{{- end }}
{{- end }}
