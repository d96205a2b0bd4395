"""Cost, memory and takeover with a large store.

    python -m benchmarks.scale [--stored 1000000] [--pending 100000]

The pending notifications go in as events. The stored ones are copies of one real, closed itinerary's rows, written
straight to the changelog while no worker runs, since sending them all would take far longer than measuring.
"""

import argparse
import time

import psutil
from confluent_kafka import Producer

from benchmarks.rig import SEAT, Rig, cpu_seconds, metric, rig, wait_until
from streams.agents.rows import HEAD, ITINERARY
from streams.runtime.reader import read_topic
from streams.topics import HANDLE_BYTES, handle_of

SAMPLE = 15_000
SLOW_EMAIL = {"policy": {"providers": {"email": {"poll_after": 7200, "poll_gap_max": 7200}}}}
"""Emails are the pending ones: they wait two hours for their first poll."""


def cost(system: Rig, first: int, count: int = SAMPLE) -> float:
    """Milliseconds of CPU per notification, over all processes."""
    pids = [pid for group in system.pids.values() for pid in group]
    closed, before = system.total("gatecall_notifications_closed_total"), sum(map(cpu_seconds, pids))
    polls = system.provider.counts().polls
    system.produce(system.events(first, count))
    wait_until(lambda: system.provider.counts().polls >= polls + count)
    wait_until(lambda: system.total("gatecall_notifications_closed_total") >= closed + count)
    return (sum(map(cpu_seconds, pids)) - before) * 1000 / count


def store_copies(system: Rig, count: int) -> None:
    settings, model = system.sandbox.settings, handle_of("it-0")
    topics = settings.topics
    changelog = read_topic(settings.kafka, topics.changelog, [topics.partition_of("it-0")])
    rows = {m.key(): m.value() for m in changelog if m.key().startswith((HEAD + model, ITINERARY + model))}
    producer = Producer(settings.kafka.librdkafka() | {"queue.buffering.max.messages": 0, "log_level": 2})
    for number in range(count):
        handle = handle_of(f"stored-{number}")
        for key, row in rows.items():
            producer.produce(
                topics.changelog, row, key[:1] + handle + key[1 + HANDLE_BYTES :], number % topics.partitions
            )
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()
    print(f"A closed itinerary is {len(rows)} rows and {sum(map(len, [*rows, *rows.values()]))} bytes", flush=True)


def bytes_per_topic(system: Rig, notifications: int) -> str:
    sizes: dict[str, int] = {}
    for segment in system.sandbox.directory.glob("kafka/**/gatecall.*/*.log"):
        topic = segment.parent.name.rpartition("-")[0]
        sizes[topic] = sizes.get(topic, 0) + segment.stat().st_size
    return ", ".join(f"{topic} {size // notifications}" for topic, size in sorted(sizes.items()) if size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--pending", type=int, default=100_000)
    args = parser.parse_args()
    with rig(overrides=SLOW_EMAIL) as system:
        system.provider.script(latency=0.1)
        cost(system, 0)
        print(f"Empty store: {cost(system, SAMPLE):.2f} ms a notification", flush=True)
        print(f"Bytes in Kafka per notification: {bytes_per_topic(system, 2 * SAMPLE)}", flush=True)

        system.workers.pop().stop()
        store_copies(system, args.stored)
        start = time.monotonic()
        system.workers.append(worker := system.sandbox.run("worker"))
        worker.wait_ready(900)
        print(f"A worker with no disk restored {args.stored:,} in {time.monotonic() - start:.0f} s", flush=True)

        taken = system.provider.counts().taken
        system.produce(system.events(10**6, args.pending, changes=SEAT))
        wait_until(lambda: system.provider.counts().taken >= taken + args.pending)
        full, memory = cost(system, 2 * SAMPLE), psutil.Process(worker.pid).memory_info().rss
        pending = metric(worker, "gatecall_open_itineraries")
        print(f"With {pending:,.0f} pending: {full:.2f} ms a notification; worker {memory / 1e6:.0f} MB", flush=True)

        system.workers.append(second := system.sandbox.run("worker"))
        second.wait_ready(900)
        system.settle()
        wait_until(lambda: system.total("gatecall_backlog_records") == 0)
        probes, taken = list(system.events(3 * SAMPLE, 100)), system.provider.counts().taken
        worker.kill()
        start = time.monotonic()
        system.produce(probes)
        wait_until(lambda: system.provider.counts().taken >= taken + len(probes))
        print(f"After a SIGKILL, every partition was sending again in {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    main()
