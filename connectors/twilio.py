"""Twilio Programmable Messaging. It has no idempotency key, so a send with an unknown outcome is never repeated."""

import hmac
import re
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field, model_validator

from connectors.base import BadCallback, Callback
from connectors.callbacks import header, reference_in
from connectors.exchange import Post, Response
from connectors.fields import BaseUrl, Secret, SmsSender
from connectors.http import (
    ACCOUNT_FAULT,
    INVALID_DESTINATION,
    OPTED_OUT,
    REFUSED,
    THROTTLED,
    HttpConnector,
    HttpSettings,
    Reading,
)
from connectors.reading import make_receipt, parse_json, text_at
from connectors.vocabulary import Capabilities, Channel, Delivery, Message, Receipt, Reply

STATUSES = {
    **dict.fromkeys(["accepted", "scheduled", "queued", "sending", "sent"], Delivery.PENDING),
    **dict.fromkeys(["delivered", "read"], Delivery.DELIVERED),
    **dict.fromkeys(["undelivered", "failed", "canceled"], Delivery.FAILED),
    "partially_delivered": Delivery.UNKNOWN,
}
UNSUBSCRIBED = "21610"
VALIDITY_ENDED = "30036"
ERRORS = {
    **dict.fromkeys(["21211", "21612", "21614", "30005", "30006"], INVALID_DESTINATION),
    UNSUBSCRIBED: OPTED_OUT,
    **dict.fromkeys(["20429", "21611", "30001", "30022"], THROTTLED),
    **dict.fromkeys(["20003", "20005", "20404", "21212", "21606", "21609", "30002"], ACCOUNT_FAULT),
    # Set-up faults that touch only some destinations, so other texts can still go.
    **dict.fromkeys(["21408", "21608", "21703", "30032", "30034"], REFUSED),
}
MAX_VALIDITY = 36_000
MAX_CALLBACK_FIELDS = 200


class TwilioSettings(HttpSettings):
    type: str = "twilio"
    """`twilio`."""
    account_sid: str = Field(pattern=r"^AC[0-9A-Za-z]{32}$")
    """Starts with `AC`."""
    auth_token: Secret
    """Verifies callbacks, and authenticates requests unless there is an API key."""
    api_key: str | None = Field(default=None, pattern=r"^SK[0-9A-Za-z]{32}$")
    """An API key's SID, which starts with `SK`."""
    api_secret: Secret | None = None
    """The API key's secret."""
    signing_key: Secret | None = None
    """The secret of the shared key, if the account signs callbacks with one."""
    sender: SmsSender | None = None
    """The number, short code or name that texts come from."""
    messaging_service_sid: str | None = Field(default=None, pattern=r"^MG[0-9A-Za-z]{32}$")
    """A Messaging Service, which chooses the sender unless `sender` is set too."""
    url: BaseUrl = "https://api.twilio.com"
    """The API's address."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.sender or self.messaging_service_sid):
            raise ValueError("set sender or messaging_service_sid")
        if (self.api_key is None) != (self.api_secret is None):
            raise ValueError("set api_key and api_secret together")
        return self


class Twilio(HttpConnector[TwilioSettings]):
    Settings = TwilioSettings
    offers = (Capabilities(channel=Channel.SMS, polling=True, webhooks=True, expiry=True),)
    request_id_header = "twilio-request-id"
    check_path = f"/Messages/SM{'0' * 32}.json"

    def __init__(self, settings: TwilioSettings) -> None:
        password = (settings.api_secret or settings.auth_token).get_secret_value()
        login = b64encode(f"{settings.api_key or settings.account_sid}:{password}".encode()).decode()
        super().__init__(
            settings,
            f"{settings.url}/2010-04-01/Accounts/{settings.account_sid}",
            {"Authorization": f"Basic {login}", "Content-Type": "application/x-www-form-urlencoded"},
        )

    def compose(self, message: Message) -> Post:
        form = {
            "To": message.to,
            "From": self.settings.sender,
            "MessagingServiceSid": self.settings.messaging_service_sid,
            "Body": message.text,
            "StatusCallback": message.callback_url,
            "ValidityPeriod": min(max(int(message.expires_at - time.time()), 1), MAX_VALIDITY),
        }
        return Post("/Messages.json", urlencode({name: value for name, value in form.items() if value}).encode())

    def read_response(self, response: Response) -> Reading:
        document = parse_json(response.body)
        code = text_at(document, "code")
        return Reading(text_at(document, "sid"), code, ERRORS.get(code or ""))

    def status_path(self, quoted_id: str) -> str:
        return f"/Messages/{quoted_id}.json"

    def read_status(self, body: bytes) -> Receipt | None:
        document = parse_json(body)
        status = text_at(document, "status")
        return _receipt(status, text_at(document, "error_code"), text_at(document, "sid"), body) if status else None

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        form = self._verified_form(callback)
        status = form.get("MessageStatus") or form.get("SmsStatus")
        if status and status not in ("receiving", "received"):
            reference = reference_in(callback.url)
            return [_receipt(status, form.get("ErrorCode"), form.get("MessageSid"), callback.body, reference)]
        if form.get("From") and "Body" in form:
            # OptOutType is Twilio's reading of the keywords that the account has set up, in any language.
            return [Reply(form["From"], form.get("OptOutType") or form["Body"])]
        return []

    def _verified_form(self, callback: Callback) -> dict[str, str]:
        signature = header(callback, "x-twilio-signature").encode()
        scheme = callback.headers.get("x-twilio-webhooks-signature-settings", "")
        secret = self.settings.signing_key if "key=" in scheme else self.settings.auth_token
        if secret is None:
            raise BadCallback("the callback is signed with a shared key, and signing_key is not set")
        digest = "sha256" if "HMAC_SHA256" in scheme.upper() else "sha1"
        try:
            fields = parse_qsl(callback.body.decode(), keep_blank_values=True, max_num_fields=MAX_CALLBACK_FIELDS)
            signed = "".join(name + value for name, value in sorted(set(fields)))
            texts = [(url + signed).encode() for url in _spellings(callback.url)]
        except ValueError:
            raise BadCallback("the body is not a form") from None
        key = secret.get_secret_value().encode()
        if not any(hmac.compare_digest(b64encode(hmac.digest(key, text, digest)), signature) for text in texts):
            raise BadCallback("the signature is wrong; check auth_token and the ingress's public_url")
        return dict(fields)


def _spellings(url: str) -> tuple[str, str]:
    """Twilio signs some URLs with their port and some without."""
    parts = urlsplit(url)
    if parts.port:
        other = re.sub(r":\d+$", "", parts.netloc)
    else:
        other = f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"
    return url, url.replace(parts.netloc, other, 1)


def _receipt(status: str, code: str | None, sid: str | None, raw: bytes, reference: str | None = None) -> Receipt:
    return make_receipt(
        STATUSES,
        status,
        raw,
        message_id=sid,
        reference=reference,
        code=code,
        expired=code == VALIDITY_ENDED,
        opted_out=code == UNSUBSCRIBED,
    )
