{{/* Short enough for a role's suffix and a StatefulSet's revision hash to fit in a label. */}}
{{- define "gatecall.name" -}}
{{- ternary .Release.Name (printf "%s-gatecall" .Release.Name) (contains "gatecall" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end -}}

{{- define "gatecall.selector" -}}
app.kubernetes.io/name: gatecall
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gatecall.labels" -}}
{{ include "gatecall.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{/* These two take (list $ role). */}}
{{- define "gatecall.roleSelector" -}}
{{ include "gatecall.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "gatecall.roleMetadata" -}}
name: {{ include "gatecall.name" (first .) }}-{{ last . }}
labels:
  {{- include "gatecall.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "gatecall.ports" -}}
ingress: 8080
console: 8081
monitoring: 9464
{{- end -}}

{{- define "gatecall.settings" -}}
{{- $settings := deepCopy .Values.config -}}
{{- $_ := required "Set config.kafka.bootstrap. The chart's ci/ folder has examples." $settings.kafka.bootstrap -}}
{{- $_ := required "Set config.registry.url." $settings.registry.url -}}
{{- $_ := required "Add a provider under config.providers." (keys $settings.providers | join "") -}}
{{- range $listener, $port := include "gatecall.ports" . | fromYaml -}}
{{- $_ := mergeOverwrite $settings (dict $listener (dict "host" "0.0.0.0" "port" $port)) -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}
