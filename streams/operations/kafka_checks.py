"""The doctor's checks that need Kafka. They only read."""

import time
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from streams.admin import topic_faults
from streams.evidence.keyring import Keyring, Purpose, SealBroken, UnknownKey
from streams.mistakes import Mistake
from streams.operations.findings import Finding, Level
from streams.runtime.connection import KafkaSettings
from streams.runtime.reader import extents, open_reader, read_topic
from streams.settings import Settings

_FIXES = {
    KafkaError._AUTHENTICATION: "Check kafka.sasl_mechanism, kafka.username and kafka.password.",
    KafkaError._SSL: "Check kafka.ca_file, and kafka.certificate_file if the broker asks for a client certificate.",
    KafkaError._RESOLVE: "Check the host names in kafka.bootstrap, and those that the brokers advertise.",
}
"""For errors that waiting will not mend."""
_FIX_CONNECTION = (
    "Check kafka.bootstrap, and that kafka.tls, kafka.certificate_file and kafka.sasl_mechanism match that listener."
)
_RECENT = 20


def check_kafka(settings: Settings, timeout: float) -> Iterator[Finding]:
    """The connection, then the topics and keys behind it."""
    cluster = _connect(settings.kafka, timeout)
    if isinstance(cluster, Finding):
        yield cluster
        yield from (Finding(check, Level.SKIPPED, "needs Kafka") for check in ("topics", "keys"))
        return
    protocol = settings.kafka.librdkafka()["security.protocol"]
    yield Finding("kafka", Level.OK, f"connected over {protocol}; brokers: {len(cluster.brokers)}")
    for check, findings in ("topics", _topics(settings, cluster)), ("keys", _keys(settings, cluster)):
        try:
            yield from findings
        except (KafkaException, Mistake) as error:
            yield Finding(check, Level.FAULT, str(error), "Check the brokers, and the ACLs in docs/operations.md.")


def _connect(kafka: KafkaSettings, timeout: float) -> ClusterMetadata | Finding:
    errors: list[KafkaError] = []
    options = kafka.librdkafka()
    options.update({"error_cb": errors.append, "log_level": 0})
    try:
        admin = AdminClient(options)
    except KafkaException as error:
        fix = "kafka.ca_file, kafka.certificate_file and kafka.key_file must be PEM files, the key with no passphrase."
        return Finding("kafka", Level.FAULT, error.args[0].str(), fix)
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and not any(error.code() in _FIXES for error in errors):
        try:
            return admin.list_topics(timeout=min(timeout, 1))
        except KafkaException:
            admin.poll(0)
    causes = [error for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
    if not causes:
        return Finding("kafka", Level.FAULT, f"{kafka.bootstrap} did not answer in {timeout:g} s", _FIX_CONNECTION)
    cause = max(causes, key=lambda error: error.code() in _FIXES)
    return Finding("kafka", Level.FAULT, cause.str(), _FIXES.get(cause.code(), _FIX_CONNECTION))


def _topics(settings: Settings, cluster: ClusterMetadata) -> Iterator[Finding]:
    faults = [Finding("topics", Level.FAULT, fault) for fault in topic_faults(settings)]
    for topic in settings.upstream_topics:
        if topic not in cluster.topics:
            fix = "Correct upstream_topics, or have its owner create the topic and let Gatecall read it."
            faults.append(Finding("topics", Level.FAULT, f"the upstream topic {topic} is missing or hidden", fix))
    yield from faults or [Finding("topics", Level.OK, f"{settings.prefix}.* and upstream's are in place")]


def _keys(settings: Settings, cluster: ClusterMetadata) -> Iterator[Finding]:
    """Try the root keys on the newest changes of each partition."""
    topic, keyring = settings.topics.changes, Keyring(settings.keys)
    start = {}
    if topic in cluster.topics:
        with closing(open_reader(settings.kafka)) as reader:
            spans = extents(reader, settings.kafka, topic)
        start = {partition: max(first, end - _RECENT) for partition, (first, end) in spans.items() if end > first}
    opened = False
    for message in read_topic(settings.kafka, topic, list(start), start) if start else ():
        try:
            keyring.open(Purpose.INTAKE, message.value() or b"")
        except UnknownKey as error:
            fix = "Put the deployment's key back in keys.root. After a rotation, list the old key after the new one."
            yield Finding("keys", Level.FAULT, f"in {topic}, {error}", fix)
            return
        except SealBroken:
            continue  # The worker makes it a dead letter. It says nothing about the keys.
        opened = True
    proof = "keys.root opens the newest changes" if opened else "well formed; no stored change to try them on"
    yield Finding("keys", Level.OK, proof)
