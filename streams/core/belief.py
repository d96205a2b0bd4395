"""What a contact may believe about each fact, worked out from the messages that they were sent."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from streams.core.state import Fact, Itinerary, Notification, Urgency


class Belief(Struct):
    possible: set[str | None]
    """Every value that they may believe."""
    likely: str | None
    last_major: str | None
    """The value in the last major notice, else the baseline."""
    urgency: Urgency = Urgency.LOW
    """How urgent the fact was in the messages that `possible` comes from."""
    told_by: Notification | None = None
    """The notification that has brought the current value, or is bringing it."""

    def is_sound(self, fact: Fact) -> bool:
        return self.told_by is not None or self.possible == {fact.value}


def beliefs(itinerary: Itinerary, history: Sequence[Notification], facts: Mapping[str, Fact]) -> dict[str, Belief]:
    """`history` is one contact's, oldest first, with its outdated items already marked.

    Texts can overtake each other, but each says as of when, so a delivered one ends doubt about all earlier ones.
    """
    found = {key: Belief({fact.baseline}, fact.baseline, fact.baseline) for key, fact in facts.items()}
    for notification in history:
        if not notification.items:
            continue
        # Shadow mode decides as if its messages had gone, or it would never show a correction.
        arrived = notification.shadow or itinerary.may_have_arrived(notification)
        left = arrived or itinerary.may_have_left(notification)
        proven = itinerary.reached(notification) and not notification.cut_short
        # Once superseded it gets no further attempt or fallback, so it counts only for what may already have arrived.
        counts = not notification.dropped and (not notification.superseded or (arrived and not notification.cut_short))
        for item in notification.items:
            belief = found[item.fact]
            if proven and not item.reminder:
                belief.possible, belief.urgency = {item.value}, item.urgency
            elif left:
                belief.possible.add(item.value)
                belief.urgency = max(belief.urgency, item.urgency)
            if arrived:
                belief.likely = item.value
            if (counts or proven) and not item.reminder:
                belief.told_by = None if item.outdated else notification
                if item.major:
                    belief.last_major = item.value
    return found
