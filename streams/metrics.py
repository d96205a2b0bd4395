"""Every metric. No label holds anything about a traveller."""

from prometheus_client import Counter, Gauge, Histogram

PENDING_AGE = Gauge(
    "gatecall_oldest_pending_attempt_age_seconds",
    "Age of the oldest attempt that is `unsent`, or accepted and `awaiting_delivery` with its traveller not reached.",
    ["stage"],
)
OPEN_ITINERARIES = Gauge("gatecall_open_itineraries", "Itineraries with something still due.")
BACKLOG = Gauge(
    "gatecall_backlog_records", "Offsets waiting in Kafka, on partitions that this process owns.", ["topic"]
)
BACKLOG_AGE = Gauge(
    "gatecall_backlog_age_seconds", "How long the oldest waiting record has been in Kafka, at most.", ["topic"]
)
TIMER_LATENESS = Gauge("gatecall_timer_lateness_seconds", "How overdue the earliest timer is.")
PARTITIONS = Gauge("gatecall_owned_partitions", "Partitions that this worker owns and has recovered.")
QUEUED_SENDS = Gauge("gatecall_queued_sends", "Sends waiting for a connection or a turn.", ["provider"])
IN_FLIGHT = Gauge("gatecall_requests_in_flight", "Claimed sends and open polls.", ["provider"])
PROVIDER_AVAILABLE = Gauge("gatecall_provider_available", "0 while a provider is set aside.", ["provider"])
PROVIDER_ANSWERS = Counter("gatecall_provider_answers", "Answers to send requests.", ["provider", "verdict"])
UNKNOWN_OUTCOMES = Counter(
    "gatecall_unknown_outcomes", "Requests that may or may not have left, those lost in a crash too.", ["channel"]
)
SMS_SEGMENTS = Counter("gatecall_sms_segments", "Segments in the texts that providers accepted.", ["provider"])
FALLBACKS = Counter("gatecall_fallbacks", "Fallbacks to the other channel.", ["reason"])
OUTCOMES = Counter("gatecall_notifications_closed", "Notifications that closed.", ["urgency", "outcome"])
TIME_TO_REACH = Histogram(
    "gatecall_time_to_reach_seconds",
    "From an event's `occurred_at` to delivery or acknowledgement.",
    ["urgency"],
    buckets=(1, 2, 5, 10, 20, 30, 45, 60, 120, 300, 900, 3600),
)
TEMPLATE_FAULTS = Counter("gatecall_template_faults", "Messages that went out as a plain notice.")
DEAD_LETTERS = Counter("gatecall_dead_letters", "Dead letters written.", ["role"])
UNMATCHED_OBSERVATIONS = Counter(
    "gatecall_unmatched_observations", "Genuine receipts and links for notifications that are no longer stored."
)
REGISTRY_WAITS = Counter("gatecall_registry_waits", "Times that intake waited for the schema registry.")
CALLBACKS = Counter("gatecall_callbacks", "Requests to the ingress.", ["provider", "result"])
CALL_LIST = Gauge("gatecall_call_list", "Travellers on the operators' call list.")
OBJECTIVE = Gauge(
    "gatecall_objective_ratio",
    "`reach`: urgent notifications reached in time. `final_state`: accepted messages with a final state in time.",
    ["objective"],
)
CANARY_SECONDS = Gauge("gatecall_canary_delivery_seconds", "The last canary's time to delivery.", ["route"])
CANARY_LAST_SUCCESS = Gauge(
    "gatecall_canary_last_success_timestamp_seconds", "When a canary was last delivered.", ["route"]
)

for _role in ("intake", "worker"):
    DEAD_LETTERS.labels(_role)  # An alert on an increase needs the series to start at zero.
for _channel in ("sms", "email"):
    UNKNOWN_OUTCOMES.labels(_channel)
