"""The five things that go on, and go wrong, in `gatecall demo`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from schemas.itinerary import ItineraryChanged
from streams.sandbox.script import Behaviour
from streams.sandbox.travellers import traveller


@dataclass(frozen=True)
class Case:
    itinerary_id: str
    title: str
    carrier: Behaviour
    """What becomes of the text."""
    versions: list[tuple[int, dict[str, Any]]]
    """Each event's version and its one change, in order of arrival."""

    @property
    def contact(self) -> dict[str, str]:
        return traveller(CASES.index(self))

    def events(self, now: datetime) -> list[ItineraryChanged]:
        segment = {
            "segment_id": "outbound",
            "carrier": "UA",
            "flight_number": "1018",
            "origin": "EWR",
            "destination": "IAH",
            "departure": (now + timedelta(hours=3)).replace(minute=25, second=0, microsecond=0),
        }
        return [
            ItineraryChanged.model_validate(
                {
                    "event_id": f"{self.itinerary_id}-{version}",
                    "itinerary_id": self.itinerary_id,
                    "itinerary_version": version,
                    "occurred_at": now,
                    "segments": [segment],
                    "changes": [{"segment_id": "outbound", **change}],
                    "contacts": [self.contact],
                }
            )
            for version, change in self.versions
        ]


_CANCELLED = {"kind": "cancelled"}
_TO_C71 = {"kind": "gate", "previous": "A12", "current": "C71"}
_TO_C90 = {"kind": "gate", "previous": "C71", "current": "C90"}

CASES = [
    Case("delivered", "A text is delivered", Behaviour.DELIVER, [(1, _CANCELLED)]),
    Case("rejected", "The provider says 202, then the carrier rejects the text", Behaviour.REJECT, [(1, _CANCELLED)]),
    Case("silent", "The carrier never says what became of the text", Behaviour.SILENT, [(1, _CANCELLED)]),
    Case("repeated", "Upstream sends the same event twice", Behaviour.DELIVER, [(1, _TO_C71), (1, _TO_C71)]),
    Case(
        "out-of-order",
        "Gate C71 (version 1) arrives after gate C90 (version 2)",
        Behaviour.DELIVER,
        [(2, _TO_C90), (1, _TO_C71)],
    ),
]
