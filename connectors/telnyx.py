"""Telnyx Messaging v2. A send takes no expiry, and Telnyx can queue a text for four hours."""

import hashlib
from base64 import b64decode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Self

import msgspec
from pydantic import AfterValidator, Field, model_validator

from connectors.base import BadCallback, Callback
from connectors.callbacks import header, json_object, reference_in, verify_signature
from connectors.exchange import Post, Response
from connectors.fields import BaseUrl, Secret, SmsSender
from connectors.http import (
    ACCOUNT_FAULT,
    INVALID_DESTINATION,
    OPTED_OUT,
    REFUSED,
    THROTTLED,
    UNKNOWN,
    HttpConnector,
    HttpSettings,
    Reading,
    json_headers,
)
from connectors.reading import epoch_seconds, make_receipt, parse_json, text_at
from connectors.vocabulary import Capabilities, Channel, Delivery, Message, Receipt, Reply

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

STATUSES = {
    **dict.fromkeys(["queued", "sending", "sent"], Delivery.PENDING),
    **dict.fromkeys(["delivered", "read"], Delivery.DELIVERED),
    **dict.fromkeys(["sending_failed", "delivery_failed"], Delivery.FAILED),
    "expired": Delivery.EXPIRED,
    "delivery_unconfirmed": Delivery.UNKNOWN,
}
STOPPED = "40300"
EXPIRY_CODES = ("40005", "40014")
ERRORS = {
    **dict.fromkeys(["40001", "40012", "40310"], INVALID_DESTINATION),
    STOPPED: OPTED_OUT,
    **dict.fromkeys(["10011", "40011", "40016", "40018", "40318"], THROTTLED),
    **dict.fromkeys(["10009", "10010", "20012", "20013", "20100", "40305", "40312", "40314", "40333"], ACCOUNT_FAULT),
    # These can come as a 403, yet touch only some texts or destinations.
    **dict.fromkeys(["40002", "40003", "40010", "40015", "40017", "40302", "40309", "40322", "40329"], REFUSED),
    # An earlier request holds this key, and may have been sent.
    **dict.fromkeys(["10027", "10036"], UNKNOWN),
}


def _load_key(text: str) -> "Ed25519PublicKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        return Ed25519PublicKey.from_public_bytes(b64decode(text))
    except ValueError:
        raise ValueError("must be the Ed25519 public key, in base64, as the Telnyx portal shows it") from None


def _public_key(text: str) -> str:
    if not any(_load_key(text).public_bytes_raw()):
        raise ValueError("must be the account's own key; anyone can forge a signature for this placeholder")
    return text


class TelnyxSettings(HttpSettings):
    type: str = "telnyx"
    """`telnyx`."""
    api_key: Secret
    """A v2 API key."""
    sender: SmsSender | None = None
    """The number, short code or name that texts come from."""
    messaging_profile_id: str | None = Field(default=None, min_length=1)
    """Needed to send from a name or from the profile's number pool."""
    public_key: Annotated[str, AfterValidator(_public_key)] | None = None
    """The account's public key, which verifies callbacks. Without it, they are refused."""
    idempotent: bool = False
    """Repeat a send whose outcome is unknown. Set this only once Telnyx confirms that its key covers a 5xx."""
    url: BaseUrl = "https://api.telnyx.com"
    """The API's address."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.sender or self.messaging_profile_id):
            raise ValueError("set sender or messaging_profile_id")
        return self


class Telnyx(HttpConnector[TelnyxSettings]):
    Settings = TelnyxSettings
    offers = (Capabilities(channel=Channel.SMS, polling=True, webhooks=True),)
    check_path = "/v2/messages/00000000-0000-0000-0000-000000000000"

    def __init__(self, settings: TelnyxSettings) -> None:
        super().__init__(settings, settings.url, json_headers(settings.api_key))
        self._key = _load_key(settings.public_key) if settings.public_key else None

    @property
    def capabilities(self) -> Capabilities:
        return msgspec.structs.replace(self.offers[0], idempotent=self.settings.idempotent, webhooks=bool(self._key))

    def compose(self, message: Message) -> Post:
        body = {
            "to": message.to,
            "from": self.settings.sender,
            "messaging_profile_id": self.settings.messaging_profile_id,
            "text": message.text,
            "webhook_url": message.callback_url,
        }
        # Telnyx allows few characters in a key.
        key = hashlib.sha256(message.idempotency_key.encode()).hexdigest()
        return Post.json("/v2/messages", body, {"Idempotency-Key": key})

    def read_response(self, response: Response) -> Reading:
        document = parse_json(response.body)
        code = text_at(document, "errors", 0, "code")
        error = ERRORS.get(code or "", UNKNOWN if response.status == 409 else None)
        return Reading(text_at(document, "data", "id"), code, error)

    def status_path(self, quoted_id: str) -> str:
        return f"/v2/messages/{quoted_id}"

    def read_status(self, body: bytes) -> Receipt | None:
        return _receipt(parse_json(body), "data", body)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        if self._key is None:
            raise BadCallback("public_key is not set")
        timestamp = header(callback, "telnyx-timestamp")
        signed = f"{timestamp}|".encode() + callback.body
        verify_signature(self._key.verify, header(callback, "telnyx-signature-ed25519"), signed, timestamp)
        event = json_object(callback.body).get("data")
        if text_at(event, "event_type") != "message.received":
            receipt = _receipt(event, "payload", callback.body)
            return [receipt] if receipt else []
        phone = text_at(event, "payload", "from", "phone_number")
        # autoresponse_type is Telnyx's reading of the keywords that the profile has set up.
        text = text_at(event, "payload", "autoresponse_type") or text_at(event, "payload", "text") or ""
        return [Reply(phone, text, epoch_seconds(text_at(event, "occurred_at")))] if phone else []


def _receipt(document: object, at: str, raw: bytes) -> Receipt | None:
    status, code = text_at(document, at, "to", 0, "status"), text_at(document, at, "errors", 0, "code")
    if status is None:
        return None
    return make_receipt(
        STATUSES,
        status,
        raw,
        message_id=text_at(document, at, "id"),
        # The URL that Telnyx called is not signed. This copy of it is.
        reference=reference_in(text_at(document, at, "webhook_url")),
        code=code,
        expired=code in EXPIRY_CODES,
        opted_out=code == STOPPED,
    )
