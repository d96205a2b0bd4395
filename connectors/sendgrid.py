"""SendGrid v3. Only its event webhook tells of delivery: the id that a send returns cannot be polled."""

import re
from base64 import b64decode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec
from pydantic import AfterValidator, Field

from connectors.base import BadCallback, Callback
from connectors.callbacks import TOLERANCE, header, verify_signature
from connectors.exchange import Post, Response
from connectors.fields import BaseUrl, Secret
from connectors.http import INVALID_DESTINATION, HttpConnector, HttpSettings, Reading, json_headers
from connectors.mail import MailSettings, headers_of, recipient_of, split_mailbox, subject_of
from connectors.reading import MAX_RETRY_AFTER, make_receipt, parse_json, text_at
from connectors.vocabulary import Capabilities, Channel, Delivery, Message, Receipt, Reply

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey

STATUSES = {
    **dict.fromkeys(["processed", "deferred"], Delivery.PENDING),
    "delivered": Delivery.DELIVERED,
    **dict.fromkeys(["bounce", "dropped"], Delivery.FAILED),
}
NOT_ABOUT_DELIVERY = ("open", "click", "spamreport", "unsubscribe", "group_unsubscribe", "group_resubscribe")
OPT_OUT_REASONS = ("Unsubscribed Address", "Spam Reporting Address")

# Tracking would rewrite the links, so that the mail no longer matched the evidence.
NO_TRACKING = {
    "click_tracking": {"enable": False, "enable_text": False},
    "open_tracking": {"enable": False},
    "subscription_tracking": {"enable": False},
}


def _load_key(text: str) -> "EllipticCurvePublicKey":
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey
    from cryptography.hazmat.primitives.serialization import load_der_public_key

    try:
        key = load_der_public_key(b64decode(re.sub("-----[A-Z ]+-----", "", text)))
    except ValueError:
        key = None
    if not isinstance(key, EllipticCurvePublicKey):
        raise ValueError("must be the verification key that SendGrid shows for the signed event webhook")
    return key


def _public_key(text: str) -> str:
    _load_key(text)
    return text


class SendGridSettings(HttpSettings, MailSettings):
    type: str = "sendgrid"
    """`sendgrid`."""
    api_key: Secret
    """A key with Mail Send access."""
    public_key: Annotated[str, AfterValidator(_public_key)] | None = None
    """The signed event webhook's verification key. Without it, callbacks are refused."""
    callback_max_age: float = Field(default=TOLERANCE, gt=0, allow_inf_nan=False)
    """Seconds after its signing at which a callback is refused as stale."""
    url: BaseUrl = "https://api.sendgrid.com"
    """The API's address. In the EU it is `https://api.eu.sendgrid.com`."""


class SendGrid(HttpConnector[SendGridSettings]):
    Settings = SendGridSettings
    offers = (Capabilities(channel=Channel.EMAIL, webhooks=True),)
    check_path = "/v3/scopes"

    def __init__(self, settings: SendGridSettings) -> None:
        super().__init__(settings, settings.url, json_headers(settings.api_key))
        self._key = _load_key(settings.public_key) if settings.public_key else None
        self._from = _person(settings.sender)
        self._reply_to = settings.reply_to and _person(settings.reply_to)

    @property
    def capabilities(self) -> Capabilities:
        return msgspec.structs.replace(self.offers[0], webhooks=bool(self._key))

    def compose(self, message: Message) -> Post:
        parts = {"text/plain": message.text, "text/html": message.html}
        body = {
            "personalizations": [
                {"to": [{"email": recipient_of(message)}], "custom_args": {"gatecall_reference": message.reference}}
            ],
            "from": self._from,
            "reply_to": self._reply_to,
            "subject": subject_of(message),
            "content": [{"type": type_, "value": value} for type_, value in parts.items() if value],
            "headers": headers_of(message),
            "tracking_settings": NO_TRACKING,
        }
        return Post.json("/v3/mail/send", body)

    def read_response(self, response: Response) -> Reading:
        field = text_at(parse_json(response.body), "errors", 0, "field") or ""
        blames_recipient = response.status == 400 and field.startswith("personalizations.0.to")
        return Reading(response.headers.get("x-message-id"), error=INVALID_DESTINATION if blames_recipient else None)

    def retry_after(self, response: Response, now: float) -> float | None:
        reset_at = response.headers.get("x-ratelimit-reset", "")
        if reset_at.isdecimal() and float(reset_at) > now:
            return min(float(reset_at) - now, MAX_RETRY_AFTER)
        return super().retry_after(response, now)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
        from cryptography.hazmat.primitives.hashes import SHA256

        if (key := self._key) is None:
            raise BadCallback("public_key is not set")
        timestamp = header(callback, "x-twilio-email-event-webhook-timestamp")
        verify_signature(
            lambda signature, signed: key.verify(signature, signed, ECDSA(SHA256())),
            header(callback, "x-twilio-email-event-webhook-signature"),
            timestamp.encode() + callback.body,
            timestamp,
            self.settings.callback_max_age,
        )
        try:
            events = msgspec.json.decode(callback.body, type=list[msgspec.Raw])
        except (ValueError, RecursionError):
            raise BadCallback("the body is not a JSON array") from None
        # Each receipt keeps only its own event, for the rest of a batch is about other travellers.
        return [receipt for event in events if (receipt := _receipt(bytes(event)))]


def _person(mailbox: str) -> dict[str, str]:
    name, address = split_mailbox(mailbox)
    return {"email": address, "name": name} if name else {"email": address}


def _receipt(raw: bytes) -> Receipt | None:
    event = parse_json(raw)
    status = text_at(event, "event")
    if status is None or status in NOT_ABOUT_DELIVERY:
        return None
    return make_receipt(
        STATUSES,
        status,
        raw,
        message_id=(text_at(event, "sg_message_id") or "").partition(".")[0],
        reference=text_at(event, "gatecall_reference"),
        code=text_at(event, "status"),
        opted_out=text_at(event, "reason") in OPT_OUT_REASONS,
    )
