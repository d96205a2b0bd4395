"""The words every connector speaks. Times are seconds since the epoch."""

from enum import StrEnum

from msgspec import Struct


class Channel(StrEnum):
    SMS = "sms"
    EMAIL = "email"


class Capabilities(Struct, frozen=True, kw_only=True):
    channel: Channel
    idempotent: bool = False
    """A repeated request with the same key and bytes sends nothing more."""
    polling: bool = False
    webhooks: bool = False
    expiry: bool = False
    """The provider drops a message that it could not hand over by `Message.expires_at`."""


class Message(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request to a provider. It is fixed at the first attempt, so a repeat has the same bytes."""

    channel: Channel
    to: str
    text: str
    subject: str | None = None
    html: str | None = None
    headers: dict[str, str] = {}
    idempotency_key: str
    reference: str
    """Our own opaque token (letters, digits, `-` and `_`), which a callback brings back."""
    callback_url: str | None = None
    expires_at: float

    def __repr__(self) -> str:
        return f"Message({self.channel}, {self.idempotency_key})"


class Verdict(StrEnum):
    """What a provider's answer to a send proves."""

    ACCEPTED = "accepted"
    THROTTLED = "throttled"
    NEVER_LEFT = "never_left"
    UNKNOWN = "unknown"
    INVALID_DESTINATION = "invalid_destination"
    OPTED_OUT = "opted_out"
    REFUSED = "refused"


class Trace(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the provider said, in its own terms, for the evidence."""

    status_code: int | None = None
    error_code: str | None = None
    """A code, never free text: it is stored in the clear."""
    correlation_id: str | None = None
    raw: bytes | None = None
    """The body. It can hold personal data, so it is stored only sealed and never logged."""

    def __repr__(self) -> str:
        return f"Trace({self.status_code}, {self.error_code})"


class Answer(Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    provider_message_id: str | None = None
    retry_after: float | None = None
    """Seconds to wait, if a throttling provider said so."""
    account_fault: bool = False
    """A refusal that any other message would get too, such as one of our credentials."""
    trace: Trace = Trace()


class Delivery(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    EXPIRED = "expired"
    UNKNOWN = "unknown"
    """The provider will never know, or we stopped asking."""


class Receipt(Struct, frozen=True, omit_defaults=True):
    """A provider's word on delivery, from a poll or a callback."""

    delivery: Delivery
    provider_status: str | None = None
    provider_message_id: str | None = None
    reference: str | None = None
    opted_out: bool = False
    """It failed because the recipient has opted out with the provider."""
    trace: Trace = Trace()


class Reply(Struct, frozen=True):
    """A text from a traveller."""

    phone: str
    text: str
    sent_at: float | None = None

    def __repr__(self) -> str:
        return "Reply()"
