"""Reads what providers say. Any field can be missing, have another type or hold a traveller's details.

Ids, statuses and codes are stored in the clear, so they pass through here first.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from connectors.vocabulary import Delivery, Receipt, Trace

MAX_RAW_BYTES = 16 * 1024
MAX_ID_LENGTH = 256
MAX_RETRY_AFTER = 24 * 3600.0

# A short number, an SMTP enhanced code or one word: no phone number, address or booking reference has these shapes.
_CODE = re.compile(r"[0-9]{1,5}|[245]\.[0-9]{1,3}\.[0-9]{1,3}|[A-Za-z][a-z][A-Za-z_]{0,62}")
_PHONE = re.compile(r"\+[0-9][0-9 ()-]{7}")
_REFERENCE = re.compile(r"[A-Za-z0-9_-]{1,256}")
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")


def parse_json(body: bytes | str) -> Any:
    """None if it is not JSON."""
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return None


def text_at(document: Any, *path: str | int) -> str | None:
    """The string or whole number at a path of keys and indexes, as text."""
    try:
        for step in path:
            if type(document) is str:
                return None
            document = document[step]
    except (LookupError, TypeError):
        return None
    return str(document) if type(document) in (str, int) else None


def clear_code(text: str | None) -> str | None:
    return text if text and _CODE.fullmatch(text) else None


def clear_id(text: str | None, recipient: str | None = None) -> str | None:
    """None unless it is fit to store and to poll with. Where the recipient is not known, no address may appear."""
    if not text or len(text) > MAX_ID_LENGTH or not text.isprintable() or not text.strip(". "):
        return None
    personal = recipient.lstrip("+").lower() if recipient else "@"
    return None if personal in text.lower() or _PHONE.search(text) else text


def make_receipt(
    statuses: Mapping[str, Delivery],
    status: str,
    raw: bytes,
    *,
    message_id: str | None = None,
    reference: str | None = None,
    code: str | None = None,
    expired: bool = False,
    opted_out: bool = False,
) -> Receipt:
    """A status that the table lacks is pending. `expired` and `opted_out` say why a failure was one."""
    delivery = statuses.get(status, Delivery.PENDING)
    if expired and delivery is Delivery.FAILED:
        delivery = Delivery.EXPIRED
    return Receipt(
        delivery,
        status if status in statuses else clear_code(status),
        clear_id(message_id),
        reference if reference and _REFERENCE.fullmatch(reference) else None,
        opted_out and delivery is Delivery.FAILED,
        Trace(error_code=clear_code(code), raw=None if delivery is Delivery.PENDING else raw[:MAX_RAW_BYTES]),
    )


def epoch_seconds(text: str | None) -> float | None:
    """Read an RFC 3339 time."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def seconds_to_wait(retry_after: str | None, now: float) -> float | None:
    """Read a Retry-After header, which holds seconds or an HTTP date."""
    if not retry_after:
        return None
    if _SECONDS.fullmatch(retry_after.strip()):
        return min(float(retry_after), MAX_RETRY_AFTER)

    from email.utils import parsedate_to_datetime

    try:
        date = parsedate_to_datetime(retry_after)
        return min(max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now, 0.0), MAX_RETRY_AFTER)
    except (ValueError, OverflowError):
        return None
