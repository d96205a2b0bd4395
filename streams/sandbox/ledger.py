"""The simulated provider's own record of what it was asked to send."""

from typing import Literal

from msgspec import Struct

from streams.sandbox.script import Behaviour

Status = Literal["pending", "delivered", "failed", "expired"]


class Submission(Struct, kw_only=True, omit_defaults=True):
    """The body of `POST /messages`."""

    channel: Literal["sms", "email"]
    to: str
    text: str
    subject: str | None = None
    html: str | None = None
    headers: dict[str, str] | None = None
    reference: str | None = None
    callback_url: str | None = None
    expires_at: str | float | None = None


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request to send, whether or not it was taken. It never changes. Times are seconds since the epoch."""

    at: float
    key: str
    """The `Idempotency-Key`."""
    digest: int
    """A checksum of the request's bytes."""
    message: Submission
    behaviour: Behaviour
    taken: bool = False
    """A message went on its way because of this request. A deduplicated repeat is not taken."""
    id: str | None = None
    delay: float = 0

    @property
    def history(self) -> list[tuple[float, Status]]:
        """Each state that the message has or will have, with its time."""
        match self.behaviour:
            case behaviour if behaviour is Behaviour.SILENT or not self.taken:
                return []
            case Behaviour.REJECT | Behaviour.OPT_OUT:
                return [(self.at + self.delay, "failed")]
            case Behaviour.EXPIRE:
                return [(self.at + self.delay, "expired")]
            case Behaviour.BOUNCE:
                return [(self.at + self.delay, "delivered"), (self.at + 2 * self.delay, "failed")]
            case _:
                return [(self.at + self.delay, "delivered")]

    def status(self, now: float) -> Status:
        return next((status for at, status in reversed(self.history) if at <= now), "pending")

    def report(self, status: Status) -> dict[str, str | None]:
        """The body of a poll's answer, or of a webhook."""
        opted_out = status == "failed" and self.behaviour is Behaviour.OPT_OUT
        return {"id": self.id, "status": status} | ({"code": "opted_out"} if opted_out else {})

    @property
    def delivered_at(self) -> float | None:
        """When it reaches, or will reach, the traveller for good."""
        return next((at for at, status in self.history[-1:] if status == "delivered"), None)


class Counts(Struct, kw_only=True):
    requests: int = 0
    taken: int = 0
    polls: int = 0
    webhooks: int = 0
    """Those that were answered with 2xx."""
    in_flight: int = 0
    """Requests to send that await their answer."""
    peak_in_flight: int = 0
