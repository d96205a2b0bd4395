"""Sends a real notification on each route, on a schedule, and times its delivery."""

import asyncio
import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime, timedelta

import structlog
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from msgspec import Struct

from schemas import contracts
from schemas.registry import Registry
from streams import metrics
from streams.admission import Admission
from streams.evidence.keyring import Keyring
from streams.evidence.records import Unreadable, decode
from streams.operations.settings import CANARY_PREFIX, CanaryRoute
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record
from streams.runtime.reader import open_reader
from streams.settings import Settings

PATIENCE = 300
"""Seconds after which a canary is given up, and no longer worth sending."""
KAFKA_TIMEOUT = 5
RETRY_AFTER = 2

log = structlog.get_logger()


class NotDelivered(Exception):
    """Says how far the notification came."""


class _Outcome(Struct):
    state: str
    occurred_at: datetime
    reached_at: datetime | None
    closed: bool


def canary_event(itinerary_id: str, route: CanaryRoute, now: datetime) -> bytes:
    """A change on the made-up flight ZZ0, in JSON, at the urgency that starts with the route's channel at any hour."""
    if route.phone:
        contact = {"phone": route.phone.get_secret_value(), "sms_consent": "canary"}
        news = {"kind": "gate", "previous": "0", "current": "TEST"}
    else:
        contact = {"email": route.email.get_secret_value() if route.email else ""}
        news = {"kind": "seat", "previous": "0", "current": "TEST"}
    flight = {"segment_id": "test", "carrier": "ZZ", "flight_number": "0", "origin": "JFK", "destination": "LHR"}
    event = {
        "event_id": itinerary_id,
        "itinerary_id": itinerary_id,
        "itinerary_version": 1,
        "occurred_at": now,
        "urgency": "urgent" if route.phone else None,
        "useful_until": now + timedelta(seconds=PATIENCE),
        "segments": [flight | {"departure": now + timedelta(hours=1)}],
        "changes": [news | {"segment_id": "test"}],
        "contacts": [contact | {"contact_id": "canary"}],
    }
    return json.dumps(event, default=datetime.isoformat).encode()


async def run_canary(settings: Settings) -> None:
    """Runs until cancelled, through any outage. It returns at once with no routes, and in shadow mode."""
    routes = settings.canary.routes
    if settings.shadow or not routes:
        return
    async with AsyncExitStack() as stack:
        # The registry is never asked, since the events are JSON.
        registry = Registry(settings.registry)
        stack.push_async_callback(registry.aclose)
        canary = _Canary(settings, Admission(settings, Keyring(settings.keys), registry))
        stack.callback(canary.close)
        await asyncio.gather(*(canary.keep_testing(name, route) for name, route in routes.items()))


class _Canary:
    def __init__(self, settings: Settings, admission: Admission) -> None:
        self._settings = settings
        self._admission = admission
        self._threads = ThreadPoolExecutor(len(settings.canary.routes), "canary")
        self._closed = threading.Event()

    async def keep_testing(self, name: str, route: CanaryRoute) -> None:
        # The series starts at zero, so that a route that has never worked raises the alert too.
        last_success = metrics.CANARY_LAST_SUCCESS.labels(name)
        while True:
            next_at = time.monotonic() + self._settings.canary.interval
            itinerary_id = f"{CANARY_PREFIX}{name}-{uuid.uuid4().hex[:12]}"
            record = await self._record(itinerary_id, canary_event(itinerary_id, route, datetime.now(UTC)))
            try:
                seconds = await asyncio.wrap_future(self._threads.submit(self._time_delivery, itinerary_id, record))
            except KafkaException as error:
                # Nothing was published, so a leader election need not cost a whole interval.
                log.warning("waiting", cause=error.args[0].str(), route=name)
                next_at = time.monotonic() + RETRY_AFTER
            except (NotDelivered, KafkaUnavailable, Unreadable) as error:
                log.warning("canary_failed", route=name, itinerary_id=itinerary_id, cause=str(error))
            else:
                metrics.CANARY_SECONDS.labels(name).set(seconds)
                last_success.set_to_current_time()
            await asyncio.sleep(next_at - time.monotonic())

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False)

    async def _record(self, itinerary_id: str, event: bytes) -> Record:
        if self._settings.canary.through_upstream:
            return Record(self._settings.upstream_topics[0], 0, itinerary_id.encode(), event)
        return await self._admission.change(event, None)

    def _time_delivery(self, itinerary_id: str, record: Record) -> float:
        """Publish the record and block until its notification is reached. `KafkaException` means unpublished."""
        kafka, topics = self._settings.kafka, self._settings.topics
        with closing(open_reader(kafka)) as reader, closing(Outbox(kafka, KAFKA_TIMEOUT)) as outbox:
            partition = topics.partition_of(itinerary_id)
            ends = reader.get_watermark_offsets(TopicPartition(topics.outcomes, partition), KAFKA_TIMEOUT)
            if not ends:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            reader.assign([TopicPartition(topics.outcomes, partition, ends[1])])
            outbox.write_blocking([record])
            state, deadline = "no worker has opened it", time.monotonic() + PATIENCE
            while time.monotonic() < deadline and not self._closed.is_set():
                message = reader.poll(0.25)
                value = message.value() if message is not None and not message.error() else None
                # In a storm the partition is busy, and searching the bytes is much cheaper than decoding them.
                if not value or itinerary_id.encode() not in value:
                    continue
                outcome = decode(value, contracts.parsed("outcome"), _Outcome)
                if outcome.reached_at:
                    return max(0.0, (outcome.reached_at - outcome.occurred_at).total_seconds())
                state = f"its state is {outcome.state}"
                if outcome.closed:
                    break
        raise NotDelivered(state)
