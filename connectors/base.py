"""What a connector must offer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from connectors.vocabulary import Answer, Capabilities, Message, Receipt, Reply


class ProviderSettings(BaseModel):
    """Settings that every provider account has. A connector's own settings extend them."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        str_strip_whitespace=True,
        defer_build=True,
    )

    type: str
    """The connector, as `gatecall providers` lists it."""
    priority: int = 1
    """Among a channel's providers, the lowest is tried first."""
    rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Requests a second for the whole account, shared among workers. No limit if unset."""
    max_in_flight: int = Field(default=200, gt=0)
    """Open requests per worker. A crash can leave at most this many sends with an unknown outcome."""


@dataclass(frozen=True)
class Callback:
    """A provider's request to the ingress."""

    url: str
    """The public URL that the provider called, with its query."""
    headers: Mapping[str, str]
    """Names are matched whatever their case."""
    body: bytes = field(repr=False)


class BadCallback(Exception):
    """The callback is unsigned, forged, stale or unreadable. The message quotes nothing from it."""


class CannotVerifyNow(BadCallback):
    """Something needed to check the callback is out of reach. The provider should send it again."""


S = TypeVar("S", bound=ProviderSettings)


class Connector(ABC, Generic[S]):
    """One provider account. Making one opens no connection."""

    Settings: ClassVar[type[ProviderSettings]]
    offers: ClassVar[tuple[Capabilities, ...]]
    """For each channel it can serve, what it does by default once its callbacks are set up."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @property
    def capabilities(self) -> Capabilities:
        """What this account does, given its settings."""
        return self.offers[0]

    @abstractmethod
    async def send(self, message: Message, timeout: float) -> Answer:
        """Make one request, never two, within `timeout` seconds. Never raises.

        A failure is `UNKNOWN` unless proved otherwise.
        """

    async def poll(self, provider_message_id: str, timeout: float) -> Receipt | None:
        """Ask what became of a message. None means that the provider did not say. Never raises."""
        return None

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        """Verify a callback and translate it, or raise `BadCallback`."""
        raise BadCallback("this provider sends no callbacks")

    async def check(self, timeout: float) -> str | None:
        """Try the account without sending a message. Gives a sentence on what to mend, or None. Never raises."""
        return None

    async def aclose(self) -> None:
        """Close any connections."""
