"""Which channels are paused, by the same topic and the same rule as the workers use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from connectors.vocabulary import Channel
from streams.switches import Kind, Switch, Switches
from streams.web.console.follower import Fetched


class Pauses:
    """A sink for the shared topic. It is kept in memory, and passes over opt-outs."""

    def __init__(self) -> None:
        self.delete()

    def paused(self) -> list[Channel]:
        return [channel for channel in Channel if self._switches.is_on(Kind.PAUSE, channel)]

    def open(self, source: str) -> dict[int, int]:
        return {}

    def apply(self, batch: Sequence[Fetched], offsets: Mapping[int, int]) -> None:
        for _, _, key, value in batch:
            if key and value and key.startswith(f"{Kind.PAUSE}/".encode()):
                with suppress(msgspec.DecodeError):
                    self._switches.apply(msgspec.json.decode(value, type=Switch))

    def tend(self, starts: Mapping[int, int], caught_up: bool) -> None:
        pass

    def delete(self) -> None:
        self._switches = Switches()

    def close(self) -> None:
        pass
