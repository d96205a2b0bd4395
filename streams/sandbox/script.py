"""What the simulated provider is told to do."""

from enum import StrEnum
from hashlib import blake2b
from typing import Annotated, Literal

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0, le=86400)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Behaviour(StrEnum):
    """How one request to send is met. For a request that never arrives, stop the provider."""

    DELIVER = "deliver"
    """202, then delivered."""
    REJECT = "reject"
    """202, then failed."""
    EXPIRE = "expire"
    """202, then expired."""
    OPT_OUT = "opt_out"
    """202, then failed with the code `opted_out`."""
    BOUNCE = "bounce"
    """202, then delivered, and after as long again, failed."""
    SILENT = "silent"
    """202, and pending for good."""
    THROTTLE = "throttle"
    """429, with the script's `retry_after`."""
    INVALID = "invalid"
    """400."""
    REFUSE = "refuse"
    """401."""
    ERROR = "error"
    """503, and the message is dropped."""
    ERROR_AFTER_TAKING = "error_after_taking"
    """500, but the message is delivered."""
    NO_ID = "no_id"
    """202 with no id, and the message is delivered."""
    HANG = "hang"
    """No answer ever, but the message is delivered."""
    RESET = "reset"
    """The connection is reset, but the message is delivered."""


class Script(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    latency: Seconds = 0
    """Until the answer to a send. The message is taken on arrival."""
    delivery_delay: Seconds = 0
    """From taking a message to its final state. If shorter than `latency`, the webhook beats the answer."""
    destinations: dict[str, Annotated[list[Behaviour], Meta(min_length=1)]] = {}
    """For a phone or an address, one behaviour per request; the last one repeats. It outranks `rates`."""
    rates: dict[Literal["sms", "email"], dict[Behaviour, Share]] = {}
    """The share of each channel's requests that meets each behaviour. The rest are delivered."""
    seed: int = 0
    retry_after: str | None = None
    """The `Retry-After` header of a 429, as it is to be written."""
    deduplicate: bool = False
    """Take a repeated `Idempotency-Key` only once, and answer 422 if its bytes differ."""
    token: str | None = None
    """The bearer token to demand."""
    webhook_secret: str | None = None
    """If set, final states are posted to each message's `callback_url`, signed per Standard Webhooks."""

    def __post_init__(self) -> None:
        if any(sum(shares.values()) > 1.000001 for shares in self.rates.values()):
            raise ValueError("a channel's rates add up to more than 1")

    def draw(self, channel: Literal["sms", "email"], key: str, earlier_tries: int) -> Behaviour:
        """Choose by `rates`. The seed and the request decide, so the order of arrival changes nothing."""
        if shares := self.rates.get(channel):
            luck = int.from_bytes(blake2b(f"{self.seed} {key} {earlier_tries}".encode(), digest_size=6).digest())
            left = luck / 2**48
            for behaviour, share in shares.items():
                if (left := left - share) < 0:
                    return behaviour
        return Behaviour.DELIVER
