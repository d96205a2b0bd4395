"""What one event would send to whom, and why."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from textwrap import indent

from schemas.evidence import StepType
from schemas.itinerary import ItineraryChanged
from streams.core.effects import Step
from streams.core.inputs import Changed
from streams.core.state import Notification, Route
from streams.evidence.timeline import explain
from streams.messages.renderer import Renderer
from streams.simulator.scenario import Scenario, Script
from streams.simulator.simulation import Simulation
from streams.simulator.timeline import clock, quoted
from streams.simulator.trial import Trial

_SILENT = Script(webhooks=False, polling=False)
"""It accepts every message and never confirms one, so that the fallback shows too."""
_ROUTES = {
    Route.SMS_FIRST: "a text, then email unless it is delivered in time",
    Route.EMAIL_FIRST: "email, then a text unless it is delivered in time",
    Route.OVERNIGHT: "email now and a text when quiet hours end",
    Route.EMAIL: "email, and a text only if that fails",
    Route.MARKETING: "email only, as marketing",
}


def preview(event: ItineraryChanged, at: datetime, trial: Trial, renderer: Renderer) -> Iterator[str]:
    """As if it were the first that is known of its itinerary."""
    scenario = Scenario(start=at, jitter=False, inputs=(), sms=_SILENT, email=_SILENT)
    simulation = Simulation(scenario, trial, renderer)
    simulation.schedule(0, lambda: simulation.give(event.itinerary_id, Changed(event)))
    simulation.run()
    notifications = simulation.itineraries[event.itinerary_id].notifications
    lines: defaultdict[str | None, list[str]] = defaultdict(list)
    for elapsed, _, step in simulation.entries:
        if isinstance(step, Step) and (line := _line(step, elapsed, notifications.get(step.notification_id or ""))):
            lines[step.contact_id].append(line)

    yield f"{event.itinerary_id}, version {event.itinerary_version}, arriving at {at:%Y-%m-%d %H:%M:%S %Z}"
    yield from lines[None]
    described = {segment.segment_id for segment in event.segments}
    for name in dict.fromkeys(change.segment_id for change in event.changes if change.segment_id not in described):
        yield f"No segment has the id {name!r}, so its flight goes unnamed unless an earlier event described it."
    for contact in event.contacts:
        yield f"\n{contact.contact_id}"
        yield indent("\n".join(lines[contact.contact_id] or ["No change concerns them."]), "  ")
    if not event.contacts:
        yield "It has no contacts."


def _line(step: Step, elapsed: float, notification: Notification | None) -> str | None:
    details = step.details or {}
    kinds = details.get("kinds", "").replace(",", ", ").replace("_", " ")
    if step.wording:
        when = f"After {clock(elapsed)}" if elapsed else "At once"
        if "shares_text_of" in details:
            return f"{when}: shares the one text to {step.wording.to}."
        fault = f"\nA plain notice stands in: {details['template_fault']}." if "template_fault" in details else ""
        return f"{when}: {quoted(step.wording, whole=True)}{fault}"
    match step.type:
        case StepType.NOTIFICATION_OPENED if notification and notification.items:
            news = ", ".join(item.kind.replace("_", " ") + " (major)" * item.major for item in notification.items)
            return f"{notification.urgency.word.capitalize()} news: {news}. Route: {_ROUTES[notification.route]}."
        case StepType.CHANGE_IGNORED:
            return f"Ignored ({kinds}): {explain(step.reason)}."
        case StepType.CONTACT_FLAWED:
            return f"Their {str(step.reason).replace('_', ' ')} cannot be used."
        case StepType.NEWS_WITHHELD:
            return f"Not sent ({kinds}): {explain(step.reason)}."
        case StepType.CHANNEL_ENDED:
            return f"No {'text' if step.channel == 'sms' else 'email'}: {explain(step.reason)}."
        case StepType.CALL_NEEDED if step.reason == "unreached":
            return "They would go on the call list."
    return None
