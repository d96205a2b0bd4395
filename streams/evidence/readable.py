"""A record as a line of a bundle shows it, and the check that such a line tells the truth."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict

from streams.evidence.records import FRAME_BYTES, Evidence, SealedAnswer, SealedMessage, Unreadable, decode_evidence
from streams.evidence.sealing import DataKey, Words, keyed_hash, packed
from streams.evidence.signing import Fault
from streams.evidence.timeline import describe

Document = dict[str, Any]

_PARTS = ("message", "answer")


def show(record: Evidence, value: bytes, keys: Mapping[str, DataKey]) -> Document:
    """With whatever `keys`, by id, unseal. Raises `SealBroken`."""
    document = {"kind": "record", "summary": describe(record), **_fields(record)}
    for name in _PARTS:
        part = getattr(record, name)
        if part and (key := keys.get(part.key_id)):
            opened = asdict(key.words(part.sealed)) if name == "message" else _body(key.body(part.sealed))
            document[name]["unsealed"] = {**opened, "hash_key": key.hash_key(record.sequence, name).hex()}
    document["stored"] = b64encode(value[FRAME_BYTES:]).decode()
    return document


def stored(document: Document) -> tuple[Evidence, bytes]:
    """The record that a line carries, and its value. Raises `Fault`."""
    try:
        value = bytes(FRAME_BYTES) + b64decode(document["stored"], validate=True)
        return decode_evidence(value), value
    except (KeyError, TypeError, ValueError):
        raise Fault("its stored bytes are missing or are not base64") from None
    except Unreadable as error:
        raise Fault(f"its stored record cannot be read: {error}") from None


def check(document: Document, record: Evidence) -> None:
    """Raise `Fault` unless every field and unsealed word is the record's. The manifest alone covers `summary`."""
    shown = {name: value for name, value in document.items() if name not in ("kind", "summary", "stored")}
    for name in _PARTS:
        if (part := getattr(record, name)) and isinstance(shown.get(name), dict) and "unsealed" in shown[name]:
            shown[name] = dict(shown[name])
            if not _is_genuine(name, shown[name].pop("unsealed"), part.hash):
                raise Fault(f"its unsealed {name} is not what was recorded")
    expected = _fields(record)
    if shown != expected:
        name = next(name for name in expected | shown if name not in expected or shown.get(name) != expected[name])
        raise Fault(f"its field {name!r} differs from the stored record")


def _fields(record: Evidence | SealedMessage | SealedAnswer) -> Document:
    fields = {}
    for name, value in asdict(record).items():
        if value is None or name == "sealed":
            continue
        if isinstance(value, datetime):
            value = value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        fields[name] = _fields(value) if name in _PARTS else value
    return fields


def _body(body: bytes) -> Document:
    try:
        return {"body": body.decode()}
    except UnicodeDecodeError:
        return {"body_base64": b64encode(body).decode()}


def _is_genuine(name: str, unsealed: Any, recorded_hash: str | None) -> bool:
    try:
        shown = dict(unsealed)
        hash_key = bytes.fromhex(shown.pop("hash_key"))
        if name == "message":
            plain = packed(Words(**shown))
        else:
            plain = shown["body"].encode() if "body" in shown else b64decode(shown["body_base64"])
            if shown != _body(plain):
                return False
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, msgspec.EncodeError):
        return False
    return keyed_hash(hash_key, plain) == recorded_hash
