"""A finished simulation, for people. The sentences are those of the evidence."""

from collections.abc import Iterator
from datetime import datetime
from textwrap import indent
from typing import Any

from msgspec.structs import asdict

from connectors.vocabulary import Delivery
from schemas.evidence import StepType
from streams.core.effects import Step, Wording
from streams.evidence.records import Evidence
from streams.evidence.timeline import describe, explain
from streams.simulator.result import notifications
from streams.simulator.simulation import Simulation

_MARGIN = " " * 12


def timeline(simulation: Simulation) -> Iterator[str]:
    scenario = simulation.scenario
    yield scenario.title
    yield f"From {scenario.start:%Y-%m-%d %H:%M:%S %Z}, under {simulation.world.policy.version}\n"
    standing = notifications(simulation)
    several_trips, several_notifications = len(simulation.itineraries) > 1, len(standing) > 1
    last = None
    for at, itinerary_id, what in simulation.entries:
        if isinstance(what, str):
            about, sentence = "", what
        elif what.type is StepType.DELIVERY_OBSERVED and what.status == Delivery.PENDING:
            continue
        else:
            names = [itinerary_id] * several_trips
            if what.notification_id and several_notifications:
                names.append(f"{what.contact_id} v{what.itinerary_version}")
            about, sentence = f"[{' '.join(map(str, names))}] " if names else "", _sentence(what)
        yield f"{clock(at) if at != last else '':>10}  {about}{sentence}"
        last = at
        if isinstance(what, Step) and what.wording:
            yield indent(quoted(what.wording), _MARGIN + "  ")
    yield ""
    for itinerary_id, n in standing:
        said = f"{itinerary_id} v{n.version}, {n.contact_id}: {str(n.outcome).replace('_', ' ')}"
        if n.reached_at is not None:
            said += f" at {clock(n.reached_at - simulation.start)}"
        if n.fallback_reason:
            said += f"; fell back because {explain(n.fallback_reason)}"
        yield said + ("; on the call list." if n.needs_call else ".")


def _sentence(step: Step) -> str:
    blank: dict[str, Any] = dict.fromkeys(Evidence.__struct_fields__)
    sentence = describe(Evidence(**blank | {name: value for name, value in asdict(step).items() if name in blank}))
    if step.details and "starts_at" in step.details:
        sentence += f" The attention limit holds it until {datetime.fromisoformat(step.details['starts_at']):%T} UTC."
    return sentence


def clock(seconds: float) -> str:
    """As in `0:45`, `2:20.5` and `5:50:00`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    text = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{text}:{tenths / 10:04.1f}".removesuffix(".0")


def quoted(wording: Wording, *, whole: bool = False) -> str:
    """A text in full, and an email by its subject unless `whole`."""
    if wording.subject is None:
        segments = f"{wording.segments} segment{'s' * (wording.segments != 1)}"
        heading, body = f"Text to {wording.to} ({wording.locale}, {segments}):", wording.text
    else:
        heading = f"Email to {wording.to} ({wording.locale}):"
        body = f"Subject: {wording.subject}" + (f"\n\n{wording.text.rstrip()}" if whole else "")
    return "\n".join([heading, *(f"| {line}".rstrip() for line in body.splitlines())])


def printable(line: str) -> str:
    """Ids and titles are other people's text, which must not be able to steer a terminal."""
    return "".join("\ufffd" if (c < " " and c != "\n") or "\x7f" <= c <= "\x9f" else c for c in line)
