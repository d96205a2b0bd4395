# The whole system on one machine, for trying things out. No message leaves it. docs/operations.md has the tour.
name: gatecall

x-gatecall: &gatecall
  build: .
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 90s

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      interval: 15s
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  # Gatecall only reads upstream's topic, so something else has to make it.
  upstream:
    image: apache/kafka:4.1.1
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic itinerary.changed --partitions 3
    depends_on:
      kafka: {condition: service_healthy}

  registry:
    image: confluentinc/cp-schema-registry:8.1.0
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8081"]

  providers:
    <<: *gatecall
    entrypoint: [python, -m, streams.sandbox.provider]
    command: [--host, 0.0.0.0, --port, "8025", --script, '{"latency": 0.1, "rates": {"sms": {"reject": 0.1}}}']
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8025/counts')"]

  mailpit:
    image: axllent/mailpit:v1.30.1
    ports: ["127.0.0.1:8026:8025"]
    healthcheck:
      <<: *health
      test: [CMD, /mailpit, readyz]

  # Makes keys the first time, then topics and schemas.
  setup:
    <<: *gatecall
    entrypoint: [sh, -ec]
    command:
      - |
        test -d /data/starter || gatecall init /data/starter >/dev/null
        gatecall setup --config /etc/gatecall/gatecall.yaml
    environment: &secrets
      GATECALL_SECRETS_DIR: /data/starter/secrets
    configs: &settings
      - {source: gatecall, target: /etc/gatecall/gatecall.yaml}
    volumes: ["gatecall:/data"]
    depends_on:
      upstream: {condition: service_completed_successfully}
      registry: {condition: service_healthy}

  gatecall:
    <<: *gatecall
    entrypoint: [gatecall]
    command: [run, --config, /etc/gatecall/gatecall.yaml, --data-dir, /data/state]
    environment: *secrets
    configs: *settings
    volumes: ["gatecall:/data", "./examples:/examples:ro"]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8090:8090", "127.0.0.1:9464:9464"]
    restart: unless-stopped
    stop_grace_period: 60s
    depends_on:
      setup: {condition: service_completed_successfully}
      providers: {condition: service_healthy}
      mailpit: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
    volumes: ["./helm/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/gatecall.json
    configs:
      - {source: grafana, target: /etc/grafana/provisioning/datasources/prometheus.yaml}
    volumes: ["./helm/files/dashboard.json:/etc/grafana/gatecall.json:ro"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

configs:
  gatecall:
    content: |
      kafka: {bootstrap: "kafka:19092"}
      registry: {url: "http://registry:8081"}
      providers:
        sms: {type: gateway, channel: sms, url: "http://providers:8025"}
        email: {type: smtp, host: mailpit, port: 1025, tls: none, sender: notify@example.com}
      ingress: {host: 0.0.0.0, port: 8080, public_url: "http://127.0.0.1:8080"}
      console: {host: 0.0.0.0, port: 8090, users: {admin: {role: auditor}}}
      evidence: {base_url: "http://127.0.0.1:8090"}
      monitoring: {host: 0.0.0.0, port: 9464}
      canary:
        interval: 60
        routes:
          sms: {phone: "+12025550142"}
  prometheus:
    content: |
      global: {scrape_interval: 15s, evaluation_interval: 15s}
      rule_files: [alerts.yaml]
      scrape_configs:
        - job_name: gatecall
          static_configs:
            - targets: ["gatecall:9464"]
  grafana:
    content: |
      apiVersion: 1
      datasources:
        - {name: Prometheus, type: prometheus, access: proxy, url: "http://prometheus:9090", isDefault: true}

volumes:
  kafka:
  gatecall:
