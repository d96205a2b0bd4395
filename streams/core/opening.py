"""Opens a notification: its urgency, its route, when it starts, and its fallback deadline."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

from connectors.vocabulary import Channel
from schemas.evidence import StepType
from schemas.itinerary import ItineraryChanged
from streams.core.attention import earliest_start
from streams.core.effects import Step
from streams.core.eligibility import obstacle, quiet_zone
from streams.core.policy import Rules
from streams.core.snapshot import flight_names
from streams.core.state import Fact, Item, Notification, Route, Urgency
from streams.core.turn import Turn
from streams.core.urgency import useful_until
from streams.core.zones import quiet_ends, rfc3339


def open_notification(
    turn: Turn,
    contact_id: str,
    items: list[Item],
    facts: Mapping[str, Fact],
    event: ItineraryChanged | None,
    replaced: Sequence[Notification],
) -> None:
    """`replaced` are the notifications that this news superseded before they had reached the traveller."""
    told = [facts[item.fact] for item in items]
    notification = _add(turn, contact_id, told, event)
    rules = turn.rules(notification.country)
    notification.items = items
    notification.useful_until = max([useful_until(turn.itinerary, fact, rules) for fact in told])
    notification.urgency = max([item.urgency for item in items if not item.reminder] + [n.urgency for n in replaced])
    notification.route = Route.MARKETING if told[0].marketing else _route(turn, notification, rules)
    notification.shadow = turn.world.shadow
    notification.offer_url = told[0].offer_url
    notification.waiting = True

    start = earliest_start(turn, notification, facts, rules) if notification.route is Route.SMS_FIRST else turn.now
    if start > turn.now and not obstacle(turn, notification, Channel.SMS):
        notification.starts_at, replaced = start, ()
        notification.route = _route(turn, notification, rules)
    if notification.route in (Route.SMS_FIRST, Route.EMAIL_FIRST):
        notification.deadline = _deadline(turn, notification, replaced)
    _record(turn, notification, told, event)


def _route(turn: Turn, notification: Notification, rules: Rules) -> Route:
    if notification.urgency is Urgency.LOW:
        return Route.EMAIL
    if rules.email_first:
        return Route.EMAIL_FIRST
    if (
        notification.urgency is Urgency.IMPORTANT
        and quiet_ends(notification.starts_at, quiet_zone(turn, notification), rules)
        and not obstacle(turn, notification, Channel.SMS)
    ):
        return Route.OVERNIGHT
    return Route.SMS_FIRST


def _deadline(turn: Turn, notification: Notification, replaced: Sequence[Notification]) -> float:
    """A replacement keeps the earlier deadline, so that a stream of updates cannot postpone the fallback."""
    rules = turn.rules(notification.country, Channel.SMS if notification.route is Route.SMS_FIRST else Channel.EMAIL)
    start = notification.starts_at
    own = start + min(rules.fallback_after, (notification.useful_until - start) * rules.fallback_share)
    return min([own] + [each.deadline for each in replaced if each.deadline and each.deadline > turn.now])


def open_withheld(
    turn: Turn, contact_id: str, withheld: Mapping[str, list[Fact]], event: ItineraryChanged, *, alone: bool
) -> None:
    """Record why news was kept from a contact. If the event tells them nothing at all, that has an outcome too."""
    notification = None
    if alone:
        facts = [fact for group in withheld.values() for fact in group]
        notification = _add(turn, contact_id, facts, event)
        _record(turn, notification, facts, event)
    turn.decision.steps += [
        Step(
            type=StepType.NEWS_WITHHELD,
            event_id=event.event_id,
            itinerary_version=event.itinerary_version,
            notification_id=notification.id if notification else None,
            contact_id=contact_id,
            reason=reason,
            policy_version=turn.policy.version,
            details=_subject(turn, group),
        )
        for reason, group in withheld.items()
    ]


def _add(turn: Turn, contact_id: str, facts: Sequence[Fact], event: ItineraryChanged | None) -> Notification:
    itinerary, history = turn.itinerary, turn.history[contact_id]
    version = max([fact.version for fact in facts])
    occurred_at = max([fact.occurred_at for fact in facts])
    if event is not None:
        version, occurred_at = max(version, event.itinerary_version), max(occurred_at, event.occurred_at.timestamp())
    identity = repr((itinerary.itinerary_id, contact_id, version, occurred_at, len(history)))
    notification = Notification(
        id=blake2b(identity.encode(), digest_size=16).hexdigest(),
        version=version,
        number=len(itinerary.notifications) + 1,
        contact_id=contact_id,
        country=itinerary.contacts[contact_id].country,
        route=Route.NONE,
        occurred_at=occurred_at,
        starts_at=turn.now,
    )
    itinerary.notifications[notification.id] = notification
    history.append(notification)
    turn.touch(notification)
    turn.stir(notification)
    return notification


def _record(turn: Turn, notification: Notification, facts: Sequence[Fact], event: ItineraryChanged | None) -> None:
    details = _subject(turn, facts)
    details.update(occurred_at=rfc3339(notification.occurred_at), route=notification.route.value)
    if notification.starts_at > turn.now:
        details["starts_at"] = rfc3339(notification.starts_at)
    turn.record(
        StepType.NOTIFICATION_OPENED,
        notification,
        event_id=event.event_id if event else None,
        status=notification.urgency.word,
        policy_version=turn.policy.version,
        details=details,
    )


def _subject(turn: Turn, facts: Sequence[Fact]) -> dict[str, str]:
    """What news is about. Values stay out, since they can be personal; the sealed message holds them."""
    return {
        "flights": flight_names(turn.itinerary, [fact.segment_id for fact in facts]),
        "kinds": ",".join(dict.fromkeys([fact.kind for fact in facts])),
    }
