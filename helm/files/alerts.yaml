# A plain Prometheus rule file: Compose mounts it as it is, and the chart narrows job="gatecall" to its release.
# Each expression ends in its threshold, which the chart's prometheusRule.thresholds can replace.
groups:
  - name: gatecall
    rules:
      - alert: GatecallPendingAge
        expr: max(gatecall_oldest_pending_attempt_age_seconds{job="gatecall", stage="unsent"}) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The oldest unsent attempt has waited {{ $value | humanizeDuration }}.
          runbook_url: docs/runbook.md#rising-pending-age
      # Not the changelog: a standby copy reads old records, and no traveller waits for it.
      - alert: GatecallBacklog
        expr: max by (topic) (gatecall_backlog_age_seconds{job="gatecall", topic!~".+[.]changelog"}) > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Records have waited {{ $value | humanizeDuration }} in {{ $labels.topic }}.
          runbook_url: docs/runbook.md#storm
      - alert: GatecallTimersLate
        expr: max(gatecall_timer_lateness_seconds{job="gatecall"}) > 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Retries and fallbacks are starting {{ $value | humanizeDuration }} late.
          runbook_url: docs/runbook.md#rising-pending-age
      - alert: GatecallPartitionsUnowned
        expr: (sum(gatecall_owned_partitions{job="gatecall"}) or vector(0)) < 12
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Only {{ $value }} partitions have a worker. Travellers on the others are told nothing.
          runbook_url: docs/runbook.md#a-process-is-down
      # Only a topic's reader measures its backlog, and a pod that never starts is no target. So count the topics
      # that are measured: the worker's four, and upstream's.
      - alert: GatecallTopicUnread
        expr: >-
          (count(count by (topic) (gatecall_backlog_records{job="gatecall", topic!~".+[.]changelog"}))
          or vector(0)) < 5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Only {{ $value }} input topics have a reader. Check that intake and the workers are running.
          runbook_url: docs/runbook.md#a-process-is-down
      - alert: GatecallConsoleAbsent
        expr: (count(gatecall_objective_ratio{job="gatecall"}) or vector(0)) < 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No console reports, so the alerts on the canary and the objectives may be unable to fire.
          runbook_url: docs/runbook.md#a-process-is-down
      - alert: GatecallProcessDown
        expr: count(up{job="gatecall"} == 0) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Processes that do not answer: {{ $value }}."
          runbook_url: docs/runbook.md#a-process-is-down
      - alert: GatecallProviderSetAside
        expr: min by (provider) (min_over_time(gatecall_provider_available{job="gatecall"}[1m])) < 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The provider {{ $labels.provider }} is down or refuses our credentials.
          runbook_url: docs/runbook.md#provider-outage
      - alert: GatecallProviderErrors
        expr: >-
          sum by (provider) (rate(gatecall_provider_answers_total{job="gatecall", verdict=~"never_left|unknown|refused"}[5m]))
          / sum by (provider) (rate(gatecall_provider_answers_total{job="gatecall"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.provider }} fail."
          runbook_url: docs/runbook.md#provider-outage
      # Not the pending age at stage="awaiting_delivery": one phone that is switched off keeps that high all day.
      - alert: GatecallTextsNotArriving
        expr: >-
          sum(rate(gatecall_fallbacks_total{job="gatecall", reason=~"sms_deadline|sms_rejected|sms_expired"}[10m]))
          / sum(rate(gatecall_provider_answers_total{job="gatecall", verdict="accepted"}[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Texts that failed or came late are {{ $value | humanizePercentage }} of all accepted messages.
          runbook_url: docs/runbook.md#provider-outage
      - alert: GatecallUnknownOutcomes
        expr: sum by (channel) (increase(gatecall_unknown_outcomes_total{job="gatecall"}[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Many {{ $labels.channel }} requests may or may not have left.
          runbook_url: docs/runbook.md#unknown-outcomes
      - alert: GatecallDeadLetters
        expr: sum by (role) (increase(gatecall_dead_letters_total{job="gatecall"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.role }} role wrote dead letters. Each may be a traveller who was not told.
          runbook_url: docs/runbook.md#dead-letters
      - alert: GatecallRegistryUnavailable
        expr: sum(increase(gatecall_registry_waits_total{job="gatecall"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Intake is waiting for the schema registry, and so are new changes.
          runbook_url: docs/runbook.md#registry-or-kafka-outage
      - alert: GatecallTemplateFaults
        expr: sum(increase(gatecall_template_faults_total{job="gatecall"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A template failed, and travellers got a plain notice instead.
          runbook_url: docs/runbook.md#template-faults
      - alert: GatecallReachObjective
        expr: min(gatecall_objective_ratio{job="gatecall", objective="reach"}) < 0.99
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of urgent notifications were reached in time.
          runbook_url: docs/runbook.md#an-objective-is-missed
      - alert: GatecallFinalStateObjective
        expr: min(gatecall_objective_ratio{job="gatecall", objective="final_state"}) < 0.999
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of accepted messages got a final state in time.
          runbook_url: docs/runbook.md#an-objective-is-missed
      - alert: GatecallCanarySilent
        expr: time() - max by (route) (gatecall_canary_last_success_timestamp_seconds{job="gatecall"}) > 1860
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The canary is not being delivered on the route {{ $labels.route }}.
          runbook_url: docs/runbook.md#the-canary-is-silent
      - alert: GatecallCanarySlow
        expr: max by (route) (gatecall_canary_delivery_seconds{job="gatecall"}) > 45
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The canary takes {{ $value | humanizeDuration }} on the route {{ $labels.route }}.
          runbook_url: docs/runbook.md#the-canary-is-silent
