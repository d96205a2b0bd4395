"""Facts: a change sets one only if its version is higher, whatever order changes come in."""

from collections.abc import Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from schemas.evidence import StepType
from schemas.itinerary import Change, ItineraryChanged
from schemas.kinds import TIME_KINDS
from streams.core.effects import Step
from streams.core.snapshot import is_forgotten
from streams.core.state import Fact, Itinerary, Urgency
from streams.core.turn import Turn

STATUSES = frozenset({"cancelled", "reinstated", "rebooked"})
OPERATING = "operating"
REBOOKED = "rebooked:"

Fresh = set[tuple[str | None, str]]
"""The facts that an event set: whose they are, or None if everyone's, and their keys."""


def apply_changes(turn: Turn, event: ItineraryChanged) -> Fresh:
    itinerary = turn.itinerary
    fresh: Fresh = set()
    for change in event.changes:
        fact = _fact(change, event, turn.now)
        key = _key(fact)
        ignored = set()
        for contact_id in change.contact_ids or [None]:
            if contact_id is None:
                reason = _set(itinerary.facts, key, fact)
            elif is_forgotten(itinerary, contact_id, event):
                reason = "erased"
            else:
                reason = _set(itinerary.personal_facts.setdefault(contact_id, {}), key, replace(fact))
                if reason is None and key in itinerary.facts and itinerary.facts[key].version > fact.version:
                    reason = "stale"
            if reason:
                ignored.add(reason)
            else:
                fresh.add((contact_id, key))
        turn.decision.steps += [
            Step(
                type=StepType.CHANGE_IGNORED,
                event_id=event.event_id,
                itinerary_version=event.itinerary_version,
                reason=reason,
                details={"kinds": change.kind, "segment_id": change.segment_id},
            )
            for reason in sorted(ignored)
        ]
    return fresh


def _fact(change: Change, event: ItineraryChanged, now: float) -> Fact:
    marketing = event.category == "marketing"
    value, previous = change.current or "", change.previous
    if change.kind in STATUSES and not marketing:
        value = {"cancelled": "cancelled", "reinstated": OPERATING, "rebooked": REBOOKED + value}[change.kind]
        previous = OPERATING
    elif change.kind in TIME_KINDS:
        value, previous = _in_utc(value), previous and _in_utc(previous)
    return Fact(
        kind=change.kind,
        segment_id=change.segment_id,
        value=value,
        version=event.itinerary_version,
        occurred_at=event.occurred_at.timestamp(),
        received_at=now,
        previous=previous,
        baseline=previous,
        baseline_version=event.itinerary_version,
        useful_until=event.useful_until.timestamp() if event.useful_until else None,
        urgency=Urgency[event.urgency.upper()] if event.urgency and not marketing else Urgency.LOW,
        marketing=marketing,
        offer_url=event.action_url if marketing else None,
    )


def _in_utc(time: str) -> str:
    """One instant is one value, whatever offset it was written with."""
    return time and datetime.fromisoformat(time).astimezone(UTC).isoformat()


def _key(fact: Fact) -> str:
    # A kind holds no slash, so no two facts share a key.
    if fact.marketing:
        return f"marketing:{fact.kind}/{fact.segment_id}"
    return f"{'' if fact.kind in STATUSES else fact.kind}/{fact.segment_id}"


def _set(facts: dict[str, Fact], key: str, fact: Fact) -> str | None:
    """Gives the reason if the value was not taken. Even a stale change can move the baseline."""
    known = facts.get(key)
    if known is None:
        facts[key] = fact
    elif fact.version == known.version:
        return "duplicate" if fact.value == known.value else "conflict"
    elif fact.version < known.version:
        facts[key] = _with_lower_baseline(known, fact)
        return "stale"
    else:
        fact.previous = fact.previous or known.value
        facts[key] = _with_lower_baseline(fact, known)
    return None


def _with_lower_baseline(fact: Fact, other: Fact) -> Fact:
    if other.baseline_version >= fact.baseline_version:
        return fact
    return replace(fact, baseline=other.baseline, baseline_version=other.baseline_version)


def facts_for(itinerary: Itinerary, contact_id: str) -> Mapping[str, Fact]:
    """Where a contact has their own version of everyone's fact, the higher wins, and their own wins a tie."""
    personal = itinerary.personal_facts.get(contact_id)
    if not personal:
        return itinerary.facts
    facts = dict(itinerary.facts)
    for key, own in personal.items():
        shared = facts.get(key, own)
        newer, older = (own, shared) if own.version >= shared.version else (shared, own)
        facts[key] = _with_lower_baseline(newer, older)
    return facts


def is_silenced(fact: Fact, facts: Mapping[str, Fact]) -> bool:
    """While a segment is cancelled or rebooked, its other facts are not news."""
    if fact.marketing or fact.kind in STATUSES:
        return False
    status = facts.get(f"/{fact.segment_id}")
    return status is not None and status.value != OPERATING


def instant(value: str | None) -> float | None:
    """The value of a time kind."""
    return datetime.fromisoformat(value).timestamp() if value else None
