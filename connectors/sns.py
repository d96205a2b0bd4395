"""Verifies what Amazon SNS posts. AWS publishes no verifier for Python."""

import asyncio
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from connectors.base import BadCallback, CannotVerifyNow
from connectors.callbacks import TOLERANCE, json_object, verify_signature
from connectors.exchange import NoResponse
from connectors.http import Api
from connectors.reading import epoch_seconds, text_at

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

SIGNED_FIELDS = ("Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type")
# A retry keeps its first timestamp, and a delivery policy can retry for an hour.
MAX_AGE = 3600 + TOLERANCE
FETCH_TIMEOUT = 5.0
MAX_CERTIFICATES = 16
_CERTIFICATE_PATH = re.compile(r"/[A-Za-z0-9_-]{1,128}\.pem")


class Topic:
    """One topic. Anyone's topic is validly signed, so both its ARN and the host of its certificates are pinned."""

    def __init__(self, arn: str, api: Api) -> None:
        self._arn = arn
        self._api = api
        self._keys: dict[str, RSAPublicKey] = {}
        # Whoever knows the ARN can name a new certificate, so only one is fetched at a time.
        self._fetching = asyncio.Lock()

    async def open(self, body: bytes) -> str | None:
        """The message in a notification. A request to confirm the subscription is confirmed, and gives None."""
        envelope = json_object(body)
        if envelope.get("TopicArn") != self._arn:
            raise BadCallback("the topic is not topic_arn, or the subscription has raw message delivery on")
        await self._verify(envelope)
        if envelope.get("Type") == "SubscriptionConfirmation":
            # The pinned host is asked, not the envelope's SubscribeURL.
            query = {"Action": "ConfirmSubscription", "TopicArn": self._arn, "Token": text_at(envelope, "Token")}
            await self._get(f"/?{urlencode(query)}")
        return text_at(envelope, "Message") if envelope.get("Type") == "Notification" else None

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _verify(self, envelope: dict[str, Any]) -> None:
        from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
        from cryptography.hazmat.primitives.hashes import SHA1, SHA256

        version = text_at(envelope, "SignatureVersion")
        if version not in ("1", "2"):
            raise BadCallback("the signature's version is not 1 or 2")
        key = await self._key(text_at(envelope, "SigningCertURL") or "")
        fields = ((name, text_at(envelope, name)) for name in SIGNED_FIELDS)
        verify_signature(
            lambda signature, signed: key.verify(signature, signed, PKCS1v15(), SHA1() if version == "1" else SHA256()),
            text_at(envelope, "Signature") or "",
            "".join(f"{name}\n{value}\n" for name, value in fields if value is not None).encode(),
            epoch_seconds(text_at(envelope, "Timestamp")) or 0,
            MAX_AGE,
        )

    async def _key(self, url: str) -> "RSAPublicKey":
        if key := self._keys.get(url):
            return key
        path = url.removeprefix(self._api.url)
        if path == url or not _CERTIFICATE_PATH.fullmatch(path):
            raise BadCallback("the signing certificate is not on the topic's SNS host")
        try:
            async with asyncio.timeout(FETCH_TIMEOUT), self._fetching:
                key = self._keys.get(url) or _public_key(await self._get(path))
        except TimeoutError:
            raise CannotVerifyNow("SNS did not answer in time") from None
        if len(self._keys) >= MAX_CERTIFICATES:
            self._keys.clear()
        self._keys[url] = key
        return key

    async def _get(self, path: str) -> bytes:
        try:
            response = await self._api.request("GET", path, FETCH_TIMEOUT)
        except NoResponse:
            raise CannotVerifyNow("SNS is out of reach") from None
        if response.status != 200:
            passing = response.status == 429 or response.status >= 500
            raise (CannotVerifyNow if passing else BadCallback)(f"SNS answered {response.status}")
        return response.body


def _public_key(pem: bytes) -> "RSAPublicKey":
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
    from cryptography.x509 import load_pem_x509_certificate

    try:
        key = load_pem_x509_certificate(pem).public_key()
    except ValueError:
        key = None
    if not isinstance(key, RSAPublicKey):
        raise BadCallback("the signing certificate is unreadable")
    return key
