"""An upstream that never stops: trips of up to four gate changes, some repeated, some swapped and some never sent."""

import json
import random
import threading
import time
from datetime import UTC, datetime
from heapq import heappop, heappush
from io import BytesIO
from itertools import count

import fastavro
import httpx
from confluent_kafka import Producer

from streams.sandbox.travellers import traveller
from tests.faults.observed import SCHEMAS, Change

TRAVELLERS = 50_000
UPSTREAM_PARTITIONS = 2
GAPS = (0, 0.05, 0.3, 1, 4)
"""Between a trip's changes: the next finds the last one queued, in flight, awaiting delivery or falling back."""


def event(change, now):
    """An urgent gate change, as upstream would write it."""

    def stamp(seconds):
        return datetime.fromtimestamp(seconds, UTC).isoformat()

    flight = {"segment_id": "1", "carrier": "UA", "flight_number": "1018", "origin": "JFK", "destination": "LAX"}
    return {
        "event_id": change.event_id,
        "itinerary_id": change.itinerary_id,
        "itinerary_version": change.version,
        "occurred_at": stamp(now),
        "segments": [flight | {"departure": stamp(now + 3 * 3600)}],
        "changes": [{"kind": "gate", "segment_id": "1", "current": change.gate}],
        "contacts": [traveller(change.trip % TRAVELLERS)],
    }


def story(trip, luck, gaps):
    """A trip's changes in the order in which they are published, each with its delay from the first."""
    versions = [version for version in range(1, luck.randint(1, 4) + 1) if luck.random() > 0.1] or [1]
    if luck.random() < 0.15:
        luck.shuffle(versions)
    if luck.random() < 0.15:
        versions.insert(luck.randint(1, len(versions)), luck.choice(versions))
    delay = 0
    for version in versions:
        yield delay, Change(trip, version)
        delay += luck.choice(gaps)


class Load:
    """Publishes about `rate` pieces of news a second from `start` to `stop`, through any outage."""

    def __init__(self, bootstrap, topic, registry_url, rate, seed):
        self.changes = []
        self.published_at = {}
        self.news = 0
        """Changes that were their trip's newest when published. Each must open a notification."""
        self._topic, self._registry_url, self._rate = topic, registry_url, rate
        self._luck = random.Random(seed)
        self._newest = {}
        self._trips, self._order = count(), count()
        self._planned = []
        self._lock = threading.Lock()
        self._errors = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._publish_forever, daemon=True)
        options = {"enable.idempotence": True, "message.timeout.ms": 0, "reconnect.backoff.max.ms": 500, "log_level": 0}
        self._producer = Producer({"bootstrap.servers": bootstrap, "linger.ms": 20, **options})
        self._schema = json.loads((SCHEMAS / "itinerary_changed.avsc").read_text(encoding="utf-8"))
        self.use(self.register_new_schema())

    def register_new_schema(self):
        """One more optional field, so that intake has to ask the registry."""
        fields = self._schema["fields"]
        fields.append({"name": f"extra_{len(fields)}", "type": ["null", "string"], "default": None})
        url = f"{self._registry_url}/subjects/{self._topic}-value/versions"
        answer = httpx.post(url, json={"schema": json.dumps(self._schema)}, trust_env=False, timeout=60)
        return answer.raise_for_status().json()["id"], fastavro.parse_schema(self._schema)

    def use(self, registered):
        self._registered = registered

    def poison(self):
        """Plan a trip whose second change makes the core raise, and return its third."""
        with self._lock:
            trip = next(self._trips)
            self._plan([(0, Change(trip, 1)), (0, Change(trip, 2, poisoned=True)), (0, Change(trip, 3))])
        return Change(trip, 3)

    def start(self):
        self._thread.start()

    def stop(self, patience=60):
        """True once Kafka has every change."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        return self._producer.flush(patience) == 0 and not self._errors

    def _plan(self, delayed):
        for delay, change in delayed:
            heappush(self._planned, (time.time() + delay, next(self._order), change))

    def _publish_forever(self):
        started = time.time()
        while not self._stopping.wait(0.02):
            with self._lock:
                self._publish_due()
                while self.news < (time.time() - started) * self._rate:
                    self._plan(story(next(self._trips), self._luck, GAPS))
                    self._publish_due()
            self._producer.poll(0)

    def _publish_due(self):
        while self._planned and self._planned[0][0] <= (now := time.time()):
            change = heappop(self._planned)[2]
            schema_id, schema = self._registered
            value = BytesIO()
            value.write(b"\0" + schema_id.to_bytes(4))
            fastavro.schemaless_writer(value, schema, event(change, now))
            self.published_at.setdefault(change, now)
            self.changes.append(change)
            if not change.poisoned and change.version > self._newest.get(change.trip, 0):
                self._newest[change.trip] = change.version
                self.news += 1
            partition = change.trip % UPSTREAM_PARTITIONS
            self._producer.produce(
                self._topic, value.getvalue(), change.itinerary_id, partition, on_delivery=self._note
            )

    def _note(self, error, _):
        if error:
            self._errors.append(error)
