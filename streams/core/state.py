"""What is stored about an itinerary. Times are seconds since the epoch, and nothing relies on a dict's order."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from connectors.vocabulary import Channel, Delivery, Message
from streams.core.machines import ACCEPTANCE, FAILURES, SENDING, Acceptance, Acknowledgement, Trigger
from streams.core.notice import Flight
from streams.core.policy import DAY


class Urgency(IntEnum):
    LOW = 0
    IMPORTANT = 1
    URGENT = 2

    @property
    def word(self) -> str:
        return ("low", "important", "urgent")[self]


class Route(StrEnum):
    SMS_FIRST = "sms_first"
    EMAIL_FIRST = "email_first"
    """For a country that is set so: the mirror image of `SMS_FIRST`."""
    OVERNIGHT = "overnight"
    """Email now and a text when quiet hours end. Neither is a fallback."""
    EMAIL = "email"
    """With no deadline: a text goes only if the email cannot."""
    MARKETING = "marketing"
    NONE = "none"


class Contact(Struct, omit_defaults=True):
    phone: str | None = None
    """In E.164, if it is a possible number."""
    phone_kind: str | None = None
    """Its class, or `invalid` if what was given is not a number."""
    country: str | None = None
    email: str | None = None
    locale: str | None = None
    time_zone: str | None = None
    sms_consent: str | None = None
    marketing_consent: str | None = None
    position: int = 0
    """Contacts are told in the event's order."""

    def __repr__(self) -> str:
        return "Contact()"

    def address(self, channel: Channel) -> str | None:
        """Where they have agreed to be written to."""
        if channel is Channel.EMAIL:
            return self.email
        return self.phone if self.sms_consent else None

    def is_at(self, leg: "Leg") -> bool:
        address = self.address(leg.channel)
        return address == leg.to or (address or "").lower() == (leg.to or "").lower()


class Segment(Struct, array_like=True):
    version: int
    flight: Flight


class Fact(Struct, kw_only=True, omit_defaults=True):
    """One attribute of one segment."""

    kind: str
    segment_id: str
    value: str
    version: int
    occurred_at: float
    received_at: float
    previous: str | None = None
    baseline: str | None = None
    """What contacts believed before any message. None is unknown, and differs from every value."""
    baseline_version: int
    useful_until: float | None = None
    urgency: Urgency = Urgency.LOW
    """The least that the event asked for."""
    marketing: bool = False
    offer_url: str | None = None
    """A marketing event's link, which never replaces the itinerary's."""


class Item(Struct, omit_defaults=True):
    """A fact's value as one notification tells it."""

    fact: str
    kind: str
    segment_id: str
    value: str
    previous: str | None = None
    urgency: Urgency = Urgency.LOW
    major: bool = False
    reminder: bool = False
    """It was not owed: it repeats what a superseded message says, since that one has lost its fallback."""
    outdated: bool = False


class Leg(Struct, omit_defaults=True):
    """One channel's part in a notification."""

    channel: Channel
    to: str | None
    started_at: float
    acceptance: Acceptance = Acceptance.WAITING
    delivery: Delivery | None = None
    trouble: str | None = None
    """Why the other channel should take over now, such as `provider_error`."""
    ended_by: str | None = None
    sharers: list[str] = []
    """Other notifications that this text also serves."""

    closes_at: float = 0
    """The end of the send window, usefulness aside."""
    expires_at: float = 0
    due_at: float = 0
    held_until: float | None = None
    """While the channel is paused or has no provider to turn to: when to look again, at the latest."""
    throttled_until: float | None = None
    provider: str | None = None
    requested_from: str | None = None
    """The provider of the latest request. `provider` is the one that the next is queued for."""
    passed_over: list[str] = []
    """Providers that provably did not take it."""
    message: Message | None = None
    template: tuple[str, str, int | None] | None = None
    """The message's template version, locale and SMS segments."""
    requests: int = 0
    attempts: int = 0
    throttles: int = 0
    requested_at: float | None = None
    unanswered: list[int] = []
    """Requests in flight, or lost with a former owner."""
    doubted: bool = False
    """Some request's answer was an unknown outcome."""

    provider_message_id: str | None = None
    polls: int = 0
    polling: bool = False
    poll_at: float | None = None
    give_up_at: float = 0
    seen: list[str] = []
    """Observations that are already evidence."""

    def __repr__(self) -> str:
        return f"Leg({self.channel}, {self.acceptance}, {self.delivery})"

    def move(self, trigger: Trigger) -> bool:
        """Take a transition of the acceptance machine, if there is one."""
        after = ACCEPTANCE[self.acceptance].get(trigger)
        self.acceptance = after or self.acceptance
        return after is not None

    @property
    def sending(self) -> bool:
        return self.acceptance in SENDING

    @property
    def may_have_left(self) -> bool:
        """Accepted, in flight or unknown."""
        return self.delivery is not None or self.doubted or bool(self.unanswered)

    @property
    def may_have_arrived(self) -> bool:
        return self.may_have_left and self.delivery not in FAILURES


class Notification(Struct, kw_only=True, omit_defaults=True):
    """Some news for one contact."""

    id: str
    version: int
    number: int
    """Its place among the itinerary's notifications, in the order they were opened."""
    contact_id: str
    country: str | None = None
    items: list[Item] = []
    urgency: Urgency = Urgency.LOW
    route: Route
    occurred_at: float
    starts_at: float
    useful_until: float = 0
    deadline: float | None = None
    offer_url: str | None = None

    waiting: bool = False
    """It has not started. The attention limit can put `starts_at` ahead."""
    text_at: float | None = None
    """Its text waits for quiet hours to end."""
    sms: Leg | None = None
    shares: str | None = None
    """The notification whose `sms` serves this one too."""
    email: Leg | None = None
    fallback_reason: str | None = None
    acknowledgement: Acknowledgement = Acknowledgement.NONE
    superseded: bool = False
    cut_short: bool = False
    """It was superseded while its text waited for the morning."""
    dropped: str | None = None
    """Why it no longer speaks for its news: `contact_changed`, `contact_removed`, `useful_again` or `erased`."""
    shadow: bool = False

    state: str = ""
    outcome: str | None = None
    reached_at: float | None = None
    needs_call: bool = False
    wake_at: float | None = None
    closed: bool = False
    active_at: float = 0

    @property
    def halted_by(self) -> str | None:
        """Why nothing more may be sent for it."""
        if self.acknowledgement is not Acknowledgement.NONE:
            return "acknowledged"
        return "superseded" if self.superseded else self.dropped


class Itinerary(Struct, omit_defaults=True):
    itinerary_id: str
    version: int = 0
    booking_reference: str | None = None
    action_url: str | None = None
    segments: dict[str, Segment] = {}
    contacts: dict[str, Contact] = {}
    facts: dict[str, Fact] = {}
    personal_facts: dict[str, dict[str, Fact]] = {}
    """By contact."""
    erased: dict[str, float] = {}
    """When each erased contact was erased."""
    needed_until: float = 0
    """The end of the trip, or the last change to this row if that is later."""
    keep_for: float = 30 * DAY
    notifications: dict[str, Notification] = {}

    def __repr__(self) -> str:
        return f"Itinerary({self.itinerary_id}, {self.version})"

    def flight(self, segment_id: str) -> Flight | None:
        segment = self.segments.get(segment_id)
        return segment.flight if segment else None

    def holder(self, notification: Notification, channel: Channel) -> Notification:
        """The notification itself, or the one whose text it shares."""
        return (
            self.notifications[notification.shares] if notification.shares and channel is Channel.SMS else notification
        )

    def leg(self, notification: Notification, channel: Channel) -> Leg | None:
        return notification.email if channel is Channel.EMAIL else self.holder(notification, channel).sms

    def legs(self, notification: Notification) -> list[Leg]:
        return [leg for leg in (self.leg(notification, Channel.SMS), notification.email) if leg is not None]

    def reached(self, notification: Notification) -> bool:
        return notification.acknowledgement is not Acknowledgement.NONE or any(
            leg.delivery is Delivery.DELIVERED for leg in self.legs(notification)
        )

    def may_have_left(self, notification: Notification) -> bool:
        return any(leg.may_have_left for leg in self.legs(notification))

    def may_have_arrived(self, notification: Notification) -> bool:
        return notification.acknowledgement is not Acknowledgement.NONE or any(
            leg.may_have_arrived for leg in self.legs(notification)
        )
