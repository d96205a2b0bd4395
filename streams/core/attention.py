"""The attention limit: a gate that keeps changing must not make a phone buzz for each change."""

from collections.abc import Mapping

from streams.core.facts import STATUSES
from streams.core.policy import Rules
from streams.core.state import Fact, Notification
from streams.core.turn import Turn
from streams.core.urgency import useful_until


def earliest_start(turn: Turn, notification: Notification, facts: Mapping[str, Fact], rules: Rules) -> float:
    """When a notification that begins with a text may start."""
    now = turn.now
    phone = turn.itinerary.contacts[notification.contact_id].phone
    sent = turn.texted_at.get(phone, [])
    if len(sent) < rules.attention_texts or now - sent[-rules.attention_texts] >= rules.attention_window:
        return now
    start = sent[-1] + rules.attention_wait
    for item in notification.items:
        if not item.reminder and (
            item.kind in STATUSES
            or item.kind == "diverted"
            or useful_until(turn.itinerary, facts[item.fact], rules) - start < rules.attention_margin
        ):
            return now
    return max(now, start)
