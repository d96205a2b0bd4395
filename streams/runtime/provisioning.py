"""Creates topics, and finds settings on them that would lose data."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from streams.runtime.connection import KafkaSettings
from streams.runtime.outbox import MAX_RECORD_BYTES

DAY = 86400
TOMBSTONE_LIFE = 3 * DAY
"""How long a compacted topic keeps a deletion, and so how long a copy of it may be out of date."""
TIMEOUT = 10
_UNHEARD = logging.Logger("unheard", logging.CRITICAL + 1)
"""The admin client's own log only repeats what it raises."""


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    compacted: bool = False
    retention: float | None = None
    """Seconds. None keeps records for good."""

    def config(self, replicas: int) -> dict[str, str]:
        config = {
            "cleanup.policy": ",".join(["compact"] * self.compacted + ["delete"] * bool(self.retention)),
            "retention.ms": round(self.retention * 1000) if self.retention else -1,
            "retention.bytes": -1,
            "min.insync.replicas": min(2, replicas),
            "unclean.leader.election.enable": "false",
            "max.message.bytes": MAX_RECORD_BYTES + 2**20,
            # Kafka never cleans or deletes the active segment, so it must roll for erased data to go.
            "segment.ms": DAY * 1000,
        }
        if self.compacted:
            config |= {"max.compaction.lag.ms": DAY * 1000, "delete.retention.ms": TOMBSTONE_LIFE * 1000}
        return {name: str(value) for name, value in config.items()}

    def faults(self, partitions: int, replicas: int, actual: Mapping[str, str]) -> Iterator[str]:
        wanted = self.config(replicas)

        def fault(setting: str) -> str:
            return f"topic {self.name} has {setting}={actual[setting]}, which is unsafe; set it to {wanted[setting]}"

        if partitions != self.partitions:
            yield (
                f"topic {self.name} has {partitions} partitions, not {self.partitions}; "
                "the count is fixed for a prefix's life, so restore the `partitions` setting or take a new `prefix`"
            )
        policy = set(actual["cleanup.policy"].replace(" ", "").split(","))
        if policy != set(wanted["cleanup.policy"].split(",")):
            yield fault("cleanup.policy")
        elif self.retention:
            if 0 <= int(actual["retention.ms"]) < int(wanted["retention.ms"]):
                yield fault("retention.ms")
            if int(actual["retention.bytes"]) >= 0:
                yield fault("retention.bytes")
        if actual["unclean.leader.election.enable"] != "false":
            yield fault("unclean.leader.election.enable")
        for floor in ("min.insync.replicas", "max.message.bytes", "delete.retention.ms"):
            if floor in wanted and int(actual[floor]) < int(wanted[floor]):
                yield fault(floor)


class Cluster:
    """Every method blocks, and raises `KafkaException` if Kafka cannot be reached or refuses."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._complaint: KafkaError | None = None
        options: dict[str, Any] = {"logger": _UNHEARD, "error_cb": self._note}
        self._admin = AdminClient(kafka.librdkafka() | options)

    def _note(self, error: KafkaError) -> None:
        if error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
            self._complaint = error

    def _shapes(self) -> tuple[int, dict[str, tuple[int, int]]]:
        """The number of brokers, and each topic's partitions and replicas."""
        try:
            metadata = self._admin.list_topics(timeout=TIMEOUT)
        except KafkaException as error:
            self._admin.poll(0)  # A refused login shows only as a time-out, unless we ask for the cause.
            raise KafkaException(self._complaint or error.args[0]) from None
        shapes = {
            name: (len(topic.partitions), min(len(partition.replicas) for partition in topic.partitions.values()))
            for name, topic in metadata.topics.items()
            if topic.partitions
        }
        return len(metadata.brokers), shapes

    def missing(self, names: Sequence[str]) -> list[str]:
        _, shapes = self._shapes()
        return [name for name in names if name not in shapes]

    def create(self, specs: Sequence[TopicSpec]) -> None:
        """Create those that do not exist."""
        brokers, shapes = self._shapes()
        replicas = self._kafka.replication_factor or min(3, brokers)
        new = [
            NewTopic(s.name, s.partitions, replicas, config=s.config(replicas)) for s in specs if s.name not in shapes
        ]
        for created in self._admin.create_topics(new, request_timeout=3 * TIMEOUT).values() if new else ():
            try:
                created.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
        # Brokers hear of a new topic a moment after the controller has confirmed it.
        deadline = time.monotonic() + TIMEOUT
        while new and self.missing([spec.name for spec in specs]) and time.monotonic() < deadline:
            time.sleep(0.05)

    def faults(self, specs: Sequence[TopicSpec]) -> list[str]:
        _, shapes = self._shapes()
        faults = [f"topic {s.name} does not exist; run `gatecall setup`" for s in specs if s.name not in shapes]
        present = {ConfigResource(ResourceType.TOPIC, s.name): s for s in specs if s.name in shapes}
        described = self._admin.describe_configs(list(present), request_timeout=TIMEOUT) if present else {}
        for resource, entries in described.items():
            spec = present[resource]
            faults += spec.faults(*shapes[spec.name], {name: entry.value for name, entry in entries.result().items()})
        return faults

    def topic_id(self, name: str) -> str:
        """Differs for a topic that was deleted and made again, and on another cluster."""
        return str(
            self._admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT)[name].result().topic_id
        )
