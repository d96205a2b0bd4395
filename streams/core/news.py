"""The principle: a contact is owed every useful fact whose current value differs from what they may believe."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from schemas.evidence import StepType
from schemas.itinerary import ItineraryChanged
from streams.core.belief import Belief, beliefs
from streams.core.effects import Step
from streams.core.eligibility import marketing_obstacle
from streams.core.facts import Fresh, apply_changes, facts_for, is_silenced
from streams.core.opening import open_notification, open_withheld
from streams.core.policy import Rules
from streams.core.snapshot import flight_names, take_contacts, take_segments
from streams.core.state import Fact, Item, Notification, Route, Urgency
from streams.core.supersession import drop, review
from streams.core.turn import Turn
from streams.core.urgency import is_major, urgency_of, useful_until
from streams.core.zones import rfc3339

_KIND_ORDER = {
    kind: place
    for place, kind in enumerate(
        (
            "cancelled",
            "rebooked",
            "reinstated",
            "diverted",
            "departure_time",
            "terminal",
            "gate",
            "arrival_time",
            "seat",
        )
    )
}


def receive(turn: Turn, event: ItineraryChanged) -> None:
    itinerary = turn.itinerary
    turn.touch_itinerary()
    take_segments(itinerary, event)
    turn.decision.steps.append(
        Step(
            type=StepType.CHANGE_RECEIVED,
            event_id=event.event_id,
            itinerary_version=event.itinerary_version,
            policy_version=turn.policy.version,
            details={
                "occurred_at": rfc3339(event.occurred_at.timestamp()),
                "flights": flight_names(itinerary, [change.segment_id for change in event.changes]),
                "kinds": ",".join(dict.fromkeys([change.kind for change in event.changes])),
            },
        )
    )
    take_contacts(turn, event)
    fresh = apply_changes(turn, event)
    for contact_id, history in turn.history.items():
        for notification in history:
            if contact_id not in itinerary.contacts and notification.items and not notification.dropped:
                drop(turn, notification, "contact_removed")
            elif not notification.closed:
                turn.stir(notification)
    for contact_id in sorted(itinerary.contacts, key=lambda each: (itinerary.contacts[each].position, each)):
        tell(turn, contact_id, event, fresh)


def tell(turn: Turn, contact_id: str, event: ItineraryChanged | None = None, fresh: Fresh | None = None) -> None:
    """Put what a contact is owed, and is not already on its way, into one notification. Marketing gets its own."""
    itinerary = turn.itinerary
    contact = itinerary.contacts[contact_id]
    facts = facts_for(itinerary, contact_id)
    rules = turn.rules(contact.country)
    history = turn.history[contact_id]
    replaced = [each for each in history if review(turn, each, contact, facts, rules) and not itinerary.reached(each)]
    believed = beliefs(itinerary, history, facts)

    news: list[Item] = []
    offers: list[Item] = []
    withheld: dict[str, list[Fact]] = {}
    for key in sorted(facts):
        fact, belief = facts[key], believed[key]
        reason = _why_not_owed(turn, fact, facts, belief, rules)
        if reason is None and fact.marketing:
            reason = marketing_obstacle(turn, contact)
        if reason is None:
            (offers if fact.marketing else news).append(_item(turn, key, fact, belief, rules))
        elif event and fresh and fact.version == event.itinerary_version and fresh & {(None, key), (contact_id, key)}:
            withheld.setdefault(reason, []).append(fact)

    if news:
        segments = {item.segment_id for item in news}
        replaced = [
            each
            for each in replaced
            if each.route is not Route.MARKETING and any(item.segment_id in segments for item in each.items)
        ]
        news += _reminders(turn, replaced, news, facts, believed, rules)
        news.sort(key=lambda item: (item.reminder, -item.urgency, _KIND_ORDER.get(item.kind, len(_KIND_ORDER))))
        open_notification(turn, contact_id, news, facts, event, replaced)
    if offers:
        open_notification(turn, contact_id, offers, facts, event, ())
    if withheld and event:
        open_withheld(turn, contact_id, withheld, event, alone=not news and not offers)


def _why_not_owed(turn: Turn, fact: Fact, facts: Mapping[str, Fact], belief: Belief, rules: Rules) -> str | None:
    if is_silenced(fact, facts):
        return "silenced"
    if turn.now >= useful_until(turn.itinerary, fact, rules):
        return "not_useful"
    if not belief.is_sound(fact):
        return None
    # A late event can show that a delay which was told as a small one is major.
    understated = belief.told_by is not None and belief.told_by.urgency is Urgency.LOW
    return None if understated and is_major(fact, belief, rules) else "already_known"


def _item(turn: Turn, key: str, fact: Fact, belief: Belief, rules: Rules) -> Item:
    previous = belief.likely if belief.likely != fact.value else belief.last_major
    return Item(
        key,
        fact.kind,
        fact.segment_id,
        fact.value,
        previous if previous != fact.value else None,
        urgency_of(turn.itinerary, fact, belief, rules, turn.now),
        is_major(fact, belief, rules),
    )


def _reminders(
    turn: Turn,
    replaced: Sequence[Notification],
    news: Sequence[Item],
    facts: Mapping[str, Fact],
    believed: Mapping[str, Belief],
    rules: Rules,
) -> list[Item]:
    """What superseded messages also said, with no proof that it arrived. If their carrier is silent, this is all."""
    told = {item.fact for item in news}
    return list(
        {
            item.fact: replace(item, reminder=True)
            for notification in replaced
            for item in notification.items
            if item.fact not in told
            and not item.outdated
            and (source := believed[item.fact].told_by) is not None
            and source.superseded
            and not turn.itinerary.reached(source)
            and turn.now < useful_until(turn.itinerary, facts[item.fact], rules)
        }.values()
    )
