"""The core's `World`, as a running worker sees it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from connectors.vocabulary import Capabilities, Channel
from streams import metrics
from streams.core.notice import Notice, Rendered
from streams.core.world import Provider
from streams.evidence.keyring import Keyring
from streams.messages.renderer import Renderer
from streams.references import References
from streams.settings import Settings
from streams.switches import Kind, Switches


class Surroundings:
    def __init__(self, settings: Settings, keyring: Keyring, capabilities: Mapping[str, Capabilities]) -> None:
        self.policy = settings.policy
        self.shadow = settings.shadow
        self.switches = Switches()
        self._keyring = keyring
        self.phone_lookup = lru_cache(8192)(partial(keyring.lookup, "phone"))
        self._renderer = Renderer(settings.messages)
        self._capabilities = dict(sorted(capabilities.items(), key=lambda item: settings.providers[item[0]].priority))
        self._providers: dict[Channel, list[Provider]] = {}
        self.set_aside(set())
        references = References(settings, keyring)
        self.reference = references.reference
        self.callback_url = references.callback_url
        self.acknowledge_url = references.acknowledge_url
        self.unsubscribe_url = references.unsubscribe_url

    def set_aside(self, failing: set[str]) -> None:
        """A provider is passed over only while its traffic has somewhere else to go."""
        working = {offer.channel for name, offer in self._capabilities.items() if name not in failing}
        self._providers = {
            channel: [
                Provider(name, offer, available=name not in failing or not working & {channel, Channel.EMAIL})
                for name, offer in self._capabilities.items()
                if offer.channel is channel
            ]
            for channel in Channel
        }

    def is_available(self, name: str) -> bool:
        return any(each.available for each in self._providers[self._capabilities[name].channel] if each.name == name)

    def providers(self, channel: Channel) -> Sequence[Provider]:
        return self._providers[channel]

    def paused(self, channel: Channel) -> bool:
        return self.switches.is_on(Kind.PAUSE, channel)

    def opted_out(self, phone: str) -> bool:
        return self.switches.is_on(Kind.OPT_OUT, self.phone_lookup(phone))

    def unsubscribed(self, email: str) -> bool:
        return self.switches.is_on(Kind.UNSUBSCRIBE, self._keyring.lookup("email", email))

    def render(self, notice: Notice, channel: Channel) -> Rendered:
        rendered = self._renderer.render(notice, channel)
        if rendered.fault:
            metrics.TEMPLATE_FAULTS.inc()
        return rendered
