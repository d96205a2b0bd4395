"""Judges a burst by the provider's ledger alone, taking Gatecall's word for nothing."""

import math
from collections import Counter
from collections.abc import Iterable

from streams.sandbox.ledger import Entry
from streams.sandbox.travellers import traveller


class Tally:
    """For a burst in which each of the first `travellers` is owed one piece of news, announced at `start`."""

    def __init__(self, travellers: int, start: float) -> None:
        self.travellers = travellers
        self.entries = 0
        self.taken: Counter[str] = Counter()
        """Messages, by channel."""
        self.duplicates = 0
        """Messages to a phone or an address that already had one."""
        self.strays = 0
        """Messages to anyone else."""
        self._start = start
        self._owners = {traveller(n)[field]: n for n in range(travellers) for field in ("phone", "email")}
        self._used: set[str] = set()
        self._waits: dict[int, float] = {}

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.entries += 1
            if entry.taken:
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        to = entry.message.to
        self.taken[entry.message.channel] += 1
        self.duplicates += to in self._used
        self._used.add(to)
        if (owner := self._owners.get(to)) is None:
            self.strays += 1
        elif (delivered_at := entry.delivered_at) is not None:
            self._waits[owner] = min(delivered_at - self._start, self._waits.get(owner, math.inf))

    @property
    def missed(self) -> int:
        return self.travellers - len(self._waits)

    @property
    def sound(self) -> bool:
        return not (self.duplicates or self.missed or self.strays)

    def reached_within(self, seconds: float) -> int:
        return sum(wait <= seconds for wait in self._waits.values())

    def time_to_reach(self, share: float) -> float | None:
        """Seconds until this share of all travellers was reached, or None if it never was."""
        needed = math.ceil(share * self.travellers)
        return sorted(self._waits.values())[needed - 1] if needed <= len(self._waits) else None
