"""How soon Gatecall sends, and what it costs at rest.

python -m benchmarks.promptness [NAME ...]

The names are those in `RUNS`, and the default is all of them.
"""

import sys
import time
from datetime import UTC, datetime
from statistics import quantiles

import psutil

from benchmarks.rig import SEAT, cpu_seconds, phone, rig, wait_until
from streams.publishing import publish
from streams.runtime.reader import read_topic
from streams.sandbox import storm
from streams.sandbox.tally import Tally


def latency(partitions: int = 4) -> None:
    """From upstream's produce to the provider's request."""
    with rig(overrides={"partitions": partitions}) as system:
        system.provider.script(latency=0.1)
        system.produce(system.events(0, done := 3000), rate=300)
        for label, count, rate in [("at 200 a second", 6000, 200), ("when idle", 60, 1.5)]:
            wait_until(lambda done=done: system.total("gatecall_notifications_closed_total") >= done)
            produced = system.produce(system.events(done, count), rate)
            wait_until(lambda total=done + count: system.provider.counts().taken >= total)
            asked = {entry.message.to: entry.at for entry in system.provider.ledger()}
            waits = quantiles((asked[phone(n)] - at for n, at in enumerate(produced, done)), n=100, method="inclusive")
            print(f"Produce to request {label}: median {waits[49] * 1000:.0f} ms, p99 {waits[98] * 1000:.0f} ms")
            done += count
        wait_until(lambda: system.total("gatecall_open_itineraries") == 0)
        before = cpu_seconds(system.workers[0].pid)
        time.sleep(15)
        print(f"An idle worker uses {(cpu_seconds(system.workers[0].pid) - before) / 15:.1%} of a core")


def overtaking() -> None:
    """An urgent change behind 100,000 low-urgency ones that are already taken in."""
    with rig(overrides={"providers": {"email": {"max_in_flight": 20}}}) as system:
        system.provider.script(latency=0.1)
        system.produce(system.events(0, count := 112_000, changes=SEAT))
        wait_until(lambda: system.total("gatecall_open_itineraries") + system.provider.counts().taken >= count)
        wait_until(lambda: system.total("gatecall_backlog_records") < 100)
        queued, since = system.total("gatecall_queued_sends"), system.provider.counts().requests
        # With no phone it goes by email, so it must pass the others in the very same queue.
        contact = {"contact_id": "traveller", "email": "urgent@example.com"}
        [produced] = system.produce(system.events(count, 1, contacts=[contact]))
        wait_until(lambda: any(e.message.to == contact["email"] for e in system.provider.ledger(since)))
        [asked] = [e.at for e in system.provider.ledger(since) if e.message.to == contact["email"]]
        print(f"Behind {queued:,.0f} queued sends, an urgent change left after {asked - produced:.2f} s")


def burst(which: storm.Burst, sms_rate: float | None = None, workers: int = 1) -> None:
    """A storm, timed from its first record, with a provider that answers in 100 ms and fails one text in ten."""
    with rig(workers, {"providers": {"sms": {"rate": sms_rate}}}) as system:
        system.provider.script(latency=0.1, delivery_delay=1, rates={"sms": {"reject": 0.1}})
        settings = system.sandbox.settings
        travellers = publish(settings, storm.events(which, datetime.now(UTC)))
        began = min(record.timestamp()[1] for record in read_topic(settings.kafka, settings.upstream_topics[0]))
        tally = Tally(travellers, began / 1000)
        worker, peak, late = psutil.Process(system.workers[0].pid), 0, 0

        def all_reached() -> bool:
            nonlocal peak, late
            time.sleep(2)
            tally.add(entries := system.provider.ledger(tally.entries))
            late += sum(e.at > datetime.fromisoformat(str(e.message.expires_at)).timestamp() for e in entries)
            peak = max(peak, worker.memory_info().rss)
            return not tally.missed

        wait_until(all_reached)
        print(
            f"{tally.travellers:,} travellers, {workers} workers, SMS limit {sms_rate}: "
            f"99% reached in {tally.time_to_reach(0.99):.1f} s; "
            f"{dict(tally.taken)}, {tally.duplicates} duplicates, {late} after expiry; worker {peak / 1e6:.0f} MB"
        )


def tenfold() -> None:
    """The usual burst, then ten times as many, through one worker."""
    with rig() as system:
        system.provider.script(latency=0.1, rates={"sms": {"reject": 0.1}})
        worker, done = psutil.Process(system.workers[0].pid), 0
        for count in 10_600, 106_000:
            start, peak = time.monotonic(), 0
            system.produce(system.events(done, count))
            done += count

            def all_closed(total: int = done) -> bool:
                nonlocal peak
                peak = max(peak, worker.memory_info().rss)
                return system.provider.counts().polls >= total and system.total("gatecall_open_itineraries") == 0

            wait_until(all_closed)
            print(f"{count:,} closed in {time.monotonic() - start:.0f} s; worker {peak / 1e6:.0f} MB", flush=True)


RUNS = {
    "latency": latency,
    "latency-12-partitions": lambda: latency(12),
    "overtaking": overtaking,
    "stress": lambda: burst(storm.Burst.STRESS),
    "stress-2-workers": lambda: burst(storm.Burst.STRESS, workers=2),
    "tenfold": tenfold,
    "rate-limit": lambda: burst(storm.Burst.STANDARD, 30),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        RUNS[name]()
