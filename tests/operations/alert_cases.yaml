# For `promtool test rules`. Values are a minute apart.
rule_files: [../../helm/files/alerts.yaml]
tests:
  - name: One stuck worker pages, but neither a spike nor a phone that is off does
    interval: 1m
    input_series:
      - series: gatecall_oldest_pending_attempt_age_seconds{job="gatecall", instance="a", stage="unsent"}
        values: 0 300 0 0 0 90x5
      - series: gatecall_oldest_pending_attempt_age_seconds{job="gatecall", instance="b", stage="unsent"}
        values: 5x10
      - series: gatecall_oldest_pending_attempt_age_seconds{job="gatecall", instance="b", stage="awaiting_delivery"}
        values: 9000x10
    alert_rule_test:
      - {alertname: GatecallPendingAge, eval_time: 2m}
      - alertname: GatecallPendingAge
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The oldest unsent attempt has waited 1m 30s.
              runbook_url: docs/runbook.md#rising-pending-age

  - name: Work that waits in Kafka names its topic
    interval: 1m
    input_series:
      - series: gatecall_backlog_age_seconds{job="gatecall", topic="gatecall.changes"}
        values: 1x4 45x5
      - series: gatecall_backlog_age_seconds{job="gatecall", topic="itinerary.changed"}
        values: 1x10
    alert_rule_test:
      - {alertname: GatecallBacklog, eval_time: 4m}
      - alertname: GatecallBacklog
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, topic: gatecall.changes}
            exp_annotations:
              summary: Records have waited 45s in gatecall.changes.
              runbook_url: docs/runbook.md#storm

  - name: Late timers page
    interval: 1m
    input_series:
      - series: gatecall_timer_lateness_seconds{job="gatecall"}
        values: 2x4 20x5
    alert_rule_test:
      - {alertname: GatecallTimersLate, eval_time: 4m}
      - alertname: GatecallTimersLate
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Retries and fallbacks are starting 20s late.
              runbook_url: docs/runbook.md#rising-pending-age

  - name: A rebalance is quiet, but losing every worker pages although no series is left
    interval: 1m
    input_series:
      - series: gatecall_owned_partitions{job="gatecall", instance="a"}
        values: 6 0 6 6 6 stale
      - series: gatecall_owned_partitions{job="gatecall", instance="b"}
        values: 6x4 stale
    alert_rule_test:
      - {alertname: GatecallPartitionsUnowned, eval_time: 3m}
      - alertname: GatecallPartitionsUnowned
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Only 0 partitions have a worker. Travellers on the others are told nothing.
              runbook_url: docs/runbook.md#a-process-is-down

  - name: Losing every intake pod pages, although no backlog is measured and no target is down
    interval: 1m
    input_series:
      - series: gatecall_backlog_records{job="gatecall", topic="itinerary.changed"}
        values: 0x4 stale
      - series: gatecall_backlog_records{job="gatecall", topic="gatecall.changes"}
        values: 0x10
      - series: gatecall_backlog_records{job="gatecall", topic="gatecall.observations"}
        values: 0x10
      - series: gatecall_backlog_records{job="gatecall", topic="gatecall.send-commands"}
        values: 0x10
      - series: gatecall_backlog_records{job="gatecall", topic="gatecall.delayed-polls"}
        values: 0x10
      - series: gatecall_backlog_records{job="gatecall", topic="gatecall.changelog"}
        values: 0x10
    alert_rule_test:
      - {alertname: GatecallTopicUnread, eval_time: 4m}
      - alertname: GatecallTopicUnread
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Only 4 input topics have a reader. Check that intake and the workers are running.
              runbook_url: docs/runbook.md#a-process-is-down

  - name: A standby copy that reads old records is no backlog
    interval: 1m
    input_series:
      - series: gatecall_backlog_age_seconds{job="gatecall", topic="gatecall.changelog"}
        values: 86400x9
    alert_rule_test:
      - {alertname: GatecallBacklog, eval_time: 9m}

  - name: A console with nothing to measure is quiet, but one that is gone warns
    interval: 1m
    input_series:
      - series: gatecall_objective_ratio{job="gatecall", objective="reach"}
        values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN stale
    alert_rule_test:
      - {alertname: GatecallConsoleAbsent, eval_time: 19m}
      - alertname: GatecallConsoleAbsent
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No console reports, so the alerts on the canary and the objectives may be unable to fire.
              runbook_url: docs/runbook.md#a-process-is-down

  - name: A restart is quiet, but a process that stays down pages
    interval: 1m
    input_series:
      - series: up{job="gatecall", instance="a"}
        values: 1 0 1 1 0x5
      - series: up{job="gatecall", instance="b"}
        values: 1x9
    alert_rule_test:
      - {alertname: GatecallProcessDown, eval_time: 2m}
      - alertname: GatecallProcessDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Processes that do not answer: 1."
              runbook_url: docs/runbook.md#a-process-is-down

  - name: A provider that is tried again now and then still pages
    interval: 1m
    input_series:
      - series: gatecall_provider_available{job="gatecall", provider="sms"}
        values: 1 1 1 0 0 1 0 0 1 0
      - series: gatecall_provider_available{job="gatecall", provider="email"}
        values: 1x9
    alert_rule_test:
      - {alertname: GatecallProviderSetAside, eval_time: 2m}
      - alertname: GatecallProviderSetAside
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, provider: sms}
            exp_annotations:
              summary: The provider sms is down or refuses our credentials.
              runbook_url: docs/runbook.md#provider-outage

  - name: Failures count against a provider, but throttling and bad numbers do not
    interval: 1m
    input_series:
      - series: gatecall_provider_answers_total{job="gatecall", provider="sms", verdict="accepted"}
        values: 0+30x20
      - series: gatecall_provider_answers_total{job="gatecall", provider="sms", verdict="unknown"}
        values: 0x5 10+10x14
      - series: gatecall_provider_answers_total{job="gatecall", provider="email", verdict="throttled"}
        values: 0+30x20
      - series: gatecall_provider_answers_total{job="gatecall", provider="email", verdict="invalid_destination"}
        values: 0+30x20
    alert_rule_test:
      - {alertname: GatecallProviderErrors, eval_time: 5m}
      - alertname: GatecallProviderErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, provider: sms}
            exp_annotations:
              summary: 25% of requests to sms fail.
              runbook_url: docs/runbook.md#provider-outage

  - name: Texts that stop arriving warn, but travellers with no phone do not
    interval: 1m
    input_series:
      - series: gatecall_provider_answers_total{job="gatecall", provider="sms", verdict="accepted"}
        values: 0+100x45
      - series: gatecall_fallbacks_total{job="gatecall", reason="sms_deadline"}
        values: 0+10x15 190+40x29
      - series: gatecall_fallbacks_total{job="gatecall", reason="sms_no_destination"}
        values: 0+50x45
    alert_rule_test:
      - {alertname: GatecallTextsNotArriving, eval_time: 15m}
      - alertname: GatecallTextsNotArriving
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Texts that failed or came late are 40% of all accepted messages.
              runbook_url: docs/runbook.md#provider-outage

  - name: A few unknown outcomes are quiet, but many warn
    interval: 1m
    input_series:
      - series: gatecall_unknown_outcomes_total{job="gatecall", channel="sms"}
        values: 0 2 2 2 2 50x3
    alert_rule_test:
      - {alertname: GatecallUnknownOutcomes, eval_time: 4m}
      - alertname: GatecallUnknownOutcomes
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, channel: sms}
            exp_annotations:
              summary: Many sms requests may or may not have left.
              runbook_url: docs/runbook.md#unknown-outcomes

  - name: One dead letter warns, and the warning ends by itself
    interval: 1m
    input_series:
      - series: gatecall_dead_letters_total{job="gatecall", role="intake"}
        values: 0 0 1x20
    alert_rule_test:
      - {alertname: GatecallDeadLetters, eval_time: 20m}
      - alertname: GatecallDeadLetters
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, role: intake}
            exp_annotations:
              summary: The intake role wrote dead letters. Each may be a traveller who was not told.
              runbook_url: docs/runbook.md#dead-letters

  - name: One wait for the registry is quiet, but an outage pages
    interval: 1m
    input_series:
      - series: gatecall_registry_waits_total{job="gatecall"}
        values: 0 1x6 5+4x8
    alert_rule_test:
      - {alertname: GatecallRegistryUnavailable, eval_time: 4m}
      - alertname: GatecallRegistryUnavailable
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Intake is waiting for the schema registry, and so are new changes.
              runbook_url: docs/runbook.md#registry-or-kafka-outage

  - name: One template fault warns
    interval: 1m
    input_series:
      - series: gatecall_template_faults_total{job="gatecall"}
        values: 0 0 1x3
    alert_rule_test:
      - {alertname: GatecallTemplateFaults, eval_time: 1m}
      - alertname: GatecallTemplateFaults
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A template failed, and travellers got a plain notice instead.
              runbook_url: docs/runbook.md#template-faults

  - name: The reach objective is 99%, and the other objective does not count towards it
    interval: 1m
    input_series:
      - series: gatecall_objective_ratio{job="gatecall", objective="reach"}
        values: 0.99x15 0.95x15
      - series: gatecall_objective_ratio{job="gatecall", objective="final_state"}
        values: 0.5x30
    alert_rule_test:
      - {alertname: GatecallReachObjective, eval_time: 15m}
      - alertname: GatecallReachObjective
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Only 95% of urgent notifications were reached in time.
              runbook_url: docs/runbook.md#an-objective-is-missed

  - name: The final-state objective is 99.9%
    interval: 1m
    input_series:
      - series: gatecall_objective_ratio{job="gatecall", objective="final_state"}
        values: 0.999x70 0.995x70
    alert_rule_test:
      - {alertname: GatecallFinalStateObjective, eval_time: 70m}
      - alertname: GatecallFinalStateObjective
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Only 99.5% of accepted messages got a final state in time.
              runbook_url: docs/runbook.md#an-objective-is-missed

  - name: One lost canary is quiet, but two page
    interval: 1m
    input_series:
      - series: gatecall_canary_last_success_timestamp_seconds{job="gatecall", route="us"}
        values: 5x45
      - series: gatecall_canary_last_success_timestamp_seconds{job="gatecall", route="de"}
        values: 5x29 1805x15
    alert_rule_test:
      - {alertname: GatecallCanarySilent, eval_time: 30m}
      - alertname: GatecallCanarySilent
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, route: us}
            exp_annotations:
              summary: The canary is not being delivered on the route us.
              runbook_url: docs/runbook.md#the-canary-is-silent

  - name: One slow canary is quiet, but two warn
    interval: 1m
    input_series:
      - series: gatecall_canary_delivery_seconds{job="gatecall", route="us"}
        values: 75x14 5x14 75x30
    alert_rule_test:
      - {alertname: GatecallCanarySlow, eval_time: 14m}
      - alertname: GatecallCanarySlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, route: us}
            exp_annotations:
              summary: The canary takes 1m 15s on the route us.
              runbook_url: docs/runbook.md#the-canary-is-silent
