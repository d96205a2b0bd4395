"""What the root and lookup keys do: seal, open, and make keyed hashes."""

import hmac
import os
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from itertools import count
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from streams.evidence.settings import KeySettings, parse_keys

LookupKind = Literal["phone", "email", "booking"]

_FORMAT = b"\x01"
_LABEL_BYTES = 5
_SALTED_BYTES = _LABEL_BYTES + 16
_HEAD_BYTES = _SALTED_BYTES + 4
_TAG_BYTES = 16
# With one key and random nonces, AES-GCM is safe for 2**32 seals only, which a busy worker would pass. So each run
# of seals has a key of its own, derived with a random salt, and counts its nonces.
_RUN = 2**20
_NONCE_PADDING = bytes(8)


class Purpose(Enum):
    """What was sealed for one purpose does not open for another."""

    INTAKE = b"intake"
    ROW = b"row"
    CONTACT_KEY = b"contact-key"


class SealBroken(Exception):
    """The bytes were changed, or were never sealed for this purpose."""


class UnknownKey(Exception):
    """The bytes name a root key that is not configured. Restoring it opens them, so this is no `SealBroken`."""


def derive(key: bytes, context: bytes) -> bytes:
    return hmac.digest(key, context, "sha256")


def _finish(keyed: HMAC, data: bytes) -> bytes:
    """As `derive`, in a third of the time, for a key that is used again and again."""
    mac = keyed.copy()
    mac.update(data)
    return mac.finalize()


@lru_cache(maxsize=1024)
def _cipher(root: bytes, salted: bytes, purpose: Purpose) -> AESGCM:
    return AESGCM(derive(root, salted + purpose.value))


class Keyring:
    def __init__(self, keys: KeySettings) -> None:
        roots = parse_keys(keys.root.get_secret_value())
        self._roots = {(_FORMAT + derive(root, b"label"))[:_LABEL_BYTES]: root for root in roots}
        self._label, self._root = next(iter(self._roots.items()))
        self._runs: dict[Purpose, tuple[bytes, AESGCM, Iterator[int]]] = {}
        [lookup] = parse_keys(keys.lookup.get_secret_value())
        self._lookup = HMAC(derive(lookup, b"lookup"), SHA256())
        self._mac = HMAC(derive(lookup, b"mac"), SHA256())

    def seal(self, purpose: Purpose, plain: bytes) -> bytes:
        run = self._runs.get(purpose)
        if run is None or (number := next(run[2])) >= _RUN:  # `next` is atomic, so threads never share a nonce.
            salted = self._label + os.urandom(_SALTED_BYTES - _LABEL_BYTES)
            run = self._runs[purpose] = salted, _cipher(self._root, salted, purpose), count(1)
            number = 0
        nonce = number.to_bytes(4)
        return run[0] + nonce + run[1].encrypt(_NONCE_PADDING + nonce, plain, None)

    def open(self, purpose: Purpose, sealed: bytes) -> bytes:
        """Raises `SealBroken` or `UnknownKey`."""
        if len(sealed) < _HEAD_BYTES + _TAG_BYTES or not sealed.startswith(_FORMAT):
            raise SealBroken("the value was not sealed by Gatecall")
        root = self._roots.get(sealed[:_LABEL_BYTES])
        if root is None:
            raise UnknownKey(f"the value is sealed under root key {sealed[1:_LABEL_BYTES].hex()}, not in keys.root")
        cipher = _cipher(root, sealed[:_SALTED_BYTES], purpose)
        try:
            return cipher.decrypt(_NONCE_PADDING + sealed[_SALTED_BYTES:_HEAD_BYTES], sealed[_HEAD_BYTES:], None)
        except InvalidTag:
            raise SealBroken("the sealed value is damaged") from None

    def is_current(self, sealed: bytes) -> bool:
        """Whether it is sealed under the first root key."""
        return sealed.startswith(self._label)

    def lookup(self, kind: LookupKind, value: str) -> str:
        """32 hex digits, whatever the case and surrounding space. Give a phone in E.164."""
        return _finish(self._lookup, f"{kind}:{value.strip().lower()}".encode())[:16].hex()

    def mac(self, data: bytes) -> bytes:
        """32 bytes. Like `lookup`, it survives a root key rotation, so links that were sent go on working."""
        return _finish(self._mac, data)
