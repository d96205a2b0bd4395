"""The work on one input: what it may read, and the decision that it builds."""

from collections import defaultdict
from functools import cached_property
from operator import attrgetter
from typing import Any
from zlib import crc32

from connectors.vocabulary import Capabilities, Channel
from schemas.evidence import StepType
from streams.core.effects import Decision, Step
from streams.core.policy import Rules
from streams.core.state import Itinerary, Leg, Notification
from streams.core.world import World


class Turn:
    """Whoever changes a notification calls `touch`; whoever changes what one depends on calls `stir`."""

    def __init__(self, itinerary: Itinerary, now: float, world: World) -> None:
        self.itinerary = itinerary
        self.now = now
        self.world = world
        self.policy = world.policy
        self.decision = Decision()
        self.stirred: dict[str, Notification] = {}
        self.ticking = False
        self.fell_back: set[str] = set()

    def touch(self, notification: Notification) -> None:
        notification.active_at = self.now
        self.decision.touched.add(notification.id)

    def touch_itinerary(self) -> None:
        self.itinerary.needed_until = max(self.itinerary.needed_until, self.now)
        self.itinerary.keep_for = self.policy.keep_for
        self.decision.itinerary_changed = True

    def touch_leg(self, holder: Notification, leg: Leg) -> None:
        self.touch(holder)
        for sharer in leg.sharers:
            self.stir(self.itinerary.notifications[sharer])

    def stir(self, notification: Notification) -> None:
        """Have it looked at before the turn ends."""
        self.stirred[notification.id] = notification

    def served_by(self, holder: Notification, leg: Leg) -> list[Notification]:
        return [holder, *(self.itinerary.notifications[sharer] for sharer in leg.sharers)] if leg.sharers else [holder]

    def record(self, type: StepType, notification: Notification, **fields: Any) -> None:
        self.decision.steps.append(
            Step(
                type=type,
                notification_id=notification.id,
                itinerary_version=notification.version,
                contact_id=notification.contact_id,
                **fields,
            )
        )

    def record_leg(self, type: StepType, notification: Notification, leg: Leg, **fields: Any) -> None:
        if notification.dropped == "erased":
            fields.pop("trace", None)
        if notification.shares and leg.channel is Channel.SMS:
            fields["details"] = {**(fields.get("details") or {}), "shares_text_of": notification.shares}
        if leg.requests:
            fields["idempotency_key"] = idempotency_key(notification, leg.channel)
            fields.setdefault("provider", leg.provider)
            fields.setdefault("provider_message_id", leg.provider_message_id)
            fields.update(attempt=leg.attempts, requested_at=leg.requested_at)
        self.record(type, notification, channel=leg.channel, **fields)

    def record_all(self, type: StepType, holder: Notification, leg: Leg, **fields: Any) -> None:
        """Each contact who shares a text gets its evidence."""
        for notification in self.served_by(holder, leg):
            self.record_leg(type, notification, leg, **fields)

    def rules(self, country: str | None, channel: Channel = Channel.SMS, provider: str | None = None) -> Rules:
        """Until a provider is chosen, the channel's preferred one stands for it."""
        if provider is None and self.policy.providers:
            provider = next((each.name for each in self.world.providers(channel)), None)
        return self.policy.rules(country, provider)

    def capabilities(self, leg: Leg) -> Capabilities:
        """A provider that has left the settings can do nothing."""
        for provider in self.world.providers(leg.channel):
            if provider.name == leg.provider:
                return provider.capabilities
        return Capabilities(channel=leg.channel)

    @cached_property
    def history(self) -> defaultdict[str, list[Notification]]:
        """Each contact's notifications, oldest first."""
        history = defaultdict(list)
        for notification in sorted(self.itinerary.notifications.values(), key=attrgetter("number")):
            history[notification.contact_id].append(notification)
        return history

    @cached_property
    def texts(self) -> defaultdict[object, list[tuple[Notification, Leg]]]:
        """Texts by their `gist`, with the notifications that hold them."""
        texts = defaultdict(list)
        for notification in self.itinerary.notifications.values():
            if notification.sms is not None:
                texts[gist(notification, notification.sms)].append((notification, notification.sms))
        return texts

    @cached_property
    def texted_at(self) -> dict[str | None, list[float]]:
        """When each phone's texts may have left, in order."""
        times = defaultdict(list)
        for notification in self.itinerary.notifications.values():
            if notification.sms is not None and notification.sms.may_have_left:
                times[notification.sms.to].append(notification.sms.requested_at or 0)
        return {phone: sorted(each) for phone, each in times.items()}


def gist(notification: Notification, text: Leg) -> object:
    """Equal for texts that bring one phone the same news."""
    return text.to, notification.urgency, frozenset([(item.fact, item.value) for item in notification.items])


def idempotency_key(notification: Notification, channel: Channel) -> str:
    return f"{notification.shares or notification.id}-sms" if channel is Channel.SMS else f"{notification.id}-email"


def jittered(wait: float, rules: Rules, notification: Notification, occasion: str) -> float:
    """Spreads a burst's retries. The same wait always gets the same jitter, so that decisions can be replayed."""
    return wait * (1 + rules.jitter * crc32(f"{occasion}{notification.id}".encode()) / 2**32)
