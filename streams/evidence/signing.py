"""Ed25519 signatures on chains and on bundles."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from streams.evidence.settings import KeySettings, parse_keys
from streams.mistakes import Mistake

_MAX_KEY_FILE = 2**16


class Subject(Enum):
    """Starts the signed bytes, so that a signature on one thing cannot pass for one on the other."""

    RECORD = b"gatecall record "
    BUNDLE = b"gatecall bundle "


class Fault(Exception):
    """Evidence is not as it was written. The message says where and how, and quotes no personal data."""


def _key_id(public: bytes) -> str:
    return sha256(public).hexdigest()[:16]


def _private_keys(keys: KeySettings) -> list[Ed25519PrivateKey]:
    return [Ed25519PrivateKey.from_private_bytes(seed) for seed in parse_keys(keys.signing.get_secret_value())]


def public_keys(keys: KeySettings) -> list[str]:
    """In base64: the active key first, then every former one."""
    current = [key.public_key().public_bytes_raw() for key in _private_keys(keys)]
    retired = parse_keys(keys.retired_public) if keys.retired_public else []
    return [b64encode(key).decode() for key in dict.fromkeys(current + retired)]


def read_public_keys(given: str) -> str:
    """`given` is keys in base64, or the name of a file of them."""
    with suppress(ValueError):
        parse_keys(given)
        return given
    try:
        with Path(given).open(encoding="utf-8-sig") as file:
            parse_keys(text := file.read(_MAX_KEY_FILE))
    except OSError as error:
        raise Mistake(f"the public key is not 44 characters of base64, nor a file ({error.strerror})") from None
    except ValueError:
        raise Mistake(f"{given} must be UTF-8 text, as `gatecall evidence public-key` prints it") from None
    return text


class Signer:
    def __init__(self, keys: KeySettings) -> None:
        self._key = _private_keys(keys)[0]
        self.key_id = _key_id(self._key.public_key().public_bytes_raw())

    def sign(self, subject: Subject, digest: str) -> str:
        return self._key.sign(subject.value + digest.encode()).hex()


class TrustedKeys:
    def __init__(self, keys: Iterable[str]) -> None:
        """Raises `ValueError` unless each is one or more public keys in base64."""
        self._keys = {_key_id(key): Ed25519PublicKey.from_public_bytes(key) for key in parse_keys(",".join(keys))}

    def check(self, subject: Subject, digest: str, key_id: str, signature: str) -> None:
        key = self._keys.get(key_id)
        if key is None:
            raise Fault(f"it is signed by key {key_id!r}, but the public keys given are {', '.join(self._keys)}")
        try:
            raw = bytes.fromhex(signature)
            key.verify(raw, subject.value + digest.encode())
        except (InvalidSignature, ValueError):
            raise Fault("its signature is not valid") from None
        if raw.hex() != signature:
            raise Fault("its signature is not in lower-case hex")
