"""Turns each upstream record into one record of ours: a sealed change, or a dead letter."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import ValidationError

from schemas.decoding import Decoder
from schemas.framing import Undecodable
from schemas.itinerary import ItineraryChanged
from schemas.registry import Registry, RegistryUnavailable
from streams.dead_letters import Source, dead_letter
from streams.evidence.keyring import Keyring, Purpose
from streams.mistakes import explain
from streams.runtime.outbox import Record

if TYPE_CHECKING:
    from streams.settings import Settings

Header = tuple[str, str | bytes | None]

_TRACEPARENT = re.compile(rb"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


class Refused(Exception):
    """A record is no usable event. The message names the cause and quotes no value."""


class Admission:
    def __init__(self, settings: "Settings", keyring: Keyring, registry: Registry) -> None:
        self._topics = settings.topics
        self._keyring = keyring
        self._decoder = Decoder(registry)

    async def admit(
        self, source: Source, key: bytes | None, value: bytes | None, headers: Sequence[Header] | None
    ) -> Record:
        """Raises only `RegistryUnavailable`, after which the same record must be offered again."""
        try:
            return await self.change(value, headers)
        except Refused as refusal:
            return dead_letter(self._topics, self._keyring, source, str(refusal), key, value, headers)

    async def change(self, value: bytes | None, headers: Sequence[Header] | None) -> Record:
        """The record for the changes topic. Raises `Refused` or `RegistryUnavailable`."""
        try:
            event = ItineraryChanged.model_validate(await self._decoder.decode(value, headers))
            sealed = self._keyring.seal(Purpose.INTAKE, event.model_dump_json(exclude_defaults=True).encode())
        except RegistryUnavailable:
            raise
        except Undecodable as error:
            raise Refused(str(error)) from None
        except ValidationError as error:
            raise Refused(f"the event is invalid: {explain(error)}") from None
        except Exception as error:  # Even a fault of ours must not stop the partition. Its message may quote the event.
            raise Refused(f"reading the record raised {type(error).__name__}, which is a fault in Gatecall") from None
        partition = self._topics.partition_of(event.itinerary_id)
        return Record(self._topics.changes, partition, event.itinerary_id.encode(), sealed, _trace(headers))


def open_change(keyring: Keyring, value: bytes) -> ItineraryChanged:
    """Raises `SealBroken` or `UnknownKey`."""
    return ItineraryChanged.model_validate_json(keyring.open(Purpose.INTAKE, value))


def _trace(headers: Sequence[Header] | None) -> list[Header] | None:
    """Only a well-formed `traceparent` goes on: headers are not sealed, and any other could hold personal data."""
    for name, given in headers or ():
        value = given.encode() if isinstance(given, str) else given
        if value and name.lower() == "traceparent" and _TRACEPARENT.fullmatch(value):
            return [("traceparent", value)]
    return None
