"""`gatecall demo`: sample changes through a sandbox, and the evidence that they leave."""

import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from schemas.evidence import StepType
from streams.core.policy import Policy
from streams.evidence.records import Evidence, decode_evidence
from streams.evidence.timeline import describe
from streams.publishing import publish
from streams.sandbox.cases import CASES, Case
from streams.sandbox.child import PartFailed
from streams.sandbox.ledger import Entry
from streams.sandbox.sandbox import Sandbox
from streams.sandbox.watch import AuditWatch

SHORT_DEADLINES = {"fallback_after": 5, "poll_after": 2, "poll_for": 7}
PATIENCE = 90

_STYLES: dict[str, str] = {
    StepType.CHANGE_IGNORED: "yellow",
    StepType.FALLBACK_STARTED: "yellow",
    StepType.NOTIFICATION_CLOSED: "green",
}


def run_demo(directory: Path, console: Console) -> None:
    usual, short = Policy(), Policy.model_validate(SHORT_DEADLINES)
    console.print(
        "Starting real Apache Kafka, a stand-in schema registry, a simulated provider and Gatecall.\n"
        f"[bold]This demo shortens the deadlines:[/] it falls back to email after {short.fallback_after:g} s "
        f"(normally {usual.fallback_after:g}), first polls after {short.poll_after:g} s (normally "
        f"{usual.poll_after:g}) and stops asking after {short.poll_for:g} s (normally {usual.poll_for / 3600:g} hours)."
    )
    with console.status("Working"), Sandbox(directory, overrides={"policy": SHORT_DEADLINES}) as sandbox:
        sandbox.provider.script(destinations={case.contact["phone"]: [case.carrier] for case in CASES})
        sandbox.run("intake", "worker", "ingress").wait_ready()
        now = datetime.now(UTC)
        publish(sandbox.settings, [event for case in CASES for event in case.events(now)])
        timelines = _await_timelines(sandbox)
        taken = sandbox.provider.taken()
    for number, case in enumerate(CASES, 1):
        console.print(f"\n[bold]{number}. {case.title}")
        console.print(_timeline(timelines[case.itinerary_id], now))
        console.print(_messages([entry for entry in taken if entry.message.to in case.contact.values()]))
    console.print(
        "\nEach timed line is a record in the hash-chained audit topic; the messages are from the provider's ledger.\n"
        "Next: [bold]gatecall demo --storm[/] for a burst, or [bold]gatecall sandbox[/] to publish your own events."
    )


def _await_timelines(sandbox: Sandbox) -> dict[str, list[Evidence]]:
    audit = AuditWatch(sandbox.settings)
    timelines: dict[str, list[Evidence]] = defaultdict(list)
    deadline = time.monotonic() + PATIENCE
    while waiting := [case.itinerary_id for case in CASES if not _is_over(case, timelines[case.itinerary_id])]:
        sandbox.check()
        if time.monotonic() > deadline:
            raise PartFailed(f"still open after {PATIENCE} s: {', '.join(waiting)} (see {sandbox.logs})")
        time.sleep(0.25)
        for record in map(decode_evidence, audit.news()):
            timelines[record.itinerary_id].append(record)
    return timelines


def _is_over(case: Case, timeline: list[Evidence]) -> bool:
    steps = Counter(record.type for record in timeline)
    return (
        steps[StepType.CHANGE_RECEIVED] >= len(case.versions)
        and steps[StepType.NOTIFICATION_CLOSED] >= steps[StepType.NOTIFICATION_OPENED] > 0
    )


def _timeline(records: list[Evidence], start: datetime) -> Table:
    table = _two_columns()
    for record in records:
        seconds = (record.recorded_at - start).total_seconds()
        table.add_row(f"{seconds:.1f} s", Text(describe(record), _STYLES.get(record.type, "")))
    return table


def _messages(entries: list[Entry]) -> Table:
    table = _two_columns()
    for entry in entries:
        message = entry.message
        label = "text" if message.channel == "sms" else "email"
        table.add_row(label, Text(f"To {message.to}: {message.subject or message.text}", "cyan"))
    return table


def _two_columns() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", style="dim", width=8)
    table.add_column(overflow="fold")
    return table
