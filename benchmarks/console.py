"""How fast the console rebuilds its index, and how fast a search and a timeline answer from a large one.

    python -m benchmarks.console --notifications 1000000

The real console indexes `--rebuild` notifications from real Kafka. Copies of those rows, under new ids, phones and
flights, then fill the index to its size, which needs about 3.5 kB of disk a notification. Times are of whole HTTP
requests for random travellers. It exits 1 if a 99th percentile passes 100 ms.
"""

import argparse
import asyncio
import json
import random
import sqlite3
import statistics
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import structlog
from aiohttp.test_utils import TestServer

from benchmarks.history import PER_FLIGHT, Historian, Traveller, traveller
from streams.admin import prepare
from streams.evidence.keyring import Keyring
from streams.evidence.settings import generate_keys
from streams.sandbox.config import gateway_providers, write_config
from streams.sandbox.kafka import create_topic, local_kafka
from streams.sandbox.registry import RegistryStandIn
from streams.settings import Settings, load_settings
from streams.web.console.app import make_app
from streams.web.console.console import CONSOLE
from streams.web.console.database import position_of

LIMIT_MS = 100
LOGIN = ("bench", "a password for the benchmark")


def copy(number: int) -> Traveller:
    """Ids are scattered, as real ones are, so that neighbours in time are not neighbours in the index."""
    flight = f"DL{number // PER_FLIGHT % 1000 + 1} 2026-04-{number // PER_FLIGHT // 1000 % 30 + 1:02}"
    return traveller(number)._replace(itinerary_id=sha256(str(number).encode()).hexdigest()[:16], flight=flight)


def fill(settings: Settings, directory: Path, numbers: range) -> None:
    """The copies stand on a partition that Kafka does not have, so the console leaves them be."""
    keyring, start = Keyring(settings.keys), position_of(settings.partitions, 0)
    with closing(sqlite3.connect(directory / "audit.sqlite")) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
        query = "SELECT record FROM events WHERE itinerary = ? ORDER BY position"
        model = [record for (record,) in db.execute(query, [traveller(0).itinerary_id])]
        rows = ((who.itinerary_id, record) for who in map(copy, numbers) for record in model)
        db.executemany("INSERT INTO events VALUES (?, ?, ?)", ((n, *row) for n, row in enumerate(rows, start)))
        seats = ((f"DL {who.flight[2:-11]}", who.flight[-10:], who.itinerary_id) for who in map(copy, numbers))
        db.executemany("INSERT INTO passengers VALUES (?, ?, ?)", seats)

    def lookups() -> Iterator[tuple[int, bytes]]:
        for number in numbers:
            who = copy(number)
            yield start + number, bytes.fromhex(keyring.lookup("phone", who.phone))
            yield start + number, bytes.fromhex(keyring.lookup("email", who.email))
            yield start + number, bytes.fromhex(keyring.lookup("booking", who.booking_reference))

    with closing(sqlite3.connect(directory / "keys.sqlite")) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
        keys = ((start + n, f"key/{n:024x}".encode(), copy(n).itinerary_id, "c1", n, start + n) for n in numbers)
        db.executemany("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)", keys)
        db.executemany("INSERT INTO lookups VALUES (?, ?)", lookups())


@asynccontextmanager
async def serving(settings: Settings, directory: Path) -> AsyncIterator[str]:
    """The console's address, once its index is level with Kafka."""
    app = make_app(settings, directory)
    async with TestServer(app) as server:
        if not all([await follower.catch_up(3600) for follower in (app[CONSOLE].audit, app[CONSOLE].keys)]):
            sys.exit("the index did not catch up")
        yield str(server.make_url(""))


async def rebuild_seconds(settings: Settings, directory: Path) -> float:
    began = time.monotonic()
    async with serving(settings, directory):
        return time.monotonic() - began


async def latencies(settings: Settings, directory: Path, numbers: range, count: int) -> dict[str, dict[str, float]]:
    dice, found = random.Random(1), {}
    async with (
        serving(settings, directory) as url,
        httpx.AsyncClient(
            base_url=url, auth=LOGIN, headers={"Accept": "text/html"}, follow_redirects=True, trust_env=False
        ) as http,
    ):
        for asked in "booking_reference", "itinerary_id", "phone", "email", "flight", "timeline":
            times = []
            for who in map(copy, dice.choices(numbers, k=count)):
                began = time.perf_counter()
                if asked == "timeline":
                    page = await http.get(f"/itineraries/{who.itinerary_id}")
                else:
                    page = await http.post("/search", data={"term": getattr(who, asked)})
                times.append((time.perf_counter() - began) * 1000)
                if ("/itineraries/" if asked == "flight" else who.itinerary_id) not in page.raise_for_status().text:
                    sys.exit(f"a search by {asked} found nothing")
            cuts = statistics.quantiles(times, n=100, method="inclusive")
            found[asked] = {"p50_ms": round(cuts[49], 1), "p99_ms": round(cuts[98], 1)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notifications", type=int, default=1_000_000)
    parser.add_argument("--rebuild", type=int, default=50_000, help="at most half of the notifications")
    parser.add_argument("--requests", type=int, default=300, help="of each kind")
    options = parser.parse_args()
    if min(options.notifications, options.rebuild, options.requests) < 2:
        parser.error("each number is 2 or more")
    real = min(options.rebuild, options.notifications // 2)
    copies = range(real, options.notifications)
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    with TemporaryDirectory() as name, local_kafka(Path(name, "kafka")) as kafka, RegistryStandIn() as registry:
        values = {
            "kafka": {"bootstrap": kafka.bootstrap},
            "registry": {"url": registry.url},
            "keys": generate_keys(),
            "providers": gateway_providers(registry.url),  # No worker runs, so nothing is sent.
            "console": {"users": {LOGIN[0]: {"password": LOGIN[1]}}},
        }
        settings, index = load_settings(write_config(Path(name, "gatecall.yaml"), values)), Path(name, "index")
        create_topic(kafka.bootstrap, settings.upstream_topics[0])
        historian = Historian(settings, asyncio.run(prepare(settings)))
        historian.publish(historian.history(real))
        seconds = asyncio.run(rebuild_seconds(settings, index))
        fill(settings, index, copies)
        answers = asyncio.run(latencies(settings, index, copies, options.requests))
        result = {
            "notifications": options.notifications,
            "index_mb": round(sum(file.stat().st_size for file in index.iterdir()) / 1e6),
            "rebuild": {"notifications": real, "seconds": round(seconds, 1), "per_second": round(real / seconds)},
            "answers": answers,
        }
    print(json.dumps(result, indent=2))
    sys.exit(any(each["p99_ms"] > LIMIT_MS for each in answers.values()))


if __name__ == "__main__":
    main()
