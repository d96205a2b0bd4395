"""Everything that can happen to an itinerary. Times are seconds since the epoch."""

from msgspec import Struct

from connectors.vocabulary import Answer, Channel, Receipt
from schemas.itinerary import ItineraryChanged


class Changed(Struct, frozen=True):
    event: ItineraryChanged


class Tick(Struct, frozen=True):
    """Time has passed, or the `World` has changed. Harmless when nothing is due."""


class Inherited(Struct, frozen=True):
    """A new owner holds the itinerary: a claim with no answer is an unknown outcome, and what was due is due again."""


class Claim(Struct, frozen=True):
    """The sender has a connection and a turn for a `SendDue`. The core answers with `Send` if it still should go."""

    notification_id: str
    channel: Channel
    provider: str


class Deferred(Struct, frozen=True):
    """Our own rate limit cannot give a `SendDue` its turn for `wait` seconds. It counts as a 429 of that length."""

    notification_id: str
    channel: Channel
    wait: float


class Withdrawn(Struct, frozen=True, tag=True, tag_field="input"):
    """A claimed request was never made, because the owner had to stop first. It uses no attempt."""

    notification_id: str
    channel: Channel
    request: int


class Answered(Struct, frozen=True, tag=True, tag_field="input"):
    """The result of a `Send`. A former owner's result can come after `Inherited` called it unknown."""

    notification_id: str
    channel: Channel
    request: int
    answer: Answer


class Polled(Struct, frozen=True):
    """The result of a `PollDue`: no receipt if the provider did not say."""

    notification_id: str
    channel: Channel
    receipt: Receipt | None


class Reported(Struct, frozen=True, tag=True, tag_field="input"):
    """A verified callback."""

    notification_id: str
    channel: Channel
    provider: str
    receipt: Receipt


class Acknowledged(Struct, frozen=True, tag=True, tag_field="input"):
    """The traveller pressed the button behind the message's link."""

    notification_id: str


class EmailOrdered(Struct, frozen=True, tag=True, tag_field="input"):
    """An operator asked for the email now."""

    notification_id: str
    actor: str


class ReachedByPhone(Struct, frozen=True, tag=True, tag_field="input"):
    notification_id: str
    actor: str


class Erased(Struct, frozen=True, tag=True, tag_field="input"):
    """Forget a contact's personal data, and end whatever was still to be sent to them."""

    contact_id: str
    actor: str
    reason: str
    """`request` or `retention`."""


class Noted(Struct, frozen=True, tag=True, tag_field="input"):
    """Something to put on record that decides nothing, such as an operator revealing a message."""

    type: str
    actor: str | None = None
    contact_id: str | None = None
    notification_id: str | None = None
    reason: str | None = None
    details: dict[str, str] = {}


Observation = Withdrawn | Answered | Reported | Acknowledged | EmailOrdered | ReachedByPhone | Erased | Noted
"""The inputs that can reach an owner through the observations topic."""

Input = Changed | Tick | Inherited | Claim | Deferred | Polled | Observation
