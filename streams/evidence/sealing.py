"""What a contact's key seals: their particulars, the words sent to them, and providers' answers about them."""

import os

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct

from streams.evidence.entries import ContactKey
from streams.evidence.keyring import Keyring, LookupKind, Purpose, SealBroken, derive

_NONCE_BYTES = 12


class Particulars(Struct, frozen=True, array_like=True):
    phone: str | None
    email: str | None
    booking_reference: str | None

    def __repr__(self) -> str:
        return "Particulars()"

    def lookups(self, keyring: Keyring) -> list[str]:
        """What the contact's key is filed under."""
        values: dict[LookupKind, str | None] = {
            "phone": self.phone,
            "email": self.email,
            "booking": self.booking_reference,
        }
        return [keyring.lookup(kind, value) for kind, value in values.items() if value]


class Words(Struct, frozen=True, array_like=True):
    to: str
    subject: str | None
    text: str
    html: str | None

    def __repr__(self) -> str:
        return "Words()"


def packed(value: Particulars | Words) -> bytes:
    """The bytes that are sealed and hashed: a MessagePack array."""
    return msgspec.msgpack.encode(value)


def keyed_hash(hash_key: bytes, plain: bytes) -> str:
    return derive(hash_key, plain).hex()


class DataKey:
    """One contact's key. Whatever opens a seal raises `SealBroken` if it is damaged or another key's."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._cipher = AESGCM(secret)

    def seal(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def hash_key(self, sequence: int, part: str) -> bytes:
        """For one record's `message` or `answer`. An export discloses it, and so nothing about any other record."""
        return derive(self._secret, f"{part}/{sequence}".encode())

    def body(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            raise SealBroken("the sealed value is damaged") from None

    def words(self, sealed: bytes) -> Words:
        return msgspec.msgpack.decode(self.body(sealed), type=Words)

    def particulars(self, sealed: bytes) -> Particulars:
        return msgspec.msgpack.decode(self.body(sealed), type=Particulars)


def unwrap(keyring: Keyring, key: ContactKey) -> DataKey:
    return DataKey(keyring.open(Purpose.CONTACT_KEY, key.wrapped))
