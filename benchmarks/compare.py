"""CPU per notification for Gatecall, DBOS and a bare worker, one after the other in one run.

    make bench

The job: a durable attempt, an SMS POST, a durable timer, one status GET, and an email for the one text in ten that
fails. Every process of a system counts, its broker or database too. The provider and the load do not.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.postgres import postgres
from benchmarks.rig import cpu_seconds, rig, wait_until
from streams.sandbox.provider import ProviderControl, ProviderProcess

RIVALS = Path(__file__).with_name("rivals")
ENVIRONMENT = RIVALS.parents[1] / ".tools" / "rivals"
LOADS = {"backlog, instant": (0, 0), "backlog, 100 ms": (0, 0.1), "steady, 100 ms": (100, 0.1)}
"""Notifications a second, with 0 for all at once, and the provider's latency."""


@dataclass
class Contender:
    provider: ProviderControl
    pids: dict[str, list[int]]
    notify: Callable[[int, int, int], None]
    """Takes the first number, a count and a rate, and returns when all are closed."""
    backlog: int
    """A size that keeps it busy for some tens of seconds."""


@contextmanager
def gatecall(workers: int = 1) -> Iterator[Contender]:
    with rig(workers, {"providers": {"sms": {"max_in_flight": 400}}}) as system:  # As many as the rivals have.

        def notify(first: int, count: int, rate: int) -> None:
            system.produce(system.events(first, count), rate)
            wait_until(lambda: system.provider.counts().polls >= first + count)
            wait_until(lambda: system.total("gatecall_notifications_closed_total") >= first + count)

        yield Contender(system.provider, system.pids, notify, 20_000)


@contextmanager
def rival(script: str, backlog: int) -> Iterator[Contender]:
    python, uv = ENVIRONMENT / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, ENVIRONMENT], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", RIVALS / "requirements.txt"], check=True)
    with (
        TemporaryDirectory() as folder,
        ProviderProcess(Path(folder, "log")) as provider,
        postgres() as (url, database),
    ):
        command = [python, RIVALS / script, url, provider.url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def notify(*order: int) -> None:
                print(*order, file=process.stdin, flush=True)
                if process.stdout.readline() != "done\n":
                    raise SystemExit(f"{script} failed")

            try:
                process.stdout.readline()
                yield Contender(provider, {"worker": [process.pid], "database": [database]}, notify, backlog)
            finally:
                process.kill()


SYSTEMS: dict[str, Callable[[], AbstractContextManager[Contender]]] = {
    "gatecall": gatecall,
    "dbos": partial(rival, "on_dbos.py", 3000),
    "bare": partial(rival, "bare.py", 20_000),
    "gatecall-2-workers": partial(gatecall, 2),
}


def check(provider: ProviderControl, since: int, count: int) -> None:
    """One text each, and an email for just those whose text failed."""
    ledger = provider.ledger(since)
    taken = Counter(entry.message.channel for entry in ledger if entry.taken)
    failed = sum(entry.delivered_at is None for entry in ledger)
    if taken != Counter(sms=count, email=failed) or len({entry.message.to for entry in ledger}) != len(ledger):
        raise SystemExit(f"The provider took {dict(taken)} for {count} notifications, of which {failed} failed.")


def measure(name: str, loads: list[str], scale: float) -> dict[str, float]:
    costs = {}
    with SYSTEMS[name]() as contender:
        provider, backlog = contender.provider, round(contender.backlog * scale)
        provider.script(rates={"sms": {"reject": 0.1}})
        contender.notify(0, done := backlog // 2, 0)  # Warms up compilers, caches and connections.
        for load in loads:
            rate, latency = LOADS[load]
            count, since = round(30 * rate * scale) or backlog, provider.counts().requests
            provider.script(latency=latency)
            before, start = _cpu(contender), time.monotonic()
            contender.notify(done, count, rate)
            seconds = time.monotonic() - start
            parts = {part: (spent - before[part]) * 1000 / count for part, spent in _cpu(contender).items()}
            check(provider, since, count)
            done += count
            costs[load] = sum(parts.values())
            shares = ", ".join(f"{part} {cost:.2f}" for part, cost in parts.items())
            print(f"{name:<20}{load:<18}{count:>7} in {seconds:>3.0f} s {costs[load]:>6.2f} ms  ({shares})", flush=True)
    return costs


def _cpu(contender: Contender) -> dict[str, float]:
    return {part: sum(map(cpu_seconds, pids)) for part, pids in contender.pids.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="default: gatecall, dbos and bare")
    parser.add_argument("--load", action="append", choices=LOADS, help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    args = parser.parse_args()
    costs = {name: measure(name, args.load or list(LOADS), args.scale) for name in args.system or list(SYSTEMS)[:3]}
    for load, cost in costs.get("gatecall", {}).items():
        for name in costs.keys() - {"gatecall"}:
            print(f"{load}: {name} uses {costs[name][load] / cost:.2f} times Gatecall's CPU")


if __name__ == "__main__":
    main()
