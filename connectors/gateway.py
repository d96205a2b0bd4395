"""A team's own gateway, for either channel. docs/providers.md gives the protocol."""

import time
from collections.abc import Sequence

import msgspec

from connectors.base import BadCallback, Callback
from connectors.callbacks import header, json_object, reference_in, verify_standard_webhook
from connectors.exchange import Post, Response
from connectors.fields import BaseUrl, Secret, WebhookSecret
from connectors.http import INVALID_DESTINATION, HttpConnector, HttpSettings, Reading, json_headers, meaning_of
from connectors.reading import epoch_seconds, make_receipt, parse_json, seconds_to_wait, text_at
from connectors.vocabulary import Answer, Capabilities, Channel, Delivery, Message, Receipt, Reply, Trace, Verdict

STATUSES = {
    "pending": Delivery.PENDING,
    "delivered": Delivery.DELIVERED,
    "failed": Delivery.FAILED,
    "expired": Delivery.EXPIRED,
}
ERRORS = {400: INVALID_DESTINATION}


class GatewaySettings(HttpSettings):
    type: str = "gateway"
    """`gateway`."""
    channel: Channel
    """`sms` or `email`."""
    url: BaseUrl
    """Messages are posted to `{url}/messages`."""
    token: Secret | None = None
    """Sent as a bearer token."""
    webhook_secret: WebhookSecret | None = None
    """The Standard Webhooks secret that signs callbacks. Without it, they are refused."""
    idempotent: bool = False
    """Set this only if the gateway sends nothing more when a request repeats an `Idempotency-Key`."""
    polling: bool = True
    """Whether the gateway answers `GET {url}/messages/{id}`."""


def classify(status: int, retry_after_header: str | None, now: float, message_id: str | None = None) -> Answer:
    """What a gateway's response to a send proves, with no network. `message_id` is the `id` in its body."""
    meaning = meaning_of(status, message_id, ERRORS.get(status))
    return Answer(
        meaning.verdict,
        message_id if meaning.verdict is Verdict.ACCEPTED else None,
        seconds_to_wait(retry_after_header, now) if meaning.verdict is Verdict.THROTTLED else None,
        meaning.account_fault,
        Trace(status_code=status),
    )


class Gateway(HttpConnector[GatewaySettings]):
    Settings = GatewaySettings
    offers = tuple(Capabilities(channel=channel, polling=True, webhooks=True, expiry=True) for channel in Channel)
    check_path = "/messages/gatecall-check"

    def __init__(self, settings: GatewaySettings) -> None:
        super().__init__(settings, settings.url, json_headers(settings.token))

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            channel=self.settings.channel,
            idempotent=self.settings.idempotent,
            polling=self.settings.polling,
            webhooks=self.settings.webhook_secret is not None,
            expiry=True,
        )

    def compose(self, message: Message) -> Post:
        body: dict[str, object] = {
            "channel": message.channel,
            "to": message.to,
            "text": message.text,
            "reference": message.reference,
            "callback_url": message.callback_url,
            "expires_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(message.expires_at)),
        }
        if message.subject is not None:
            body["subject"] = message.subject
        if message.html is not None:
            body["html"] = message.html
        if message.headers:
            body["headers"] = message.headers
        return Post("/messages", msgspec.json.encode(body), {"Idempotency-Key": message.idempotency_key})

    def read_response(self, response: Response) -> Reading:
        document = parse_json(response.body)
        return Reading(text_at(document, "id"), text_at(document, "code"), ERRORS.get(response.status))

    def status_path(self, quoted_id: str) -> str:
        return f"/messages/{quoted_id}"

    def read_status(self, body: bytes) -> Receipt | None:
        return _receipt(parse_json(body), body)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        verify_standard_webhook(self.settings.webhook_secret, callback)
        event = json_object(callback.body)
        # Standard Webhooks does not sign the URL. A reference there is still one that only we could have made.
        if receipt := _receipt(event, callback.body, text_at(event, "reference") or reference_in(callback.url)):
            return [receipt]
        phone, text = text_at(event, "from"), text_at(event, "text")
        if phone and text is not None:
            # A retry is signed afresh, so only `sent_at` keeps a retried START from undoing a later STOP.
            sent_at = epoch_seconds(text_at(event, "sent_at")) or float(header(callback, "webhook-timestamp"))
            return [Reply(phone, text, sent_at)]
        raise BadCallback("the body holds neither a status nor a reply")


def _receipt(event: object, raw: bytes, reference: str | None = None) -> Receipt | None:
    status, code = text_at(event, "status"), text_at(event, "code")
    if status is None:
        return None
    return make_receipt(
        STATUSES,
        status,
        raw,
        message_id=text_at(event, "id"),
        reference=reference,
        code=code,
        opted_out=code == "opted_out",
    )
