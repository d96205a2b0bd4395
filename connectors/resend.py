"""Resend. It remembers an idempotency key for 24 hours, so a send with an unknown outcome can be repeated."""

from collections.abc import Sequence

import msgspec

from connectors.base import Callback
from connectors.callbacks import json_object, verify_standard_webhook
from connectors.exchange import Post, Response
from connectors.fields import BaseUrl, Secret, WebhookSecret
from connectors.http import (
    ACCOUNT_FAULT,
    INVALID_DESTINATION,
    UNKNOWN,
    HttpConnector,
    HttpSettings,
    Reading,
    json_headers,
)
from connectors.mail import MailSettings, header_form, headers_of, recipient_of, subject_of
from connectors.reading import make_receipt, parse_json, text_at
from connectors.vocabulary import Capabilities, Channel, Delivery, Message, Receipt, Reply

# A poll gives only the latest event, and these come after delivery.
AFTER_DELIVERY = ("opened", "clicked", "complained")
STATUSES = {
    **dict.fromkeys(["queued", "scheduled", "sent", "delivery_delayed"], Delivery.PENDING),
    **dict.fromkeys(["delivered", *AFTER_DELIVERY], Delivery.DELIVERED),
    **dict.fromkeys(["bounced", "failed", "suppressed", "canceled"], Delivery.FAILED),
}
ERRORS = {
    # Quotas come as a 429, but waiting some seconds will not lift them.
    **dict.fromkeys(["daily_quota_exceeded", "monthly_quota_exceeded", "invalid_from_address"], ACCOUNT_FAULT),
    # An earlier request holds this key, and may have been sent.
    **dict.fromkeys(["concurrent_idempotent_requests", "invalid_idempotent_request"], UNKNOWN),
}


class ResendSettings(HttpSettings, MailSettings):
    type: str = "resend"
    """`resend`."""
    api_key: Secret
    """Starts with `re_`."""
    webhook_secret: WebhookSecret | None = None
    """The webhook's signing secret, which starts with `whsec_`. Without it, callbacks are refused."""
    polling: bool = True
    """Turn this off if the key can only send."""
    url: BaseUrl = "https://api.resend.com"
    """The API's address."""


class Resend(HttpConnector[ResendSettings]):
    Settings = ResendSettings
    offers = (Capabilities(channel=Channel.EMAIL, idempotent=True, polling=True, webhooks=True),)
    check_path = "/emails/00000000-0000-0000-0000-000000000000"

    def __init__(self, settings: ResendSettings) -> None:
        super().__init__(settings, settings.url, json_headers(settings.api_key))
        self._from = header_form(settings.sender)
        self._reply_to = settings.reply_to and header_form(settings.reply_to)

    @property
    def capabilities(self) -> Capabilities:
        webhooks = self.settings.webhook_secret is not None
        return msgspec.structs.replace(self.offers[0], polling=self.settings.polling, webhooks=webhooks)

    def compose(self, message: Message) -> Post:
        body = {
            "from": self._from,
            "to": [recipient_of(message)],
            "reply_to": self._reply_to,
            "subject": subject_of(message),
            "text": message.text,
            "html": message.html,
            "headers": headers_of(message),
            "tags": [{"name": "gatecall_reference", "value": message.reference}],
        }
        return Post.json("/emails", body, {"Idempotency-Key": message.idempotency_key})

    def read_response(self, response: Response) -> Reading:
        document = parse_json(response.body)
        name = text_at(document, "name")
        # Only the text says which field failed validation.
        if response.status in (400, 422) and "`to`" in (text_at(document, "message") or ""):
            return Reading(code=name, error=INVALID_DESTINATION)
        return Reading(text_at(document, "id"), name, ERRORS.get(name or ""))

    def status_path(self, quoted_id: str) -> str:
        return f"/emails/{quoted_id}"

    def read_status(self, body: bytes) -> Receipt | None:
        document = parse_json(body)
        status = text_at(document, "last_event")
        return make_receipt(STATUSES, status, body, message_id=text_at(document, "id")) if status else None

    def read_check(self, response: Response) -> str | None:
        if text_at(parse_json(response.body), "name") == "restricted_api_key":
            return "api_key can only send; give it full access or turn polling off" if self.settings.polling else None
        return super().read_check(response)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        verify_standard_webhook(self.settings.webhook_secret, callback, prefix="svix")
        event = json_object(callback.body)
        topic, _, status = (text_at(event, "type") or "").partition(".")
        if topic != "email" or status in (*AFTER_DELIVERY, "received"):
            return []
        receipt = make_receipt(
            STATUSES,
            status,
            callback.body,
            message_id=text_at(event, "data", "email_id"),
            reference=text_at(event, "data", "tags", "gatecall_reference"),
            code=text_at(event, "data", "bounce", "type") or text_at(event, "data", "failed", "reason"),
        )
        return [receipt]
