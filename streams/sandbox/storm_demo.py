"""`gatecall demo --storm`: a burst through real processes, judged by the provider's ledger."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from schemas.evidence import StepType
from streams.evidence.records import decode_place
from streams.publishing import publish
from streams.sandbox import storm
from streams.sandbox.sandbox import Sandbox
from streams.sandbox.tally import Tally
from streams.sandbox.watch import AuditWatch

LATENCY = 0.1
REJECTED_TEXTS = 0.1
OBJECTIVE = 60
PATIENCE = 120
"""Seconds with no progress after which the rest count as missed."""
_TICK = 0.25
_LINE_EVERY = 5.0


def run_storm(burst: storm.Burst, directory: Path, console: Console) -> bool:
    """True if every traveller was reached, and no phone or address got a second message."""
    travellers = storm.size(burst)
    console.print(
        f"[bold]New York, 8 February 2013:[/] {len(storm.flights(burst))} flights are cancelled at once, with "
        f"{travellers:,} made-up travellers on them. The simulated provider answers in {LATENCY * 1000:g} ms, fails "
        f"{REJECTED_TEXTS:.0%} of texts after accepting them, and does not deduplicate. The policy is the default."
    )
    with Sandbox(directory) as sandbox:
        sandbox.provider.script(latency=LATENCY, rates={"sms": {"reject": REJECTED_TEXTS}})
        worker, *others = (sandbox.run(role) for role in ("worker", "intake", "ingress"))
        for service in worker, *others:
            service.wait_ready()
        run = _Run(sandbox, burst, psutil.Process(worker.pid), console)
        run.play()
    console.print(_report(run))
    return run.tally.sound and run.closed == travellers


class _Run:
    def __init__(self, sandbox: Sandbox, burst: storm.Burst, worker: psutil.Process, console: Console) -> None:
        self._sandbox = sandbox
        self._burst = burst
        self._worker = worker
        self._console = console
        self._start = time.time()
        self._audit = AuditWatch(sandbox.settings)
        self._closed: set[str] = set()
        self.tally = Tally(storm.size(burst), self._start)
        self.peak_memory = 0

    @property
    def closed(self) -> int:
        return len(self._closed)

    def play(self) -> None:
        """Go on until every notification is closed: before that, a duplicate could still come."""
        tally = self.tally
        events = storm.events(self._burst, datetime.fromtimestamp(self._start, UTC))
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=self._console, refresh_per_second=2) as bars, ThreadPoolExecutor(1) as pool:
            published = bars.add_task("Events published", total=tally.travellers)
            reached = bars.add_task("Travellers reached", total=tally.travellers)
            publishing = pool.submit(publish, self._sandbox.settings, bars.track(events, task_id=published))
            last_progress, give_up_at, next_line_at = None, 0.0, _LINE_EVERY
            while self.closed < tally.travellers:
                time.sleep(_TICK)
                if publishing.done():
                    publishing.result()
                self._look()
                elapsed = time.time() - self._start
                bars.update(reached, completed=(so_far := tally.reached_within(elapsed)))
                if not self._console.is_interactive and elapsed >= next_line_at:  # A log gets no moving bars.
                    self._console.print(f"{elapsed:.0f} s: {so_far:,} of {tally.travellers:,} reached")
                    next_line_at = elapsed + _LINE_EVERY
                if (progress := (tally.missed, self.closed)) != last_progress:
                    last_progress, give_up_at = progress, time.monotonic() + PATIENCE
                elif time.monotonic() > give_up_at:
                    break

    def _look(self) -> None:
        self._sandbox.check()
        with suppress(psutil.NoSuchProcess):
            self.peak_memory = max(self.peak_memory, self._worker.memory_info().rss)
        # Reading the evidence waits until everyone is reached, so as not to take a core from the burst.
        if not self.tally.missed:
            places = map(decode_place, self._audit.news())
            self._closed.update(p.itinerary_id for p in places if p.type == StepType.NOTIFICATION_CLOSED)
        self.tally.add(self._sandbox.provider.ledger(since=self.tally.entries))


def _report(run: _Run) -> Table:
    tally = run.tally
    table = Table.grid(padding=(0, 3))
    table.add_column()
    table.add_column(justify="right")
    rows = {
        "Texts in the provider's ledger": f"{tally.taken['sms']:,}",
        "Fallback emails": f"{tally.taken['email']:,}",
        "Duplicates": f"{tally.duplicates:,}",
        "Messages to anyone else": f"{tally.strays:,}",
        "Travellers missed": f"{tally.missed:,}",
        # Rounded down, so that 100% means everyone.
        f"Reached within {OBJECTIVE} s": f"{tally.reached_within(OBJECTIVE) * 1000 // tally.travellers / 10:.1f}%",
    }
    for share in 0.5, 0.99, 1:
        seconds = tally.time_to_reach(share)
        rows[f"Time to reach {share:.0%}"] = "never" if seconds is None else f"{seconds:.1f} s"
    rows["Notifications closed in the evidence"] = "not read" if tally.missed else f"{run.closed:,}"
    rows["Worker's peak memory, sampled"] = f"{run.peak_memory / 1e6:.0f} MB"
    for row in rows.items():
        table.add_row(*row)
    return table
