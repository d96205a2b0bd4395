"""The sealed observations that travel to an itinerary's owner."""

from typing import Self

import msgspec
from msgspec import Struct

from streams.core.inputs import Observation
from streams.evidence.keyring import Keyring, Purpose
from streams.runtime.outbox import Record
from streams.topics import Topics, handle_of


class Address(Struct, frozen=True, array_like=True):
    """Finds an itinerary's rows with no lookup."""

    partition: int
    handle: bytes
    itinerary_id: str | None = None
    """A link or a callback does not carry it. Without it, an observation cannot start a chain."""

    @classmethod
    def of(cls, topics: Topics, itinerary_id: str) -> Self:
        return cls(topics.partition_of(itinerary_id), handle_of(itinerary_id), itinerary_id)


class Observed(Struct, frozen=True, array_like=True):
    address: Address
    observation: Observation
    """Its `notification_id` may be only the start of one, as a link carries it."""


def seal_observation(topics: Topics, keyring: Keyring, address: Address, observation: Observation) -> Record:
    value = keyring.seal(Purpose.INTAKE, msgspec.msgpack.encode(Observed(address, observation)))
    return Record(topics.observations, address.partition, address.handle.hex().encode(), value)


def open_observation(keyring: Keyring, value: bytes) -> Observed:
    return msgspec.msgpack.decode(keyring.open(Purpose.INTAKE, value), type=Observed)
