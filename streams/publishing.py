"""Writes events to the upstream topic, as an airline's own producer would."""

import asyncio
from collections.abc import Iterable
from contextlib import aclosing, closing
from io import BytesIO

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from fastavro import schemaless_writer

from schemas import contracts
from schemas.framing import frame
from schemas.itinerary import MAX_EVENT_BYTES, ItineraryChanged
from schemas.registry import Registry, RegistryUnavailable, SchemaRejected
from streams.mistakes import Mistake
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record
from streams.settings import Settings

_CONTRACT = "itinerary_changed"
_ANY_PARTITION = -1
_BATCH = 10_000
_CONNECT_SECONDS = 10
_WRITE_SECONDS = 30


def publish(settings: Settings, events: Iterable[ItineraryChanged]) -> int:
    """Write them in Avro to the first upstream topic, and return how many. Raises `Mistake`.

    Nothing is written until `events` is exhausted, so an iterator that raises leaves the topic as it was.
    This blocks: from an event loop, use `asyncio.to_thread`.
    """
    topic = settings.upstream_topics[0]
    payloads = [(event.itinerary_id.encode(), _payload(event)) for event in events]
    _check_topic(settings, topic)
    schema_id = asyncio.run(_register(settings, topic))
    with closing(Outbox(settings.kafka, _WRITE_SECONDS)) as outbox:
        for done in range(0, len(payloads), _BATCH):
            batch = payloads[done : done + _BATCH]
            try:
                outbox.write_blocking([Record(topic, _ANY_PARTITION, key, frame(schema_id, p)) for key, p in batch])
            except KafkaUnavailable as error:
                raise Mistake(
                    f"Kafka did not confirm the events after the first {done}: {error}. "
                    "Publish them all again; a repeated event sends nothing"
                ) from None
    return len(payloads)


def _payload(event: ItineraryChanged) -> bytes:
    stream = BytesIO()
    schemaless_writer(stream, contracts.parsed(_CONTRACT), event.model_dump(mode="json"))
    if len(frame(0, stream.getvalue())) > MAX_EVENT_BYTES:
        raise Mistake(f"the event {event.event_id!r} is larger than the limit of {MAX_EVENT_BYTES} bytes")
    return stream.getvalue()


def _check_topic(settings: Settings, topic: str) -> None:
    """A producer would wait half a minute for a missing topic, and then not say which."""
    admin = AdminClient(settings.kafka.librdkafka() | {"log_level": 0})
    try:
        error = admin.list_topics(topic, timeout=_CONNECT_SECONDS).topics[topic].error
    except KafkaException:
        raise Mistake(f"cannot reach Kafka at {settings.kafka.bootstrap}; `gatecall doctor` may say why") from None
    if error:
        raise Mistake(f"cannot publish to {topic}: {error.str()}; create the topic, or correct upstream_topics")


async def _register(settings: Settings, topic: str) -> int:
    try:
        async with aclosing(Registry(settings.registry)) as registry:
            return await registry.register(f"{topic}-value", contracts.text(_CONTRACT))
    except (RegistryUnavailable, SchemaRejected) as error:
        raise Mistake(str(error)) from None
