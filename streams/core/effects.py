"""What a decision asks of the outside world. Nothing here may happen before the decision is durable."""

from msgspec import Struct

from connectors.vocabulary import Channel, Message, Trace
from schemas.evidence import StepType


class SendDue(Struct, frozen=True):
    """Queue a send. The sender comes back with `Claim` or `Deferred`; a repeat or a stale one is harmless."""

    notification_id: str
    channel: Channel
    provider: str
    rank: int
    """0 for urgent, 1 for important, 2 for low."""
    deadline: float
    """The fallback deadline while one is ahead, else the end of the send window."""


class Send(Struct, frozen=True):
    """Make this one request, then come back with `Answered` or `Withdrawn`."""

    notification_id: str
    request: int
    """Counts this channel's requests from 1, throttled ones too."""
    provider: str
    message: Message
    timeout: float


class PollDue(Struct, frozen=True):
    """Ask for the delivery state, then come back with `Polled`."""

    notification_id: str
    channel: Channel
    provider: str
    provider_message_id: str
    timeout: float


class OptOutLearned(Struct, frozen=True):
    """A provider says that this number has opted out. Every partition must learn it."""

    phone: str


class Wording(Struct, frozen=True, kw_only=True):
    """A rendered message, in the clear. The evidence seals it."""

    to: str
    text: str
    subject: str | None = None
    html: str | None = None
    template_version: str
    locale: str
    consent_basis: str | None = None
    destination_class: str
    segments: int | None = None


class Step(Struct, frozen=True, kw_only=True):
    """One piece of evidence. Only `wording` and `trace.raw` may hold personal data."""

    type: StepType
    event_id: str | None = None
    itinerary_version: int | None = None
    notification_id: str | None = None
    contact_id: str | None = None
    channel: Channel | None = None
    attempt: int | None = None
    idempotency_key: str | None = None
    provider: str | None = None
    provider_message_id: str | None = None
    requested_at: float | None = None
    status: str | None = None
    next_poll_at: float | None = None
    reason: str | None = None
    policy_version: str | None = None
    actor: str | None = None
    details: dict[str, str] | None = None
    wording: Wording | None = None
    trace: Trace | None = None


class Standing(Struct, frozen=True, kw_only=True):
    """Where a notification stands. One is given whenever any of this changes."""

    notification_id: str
    itinerary_version: int
    contact_id: str
    urgency: str
    state: str
    outcome: str | None
    """None until a channel delivers or there is nothing more to try."""
    fallback_reason: str | None
    occurred_at: float
    reached_at: float | None
    needs_call: bool
    closed: bool


class Decision(Struct):
    """All that one input led to."""

    steps: list[Step] = []
    standings: list[Standing] = []
    actions: list[SendDue | Send | PollDue | OptOutLearned] = []
    touched: set[str] = set()
    """Notifications whose rows must be stored again."""
    itinerary_changed: bool = False
    """Whether anything but `Itinerary.notifications` must be stored again."""
