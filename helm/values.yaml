# ci/ holds whole examples. docs/operations.md explains them.

image:
  # No image is published: build the Dockerfile and push it to your own registry.
  repository: gatecall
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The settings file (docs/settings.md), without its secrets. The chart sets each listener's host and port.
# Helm reads this as YAML 1.1, so quote phone numbers, times of day and the country code "NO".
config:
  prefix: gatecall
  partitions: 12
  kafka:
    bootstrap: ""
  registry:
    url: ""
  providers: {}

# Secrets that you made. Each key names a setting: keys__root, kafka__password, providers__sms__auth_token.
existingSecrets: [gatecall]

worker:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 1536Mi}
  storage: {size: 10Gi, className: ""}
intake:
  replicas: 2
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 512Mi}
ingress:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
# Always one replica, since it also runs the canary.
console:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 768Mi}
  storage: {size: 10Gi, className: ""}
# Creates and checks topics and registers schemas, before each install and upgrade.
setup:
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}

# A Kubernetes Ingress for providers' callbacks and travellers' links, at the host of config.ingress.public_url.
publicIngress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# Scales workers on Kafka lag. Needs KEDA, which connects from its own namespace:
# config.kafka.bootstrap and the brokers' advertised names must resolve there (kafka.travel.svc, not kafka).
autoscaling:
  enabled: false
  # Never more than config.partitions, whatever stands here. worker.replicas is the least.
  maxReplicas: 12
  lagPerWorker: 2000
  # A TriggerAuthentication of yours. Required if Kafka needs TLS or SASL.
  authentication: ""

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Each is a list of NetworkPolicy peers. An empty list admits nobody.
  metricsFrom:
    - namespaceSelector: {}
  # kubectl port-forward needs no entry.
  consoleFrom: []
  # NetworkPolicy egress rules for Kafka, the registry and providers. DNS is added. Egress is open if empty.
  egress: []

# Both need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}
  # Where your copy of the runbook is served.
  runbookUrl: docs/runbook.md
  # Replaces the number that ends an alert's expression in files/alerts.yaml: {GatecallPendingAge: 90}
  thresholds: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# For every pod.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# A GATECALL_* variable here outranks config.
extraEnv: []
# For Kafka's certificates and your own message templates.
extraVolumes: []
extraVolumeMounts: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
