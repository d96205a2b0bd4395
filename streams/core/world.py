"""What the core may ask about things outside one itinerary. Every answer is immediate and changes nothing."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from connectors.vocabulary import Capabilities, Channel
from streams.core.notice import Notice, Rendered
from streams.core.policy import Policy


class Provider(Struct, frozen=True):
    name: str
    capabilities: Capabilities
    available: bool = True
    """False while it is set aside, for being down or refusing our credentials."""


class World(Protocol):
    @property
    def policy(self) -> Policy: ...

    @property
    def shadow(self) -> bool:
        """Decide and record, but send nothing."""

    def providers(self, channel: Channel) -> Sequence[Provider]:
        """In order of preference. There may be none."""

    def paused(self, channel: Channel) -> bool: ...

    def opted_out(self, phone: str) -> bool: ...

    def unsubscribed(self, email: str) -> bool: ...

    def render(self, notice: Notice, channel: Channel) -> Rendered:
        """Never raises: a template that fails yields a plain notice."""

    def reference(self, itinerary_id: str, notification_id: str) -> str: ...

    def callback_url(self, provider: str, reference: str) -> str | None: ...

    def acknowledge_url(self, itinerary_id: str, notification_id: str, locale: str | None) -> str | None:
        """None when there is no public ingress, as for the other two URLs."""

    def unsubscribe_url(self, email: str, locale: str | None) -> str | None: ...
