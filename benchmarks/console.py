"""How fast the console builds its index from Kafka, and how fast a search and a timeline then answer.

    python -m benchmarks.console --notifications 1000000

It needs about 9 kB of disk a notification. Times are of whole HTTP requests for random travellers, to a real
`gatecall run --role console`. It exits 1 if a 99th percentile passes 100 ms.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Iterable, Iterator

import httpx
import psutil

from benchmarks.archive import GROUP, GROUP_SIZE, LOGIN, archive, scattered
from benchmarks.rig import wait_until
from streams.sandbox.service import Service

LIMIT_MS = 100
TERMS = ("booking_reference", "itinerary_id", "phone", "email", "flight")

Question = tuple[httpx.Request, str]
"""A request, and what its page must contain."""


def questions(http: httpx.Client, kind: str, notifications: int, count: int) -> Iterator[Question]:
    for number in random.Random(kind).choices(range(notifications), k=count):
        who = scattered(number)
        if kind == "timeline":
            yield http.build_request("GET", f"/itineraries/{who.itinerary_id}"), "The text"
        elif kind == "timeline_of_group":
            contact = f"c{number % GROUP_SIZE}"
            yield http.build_request("GET", f"/itineraries/{GROUP}?contact={contact}"), f"Contact {contact} "
        else:
            search = http.build_request("POST", "/search", data={"term": getattr(who, kind)})
            yield search, "/itineraries/" if kind == "flight" else who.itinerary_id


def latency(http: httpx.Client, asked: Iterable[Question]) -> dict[str, float]:
    times = []
    for request, expected in asked:
        began = time.perf_counter()
        page = http.send(request)
        times.append((time.perf_counter() - began) * 1000)
        if expected not in page.raise_for_status().text:
            sys.exit(f"{request.url.path} did not show {expected!r}")
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    return {"p50_ms": round(cuts[49], 1), "p99_ms": round(cuts[98], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notifications", type=int, default=1_000_000)
    parser.add_argument("--partitions", type=int, default=12)
    parser.add_argument("--requests", type=int, default=300, help="of each kind")
    options = parser.parse_args()
    if min(options.notifications, options.requests) < 2:
        parser.error("--notifications and --requests are 2 or more")
    with archive(options.notifications, options.partitions) as history:
        index, began = history.config.with_name("data"), time.monotonic()
        console = Service(history.config, index, history.config.with_name("console.log"), ["console"], None)
        try:
            console.wait_ready()
            with httpx.Client(
                base_url=console.url("console"),
                auth=LOGIN,
                headers={"Accept": "text/html"},
                follow_redirects=True,
                timeout=60,
                trust_env=False,
            ) as http:
                wait_until(lambda: http.get("/api/v1/status").json()["current"], timeout=7200)
                seconds = time.monotonic() - began
                answers = {
                    kind: latency(http, questions(http, kind, options.notifications, options.requests))
                    for kind in (*TERMS, "timeline", "timeline_of_group")
                }
            result = {
                "notifications": options.notifications,
                "rebuild": {"seconds": round(seconds, 1), "per_second": round(options.notifications / seconds)},
                "index_mb": round(sum(file.stat().st_size for file in index.rglob("*.sqlite*")) / 1e6),
                "memory_mb": round(psutil.Process(console.pid).memory_info().rss / 1e6),
                "answers": answers,
            }
        finally:
            console.kill()
    print(json.dumps(result, indent=2))
    sys.exit(any(each["p99_ms"] > LIMIT_MS for each in answers.values()))


if __name__ == "__main__":
    main()
