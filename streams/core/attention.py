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
    sent = [leg.requested_at or 0 for _, leg in turn.texts.get(phone, ()) if leg.may_have_left]
    recent = [at for at in sent if now - at < rules.attention_window]
    if len(recent) < rules.attention_texts:
        return now
    start = max(recent) + rules.attention_wait
    for item in notification.items:
        if not item.reminder and (
            item.kind in STATUSES
            or item.kind == "diverted"
            or useful_until(turn.itinerary, facts[item.fact], rules) - start < rules.attention_margin
        ):
            return now
    return max(now, start)
