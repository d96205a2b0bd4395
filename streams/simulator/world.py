"""The core's `World`, held in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from connectors.vocabulary import Channel
from streams.core.consent import Choice, latest
from streams.core.notice import Notice, Rendered
from streams.core.policy import Policy
from streams.core.world import Provider
from streams.messages.renderer import Renderer

_TOKEN = "x" * 38
"""As long as a real one, so that texts have their real number of segments."""


@dataclass
class SimulatedWorld:
    policy: Policy
    renderer: Renderer
    accounts: dict[Channel, list[Provider]]
    public_url: str | None = "https://example.com"
    shadow: bool = False
    pauses: set[Channel] = field(default_factory=set)
    choices: dict[str, Choice] = field(default_factory=dict)
    """By phone for STOP and START, and by address for unsubscribes."""

    def choose(self, subject: str, choice: Choice) -> None:
        self.choices[subject] = latest(self.choices.get(subject), choice)

    def providers(self, channel: Channel) -> Sequence[Provider]:
        return self.accounts[channel]

    def paused(self, channel: Channel) -> bool:
        return channel in self.pauses

    def opted_out(self, phone: str) -> bool:
        return phone in self.choices and self.choices[phone].stop

    def unsubscribed(self, email: str) -> bool:
        return self.opted_out(email)

    def render(self, notice: Notice, channel: Channel) -> Rendered:
        return self.renderer.render(notice, channel)

    def reference(self, itinerary_id: str, notification_id: str) -> str:
        return notification_id

    def callback_url(self, provider: str, reference: str) -> str | None:
        return self.public_url and f"{self.public_url}/callbacks/{provider}"

    def acknowledge_url(self, itinerary_id: str, notification_id: str, locale: str | None) -> str | None:
        return self.public_url and f"{self.public_url}/a/{_TOKEN}"

    def unsubscribe_url(self, email: str, locale: str | None) -> str | None:
        return self.public_url and f"{self.public_url}/u/{_TOKEN}"
