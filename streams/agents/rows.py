"""How an itinerary is laid out in its partition's table. Every value is a format version, then sealed MessagePack.

h <handle>                          Head: the evidence chain's end, and which notifications there are
i <handle>                          the itinerary's facts and contacts
i <handle> <version> <notification> one notification; the version is big-endian, so key order is version order
o <handle>                          Due: there only while something is, so that recovery reads open work alone
k                                   whether any row may be under another root key than this one is
"""

from dataclasses import dataclass
from typing import TypeVar

from msgspec import Struct
from msgspec.msgpack import Decoder, decode, encode
from msgspec.structs import replace

from streams.core.effects import Decision
from streams.core.state import Itinerary, Notification
from streams.evidence.keyring import Keyring, Purpose, UnknownKey
from streams.evidence.recorder import Chain
from streams.mistakes import Mistake
from streams.runtime.partition import Partition

FORMAT = b"\1"
HEAD, ITINERARY, DUE, KEY_CHECK = b"h", b"i", b"o", b"k"

T = TypeVar("T")


class Head(Struct, array_like=True):
    chain: Chain
    keep_until: float = 0
    notifications: list[bytes] = []
    """The end of each one's key."""
    traceparent: bytes | None = None
    """The latest event's."""


class Due(Struct, frozen=True, array_like=True, gc=False):
    wake_at: float | None
    outstanding: bool
    unsent_since: float | None
    pending_since: float | None
    waiting_phones: tuple[str, ...]
    """As lookup hashes."""


@dataclass(slots=True)
class Dossier:
    """All of one itinerary's rows."""

    handle: bytes
    head: Head
    itinerary: Itinerary


_HEAD, _DUE, _ITINERARY, _NOTIFICATION = Decoder(Head), Decoder(Due), Decoder(Itinerary), Decoder(Notification)


class Rows:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    def seal(self, value: object) -> bytes:
        return FORMAT + self._keyring.seal(Purpose.ROW, encode(value))

    def open(self, row: bytes) -> bytes:
        if row[:1] != FORMAT:
            raise Mistake(f"a row has format {row[0]}, which a later release wrote; run that release")
        try:
            return self._keyring.open(Purpose.ROW, row[1:])
        except UnknownKey:
            raise Mistake("stored rows are sealed under a root key that is not in keys.root; add it back") from None

    def reseal(self, row: bytes) -> bytes | None:
        """The row under the active root key, or None if it already is."""
        return None if self._keyring.is_current(row[1:]) else FORMAT + self._keyring.seal(Purpose.ROW, self.open(row))

    def is_mixed(self, key_check: bytes) -> bool:
        return bool(decode(self.open(key_check)))

    def head(self, row: bytes) -> Head:
        return _HEAD.decode(self.open(row))

    def due(self, row: bytes) -> Due:
        return _DUE.decode(self.open(row))

    def load(self, partition: Partition, handle: bytes) -> Dossier | None:
        if (row := partition.get(HEAD + handle)) is None:
            return None

        def read(decoder: Decoder[T], end: bytes) -> T:
            return decoder.decode(self.open(partition.get(ITINERARY + handle + end) or FORMAT))

        head, itinerary = self.head(row), read(_ITINERARY, b"")
        notifications = (read(_NOTIFICATION, end) for end in sorted(head.notifications))
        itinerary.notifications = {notification.id: notification for notification in notifications}
        return Dossier(handle, head, itinerary)

    def store(self, dossier: Dossier, decision: Decision, *, new: bool) -> dict[bytes, bytes | None]:
        """The rows that a decision changed."""
        handle, head, itinerary = dossier.handle, dossier.head, dossier.itinerary
        rows: dict[bytes, bytes | None] = {}
        if new or decision.itinerary_changed:
            rows[ITINERARY + handle] = self.seal(replace(itinerary, notifications={}))
        for notification_id in decision.touched:
            notification = itinerary.notifications[notification_id]
            rows[ITINERARY + handle + _key_end(notification)] = self.seal(notification)
        if grew := len(head.notifications) != len(itinerary.notifications):
            head.notifications = [_key_end(notification) for notification in itinerary.notifications.values()]
        if new or grew or decision.steps:
            rows[HEAD + handle] = self.seal(head)
        return rows

    @staticmethod
    def forget(handle: bytes, head: Head) -> dict[bytes, bytes | None]:
        return dict.fromkeys([HEAD + handle, *(ITINERARY + handle + end for end in (b"", *head.notifications))])


def _key_end(notification: Notification) -> bytes:
    return notification.version.to_bytes(8) + bytes.fromhex(notification.id)
