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

from benchmarks.archive import GROUP_SIZE, LOGIN, archive, member, scattered
from benchmarks.history import Traveller
from benchmarks.rig import wait_until
from streams.sandbox.service import Service
from streams.web.console.timelines import CONTACTS_PER_PAGE

LIMIT_MS = 100
TERMS = ("booking_reference", "itinerary_id", "phone", "email", "flight")

Question = tuple[httpx.Request, str]
"""A request, and what its page must contain."""


def question(http: httpx.Client, kind: str, who: Traveller, number: int) -> Question:
    path = f"/itineraries/{who.itinerary_id}"
    if kind == "timeline":
        return http.build_request("GET", f"{path}?contact={who.contact_id}"), f"Contact {who.contact_id} "
    if kind == "page":
        return http.build_request("GET", f"{path}?page={number // CONTACTS_PER_PAGE + 1}"), f"Contact {who.contact_id} "
    search = http.build_request("POST", "/search", data={"term": getattr(who, kind)})
    return search, "/itineraries/" if kind == "flight" else who.itinerary_id


def measure(http: httpx.Client, notifications: int, requests: int) -> Iterator[tuple[str, dict[str, float]]]:
    cases = [(kind, kind, scattered, notifications) for kind in (*TERMS, "timeline")]
    cases += [(f"group_{kind}", kind, member, GROUP_SIZE) for kind in ("phone", "timeline", "page")]
    for name, kind, who, count in cases:
        numbers = random.Random(name).choices(range(count), k=requests)
        yield name, latency(http, (question(http, kind, who(number), number) for number in numbers))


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
                answers = dict(measure(http, options.notifications, options.requests))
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
