# Every option of the chart in use.
image:
  repository: registry.example.com/gatecall
  pullSecrets: [registry]

# `gatecall` holds what `gatecall init` wrote. `gatecall-accounts` holds kafka__password, registry__password,
# providers__twilio__auth_token, providers__resend__api_key and providers__resend__webhook_secret.
existingSecrets: [gatecall, gatecall-accounts]

config:
  partitions: 24
  kafka:
    bootstrap: kafka-0.example.com:9093,kafka-1.example.com:9093
    sasl_mechanism: SCRAM-SHA-512
    username: gatecall
    ca_file: /etc/gatecall/kafka/ca.crt
  registry:
    url: https://schemas.example.com
    username: gatecall
  providers:
    twilio: {type: twilio, account_sid: AC00000000000000000000000000000000, sender: "+12025550100", rate: 100}
    resend: {type: resend, sender: notify@example.com}
  messages:
    brand: Example Air
  ingress:
    public_url: https://notify.example.com
  console:
    users:
      admin: {role: auditor}
  canary:
    interval: 600
    routes:
      us-sms: {phone: "+12025550142"}
      email: {email: canary@example.com}

extraVolumes:
  - {name: kafka-ca, secret: {secretName: kafka-ca}}
extraVolumeMounts:
  - {name: kafka-ca, mountPath: /etc/gatecall/kafka, readOnly: true}

worker:
  replicas: 3
  storage: {size: 50Gi, className: fast}
autoscaling: {enabled: true, maxReplicas: 8, authentication: gatecall-kafka}
publicIngress: {enabled: true, className: public, tlsSecret: notify-tls}

networkPolicy:
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  consoleFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: internal-proxy}}
  egress:
    - ports: [{port: 443}, {port: 9093}]

serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule:
  enabled: true
  labels: {release: prometheus}
  runbookUrl: https://docs.example.com/gatecall/runbook
  thresholds: {GatecallUnknownOutcomes: 50}
dashboard: {enabled: true}

serviceAccountName: gatecall
priorityClassName: business-critical
podLabels: {team: disruption}
podAnnotations: {example.com/owner: disruption}
nodeSelector: {kubernetes.io/os: linux}
tolerations:
  - {key: dedicated, value: messaging, effect: NoSchedule}
extraEnv:
  - {name: TZ, value: UTC}
