# Gatecall's settings. docs/settings.md lists them all, and `gatecall doctor --config gatecall.yaml` checks them.
# Secrets go in the folder beside this file, one a file: secrets/kafka__password sets kafka.password.

# Decide and record, but send nothing. Turn it off once Gatecall has caught up with upstream's history.
shadow: true

# Both are fixed once topics exist. There can be at most one worker a partition.
prefix: gatecall
partitions: 12

upstream_topics: [itinerary.changed]

kafka:
  bootstrap: localhost:9092
  # sasl_mechanism: SCRAM-SHA-512
  # username: gatecall
  # ca_file: /etc/kafka/ca.pem

registry:
  url: http://localhost:8081

# `gatecall providers` lists the types, and docs/providers.md has the set-up for each.
providers:
  sms:
    type: gateway
    channel: sms
    url: http://localhost:8025
  email:
    type: gateway
    channel: email
    url: http://localhost:8025

# messages:
#   brand: Example Air

ingress:
  port: 8080
  # Providers' callbacks and travellers' links need this.
  # public_url: https://notify.example.com

console:
  port: 8090
  users:
    admin:
      role: auditor

# canary:
#   routes:
#     us-sms: {phone: "+12025550142"}
#     email: {email: canary@example.com}
