"""What every partition shares: opt-outs, unsubscribes and pauses. They travel on the shared topic."""

from enum import StrEnum

import msgspec
from msgspec import Struct

from streams.core.consent import Choice, latest
from streams.runtime.outbox import Record
from streams.topics import Topics


class Kind(StrEnum):
    OPT_OUT = "opt_out"
    UNSUBSCRIBE = "unsubscribe"
    PAUSE = "pause"


class Switch(Struct, frozen=True):
    kind: Kind
    subject: str
    """The lookup hash of a phone or an address, or a channel's name."""
    on: bool
    at: float

    def record(self, topics: Topics) -> Record:
        # The time is in the key, so that compaction cannot let a late, older choice replace a newer one.
        key = f"{self.kind}/{self.subject}/{self.at}/{self.on}"
        return Record(topics.shared, 0, key.encode(), msgspec.json.encode(self))


class Switches:
    """The latest position of each switch."""

    def __init__(self) -> None:
        self._choices: dict[Kind, dict[str, Choice]] = {kind: {} for kind in Kind}

    def apply(self, switch: Switch) -> None:
        choices = self._choices[switch.kind]
        choices[switch.subject] = latest(choices.get(switch.subject), Choice(switch.on, switch.at))

    def is_on(self, kind: Kind, subject: str) -> bool:
        choice = self._choices[kind].get(subject)
        return choice is not None and choice.stop
