{{- $ports := include "gatecall.ports" . | fromYaml -}}
# Every pod's metrics. A worker that is still recovering is the one you most want to see.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "gatecall.name" . }}
  labels:
    {{- include "gatecall.labels" . | nindent 4 }}
    app.kubernetes.io/component: monitoring
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "gatecall.selector" . | nindent 4 }}
  ports:
    - {name: monitoring, port: {{ $ports.monitoring }}, targetPort: monitoring}
{{- range $role := list "ingress" "console" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "gatecall.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  selector: {{- include "gatecall.roleSelector" (list $ $role) | nindent 4 }}
  ports:
    - {name: http, port: {{ get $ports $role }}, targetPort: http}
{{- end }}
