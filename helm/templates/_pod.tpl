{{/* The pod of one role, or of the setup job. Takes (list $ role). */}}
{{- define "gatecall.pod" -}}
{{- $ := first . -}}
{{- $role := last . -}}
{{- $own := get $.Values $role -}}
{{- $job := eq $role "setup" -}}
{{- $ports := include "gatecall.ports" $ | fromYaml -}}
metadata:
  labels:
    {{- include "gatecall.roleSelector" . | nindent 4 }}
    {{- with $.Values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    checksum/settings: {{ include "gatecall.settings" $ | sha256sum | quote }}
    {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # Service links would set GATECALL_* variables, which is where Gatecall reads its settings.
  enableServiceLinks: false
  automountServiceAccountToken: false
  {{- if $job }}
  restartPolicy: Never
  {{- else }}
  # Time for requests in flight to finish and be committed. Cutting it short leaves unknown outcomes.
  terminationGracePeriodSeconds: 60
  topologySpreadConstraints:
    {{- range $domain := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - maxSkew: 1
      topologyKey: {{ $domain }}
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "gatecall.roleSelector" (list $ $role) | nindent 10 }}
    {{- end }}
  {{- end }}
  securityContext: {{- toYaml $.Values.podSecurityContext | nindent 4 }}
  {{- range $field := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $.Values $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  containers:
    - name: gatecall
      image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $.Values.image.pullPolicy }}
      command: [gatecall]
      {{- if $job }}
      args: [setup, --config, /etc/gatecall/settings/gatecall.yaml]
      {{- else }}
      args: [run, --config, /etc/gatecall/settings/gatecall.yaml, --data-dir, /data, --role, {{ $role }}]
      ports:
        - {name: monitoring, containerPort: {{ $ports.monitoring }}}
        {{- with get $ports $role }}
        - {name: http, containerPort: {{ . }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: monitoring}
        periodSeconds: 2
        failureThreshold: 60
      livenessProbe:
        httpGet: {path: /healthz, port: monitoring}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 3
      readinessProbe:
        httpGet: {path: /readyz, port: monitoring}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if eq $role "ingress" }}
      # Keep answering until proxies have heard that the pod is going: some providers never repeat a callback.
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
      env:
        - {name: GATECALL_SECRETS_DIR, value: /etc/gatecall/secrets}
        {{- with $.Values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      resources: {{- toYaml $own.resources | nindent 8 }}
      securityContext: {{- toYaml $.Values.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: settings, mountPath: /etc/gatecall/settings, readOnly: true}
        - {name: secrets, mountPath: /etc/gatecall/secrets, readOnly: true}
        - {name: data, mountPath: /data}
        - {name: tmp, mountPath: /tmp}
        {{- with $.Values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - name: settings
      configMap:
        name: {{ include "gatecall.name" $ }}{{ if $job }}-setup{{ end }}
    - name: secrets
      projected:
        defaultMode: 288  # 0440
        sources:
          {{- range $.Values.existingSecrets }}
          - secret: {name: {{ quote . }}}
          {{- end }}
    - {name: tmp, emptyDir: {}}
    {{- if not $own.storage }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- with $.Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
