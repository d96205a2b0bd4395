{{- with .Values.publicIngress }}
{{- if .enabled }}
{{- $url := dig "ingress" "public_url" "" $.Values.config | required "publicIngress needs config.ingress.public_url." | urlParse }}
{{- if trimAll "/" $url.path }}
{{- fail "publicIngress routes a whole host. Take the path out of config.ingress.public_url, or route it yourself." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "gatecall.roleMetadata" (list $ "ingress") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {hosts: [{{ quote $url.hostname }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "gatecall.name" $ }}-ingress, port: {name: http}}
{{- end }}
{{- end }}
