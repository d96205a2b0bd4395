"""What an itinerary's owner must know about it between decisions."""

from msgspec import Struct

from connectors.vocabulary import Channel, Delivery
from streams.core.machines import Acceptance
from streams.core.state import Itinerary


class Agenda(Struct, frozen=True):
    open: bool
    """Some notification is not closed."""
    wake_at: float | None
    """When to send `Tick`. It is later than the last one, but after any other input it may already be past."""
    outstanding: bool
    """A send is queued or claimed, or a poll is out, so a new owner must send `Inherited`."""
    unsent_since: float | None
    """When the oldest channel started that is still queued, in flight or waiting to retry."""
    pending_since: float | None
    """When the oldest message was sent that has no delivery state yet, and whose traveller is not reached."""
    waiting_phones: tuple[str, ...]
    """A STOP from one of these calls for a `Tick`."""
    keep_until: float


def agenda(itinerary: Itinerary) -> Agenda:
    is_open = outstanding = False
    active_at = itinerary.needed_until
    timers, unsent, pending, phones = [], [], [], set()
    for notification in itinerary.notifications.values():
        if notification.active_at > active_at:
            active_at = notification.active_at
        if notification.closed:
            continue
        is_open = True
        if notification.wake_at is not None:
            timers.append(notification.wake_at)
        if notification.waiting:
            phones.add(itinerary.contacts[notification.contact_id].phone)
        for leg in notification.sms, notification.email:
            if leg is None:
                continue
            if leg.delivery is Delivery.PENDING:
                outstanding |= leg.polling
                if notification.reached_at is None:
                    pending.append(leg.requested_at or leg.started_at)
            elif leg.sending:
                outstanding |= leg.acceptance is not Acceptance.WAITING
                unsent.append(leg.started_at)
                if leg.channel is Channel.SMS:
                    phones.add(leg.to)
    return Agenda(
        open=is_open,
        wake_at=min(timers) if timers else None,
        outstanding=outstanding,
        unsent_since=min(unsent) if unsent else None,
        pending_since=min(pending) if pending else None,
        waiting_phones=tuple(sorted(filter(None, phones))) if phones else (),
        keep_until=active_at + itinerary.keep_for,
    )
