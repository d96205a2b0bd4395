"""The tokens that lead a callback or a link back to its notification, with no lookup.

A token is the base64url of a body and its MAC. The MAC also covers the token's purpose and our prefix, so a reference
that a provider holds cannot acknowledge a message, and one deployment's links mean nothing to another.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hmac import compare_digest
from struct import Struct
from typing import NamedTuple

from streams.evidence.keyring import Keyring
from streams.observations import Address
from streams.settings import Settings
from streams.topics import HANDLE_BYTES, handle_of

CALLBACK_PATH = "/callbacks/"
ACKNOWLEDGE_PATH = "/a/"
UNSUBSCRIBE_PATH = "/u/"

_ID_BYTES = 5
_TARGET = Struct(f">H{HANDLE_BYTES}s{_ID_BYTES}s")
# 72 bits, which only a request to the ingress can test. It also leaves an acknowledgement token short of a whole
# base64 group, so that it never ends in `-` or `_`, which phones leave out of a link.
_MAC_BYTES = 9
_LANGUAGE = re.compile(r"\s*([A-Za-z]{2})(?![A-Za-z])")
_NO_LANGUAGE = "--"


class BadToken(Exception):
    """We did not issue this token, or not for this purpose."""


class Target(NamedTuple):
    address: Address
    notification_id: str
    """The first hex digits of the id, which are enough within one itinerary."""


class References:
    def __init__(self, settings: Settings, keyring: Keyring) -> None:
        self._public_url = settings.ingress.public_url
        self._prefix = settings.prefix
        self._topics = settings.topics
        self._keyring = keyring

    def reference(self, itinerary_id: str, notification_id: str) -> str:
        return self._sign("callback", self._pack(itinerary_id, notification_id))

    def callback_url(self, provider: str, reference: str) -> str | None:
        return self._public_url and f"{self._public_url}{CALLBACK_PATH}{provider}?reference={reference}"

    def acknowledge_url(self, itinerary_id: str, notification_id: str, locale: str | None) -> str | None:
        if not self._public_url:
            return None
        token = self._sign("acknowledge", _language(locale) + self._pack(itinerary_id, notification_id))
        return f"{self._public_url}{ACKNOWLEDGE_PATH}{token}"

    def unsubscribe_url(self, email: str, locale: str | None) -> str | None:
        if not self._public_url:
            return None
        token = self._sign("unsubscribe", _language(locale) + bytes.fromhex(self._keyring.lookup("email", email)))
        return f"{self._public_url}{UNSUBSCRIBE_PATH}{token}"

    def read_reference(self, token: str) -> Target:
        """Raises `BadToken`, as the other two readers do."""
        return _unpack(self._verify("callback", token))

    def read_acknowledgement(self, token: str) -> tuple[Target, str]:
        """The notification, and the contact's language, which may be one that we have no page for."""
        body = self._verify("acknowledge", token)
        return _unpack(body[2:]), body[:2].decode()

    def read_unsubscribe(self, token: str) -> tuple[str, str]:
        """The address's lookup hash, and the contact's language."""
        body = self._verify("unsubscribe", token)
        return body[2:].hex(), body[:2].decode()

    def _pack(self, itinerary_id: str, notification_id: str) -> bytes:
        partition = self._topics.partition_of(itinerary_id)
        return _TARGET.pack(partition, handle_of(itinerary_id), bytes.fromhex(notification_id[: 2 * _ID_BYTES]))

    def _sign(self, purpose: str, body: bytes) -> str:
        mac = self._keyring.mac(f"{purpose} {self._prefix} ".encode() + body)[:_MAC_BYTES]
        return urlsafe_b64encode(body + mac).rstrip(b"=").decode()

    def _verify(self, purpose: str, token: str) -> bytes:
        try:
            body = urlsafe_b64decode(token + "==")[:-_MAC_BYTES]
        except ValueError:
            raise BadToken from None
        # Comparing whole tokens refuses the other spellings that a base64 decoder forgives.
        if not compare_digest(token, self._sign(purpose, body)):
            raise BadToken
        return body


def _language(locale: str | None) -> bytes:
    match = _LANGUAGE.match(locale or "")
    return (match[1].lower() if match else _NO_LANGUAGE).encode()


def _unpack(body: bytes) -> Target:
    partition, handle, id_prefix = _TARGET.unpack(body)
    return Target(Address(partition, handle), id_prefix.hex())
