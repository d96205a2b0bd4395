"""Checks that several providers' callbacks share."""

import time
from base64 import b64decode
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from pydantic import SecretStr

from connectors.base import BadCallback, Callback
from connectors.reading import parse_json

TOLERANCE = 300.0
"""How far from now, in seconds, a signed timestamp may be."""


def header(callback: Callback, name: str) -> str:
    """A header that the signature needs."""
    value = callback.headers.get(name)
    if not value or not value.isascii():
        raise BadCallback(f"the {name} header is missing or malformed")
    return value


def verify_signature(
    verify: Callable[[bytes, bytes], None],
    signature: str,
    signed: bytes,
    signed_at: float | str,
    max_age: float = TOLERANCE,
) -> None:
    """Check a base64 signature and its age. `verify` is a public key's, from `cryptography`."""
    from cryptography.exceptions import InvalidSignature

    try:
        if not -TOLERANCE <= time.time() - float(signed_at) <= max_age:
            raise BadCallback("the timestamp is stale")
        verify(b64decode(signature, validate=True), signed)
    except (InvalidSignature, ValueError):
        raise BadCallback("the signature is wrong") from None


def json_object(body: bytes | str) -> dict[str, Any]:
    document = parse_json(body)
    if not isinstance(document, dict):
        raise BadCallback("the body is not a JSON object")
    return document


def reference_in(url: str | None) -> str | None:
    """Our reference, from one of our callback URLs."""
    query = (url or "").partition("#")[0].partition("?")[2]
    return dict(parse_qsl(query)).get("reference")


def verify_standard_webhook(secret: SecretStr | None, callback: Callback, prefix: str = "webhook") -> None:
    """Check a Standard Webhooks signature and its age. `prefix` starts the names of the three headers."""
    from standardwebhooks import Webhook, WebhookVerificationError

    if secret is None:
        raise BadCallback("webhook_secret is not set")
    headers = {f"webhook-{part}": header(callback, f"{prefix}-{part}") for part in ("id", "timestamp", "signature")}
    try:
        Webhook(secret.get_secret_value()).verify(callback.body, headers, json_parse=False)
    except (WebhookVerificationError, ValueError):
        raise BadCallback("the signature is wrong or stale") from None
