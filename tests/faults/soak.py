"""`python -m tests.faults.soak`: every fault, again and again, and the figures of docs/guarantees.md."""

import random
import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from streams.sandbox.config import drop_inherited_settings
from tests.faults.checker import PROMISES, Index, grouped, overtakings
from tests.faults.drill import drill
from tests.faults.faults import FAULTS
from tests.faults.rig import Rig

SECONDS_PER_FAULT = 7.5
TAKEOVER_WITHIN = 15
GRACE = 8
"""An owner may hold a deadline for 5 s while it applies waiting input, and the email then has to be claimed."""


def plan(names, faults, seconds, luck):
    """Each fault once and then by weight, until there have been enough of them for long enough."""
    until = time.monotonic() + seconds

    def endless():
        yield from luck.sample(names, len(names))
        weights = [FAULTS[name].weight for name in names]
        while True:
            yield from luck.choices(names, weights if any(weights) else None)

    chosen = endless()
    yield from islice(chosen, faults)
    while time.monotonic() < until:
        yield next(chosen)


def figures(report):
    """Two Markdown tables."""
    totals = {
        "Notifications": report.notifications,
        "Faults": len(report.incidents),
        "Messages the provider took": sum(request.taken for request in report.run.ledger),
        "Audit records": len(report.run.audit),
        **{f"`{each.__name__}`": len(report.broken.get(each.__name__, ())) for each in PROMISES},
        "Messages overtaken while in flight": sum(1 for _ in overtakings(Index(report.run))),
    }
    yield "| Figure | Result |\n|---|---|"
    yield from (f"| {name} | {number:,} |" for name, number in totals.items())
    if takeovers := report.takeovers:
        yield f"| Slowest of {len(takeovers)} takeovers after SIGKILL | {max(takeovers):.1f} s |"
    yield "\n| Fault | Times | Unknown outcomes | Allowed (in flight) | Longest, to full recovery |"
    yield "|---|---|---|---|---|"
    by_name = grouped(report.incidents, lambda incident: incident.name)
    for name in filter(by_name.get, FAULTS):
        incidents = by_name[name]
        bounds = [each.harm.in_flight for each in incidents]
        unknown, longest = sum(each.unknown for each in incidents), max(each.ended - each.began for each in incidents)
        yield f"| {name} | {len(incidents)} | {unknown} | {'-' if None in bounds else sum(bounds)} | {longest:.1f} s |"


def soak(
    notifications: Annotated[int, typer.Option(min=1, help="At least this many.")] = 100_000,
    faults: Annotated[int, typer.Option(min=1, help="At least this many.")] = 100,
    minutes: Annotated[float, typer.Option(min=0, help="Go on with faults for at least this long.")] = 0,
    seed: Annotated[int, typer.Option(help="Chooses the load and the faults. Timing is never the same twice.")] = 1,
    brokers: Annotated[int, typer.Option(min=1, max=3)] = 3,
    only: Annotated[list[str] | None, typer.Option(help="Only faults with this in their name; repeatable.")] = None,
):
    """Exits with 1 if a promise was broken, and then keeps every log and disk."""
    names = [name for name, fault in FAULTS.items() if fault.brokers <= brokers]
    names = [name for name in names if not only or any(part in name for part in only)]
    if not names:
        raise typer.BadParameter(f"the faults are: {'; '.join(FAULTS)}", param_hint="--only")
    drop_inherited_settings()
    directory, started = Path(tempfile.mkdtemp(prefix="gatecall-soak-")), time.time()
    rate = max(20, notifications / max(60 * minutes, SECONDS_PER_FAULT * faults))
    print(f"{rate:.0f} notifications a second. Logs are in {directory}", flush=True)

    def show(incident):
        began = time.strftime("%H:%M:%S", time.gmtime(incident.began))
        print(f"{began} {incident.name}: {incident.ended - incident.began:.1f} s", flush=True)

    with Rig(directory, rate=rate, seed=seed, brokers=brokers) as rig:
        chosen = plan(names, faults, 60 * minutes, random.Random(seed))
        rig.load.start()
        report = drill(rig, chosen, grace=GRACE, notifications=notifications, on_incident=show)
    if slow := [f"{seconds:.1f} s" for seconds in report.takeovers if seconds > TAKEOVER_WITHIN]:
        report.broken["slow_takeover"] = slow
    print("", *figures(report), f"\nIt took {(time.time() - started) / 60:.1f} minutes.", sep="\n")
    for promise, cases in report.broken.items():
        print(f"\nBROKEN {promise}: {len(cases)}", *cases[:10], sep="\n  ")
    if report.broken:
        raise typer.Exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    typer.run(soak)
