"""Amazon SES v2. It tells of delivery through a configuration set that publishes to SNS."""

import time
from collections.abc import Mapping, Sequence
from typing import Self

import msgspec
from pydantic import Field, model_validator

from connectors.base import BadCallback, Callback
from connectors.exchange import NoResponse, Post, Response
from connectors.fields import BaseUrl, Secret
from connectors.http import ACCOUNT_FAULT, INVALID_DESTINATION, THROTTLED, Api, HttpConnector, HttpSettings, Reading
from connectors.mail import MailSettings, header_form, headers_of, recipient_of, split_mailbox, subject_of
from connectors.reading import make_receipt, parse_json, text_at
from connectors.sigv4 import Signer
from connectors.sns import Topic
from connectors.vocabulary import Capabilities, Channel, Delivery, Message, Receipt, Reply, Verdict

# SES has stopped trying after any bounce, even one that it calls transient.
EVENTS = {
    **dict.fromkeys(["Send", "DeliveryDelay"], Delivery.PENDING),
    "Delivery": Delivery.DELIVERED,
    **dict.fromkeys(["Bounce", "Reject", "Rendering Failure"], Delivery.FAILED),
}
NOT_ABOUT_DELIVERY = ("Complaint", "Open", "Click", "Subscription")
# Polls use other words and list every event. The first of these that is present decides.
INSIGHTS = {
    **dict.fromkeys(["BOUNCE", "REJECT", "RENDERING_FAILURE"], Delivery.FAILED),
    "DELIVERY": Delivery.DELIVERED,
    **dict.fromkeys(["DELIVERY_DELAY", "SEND"], Delivery.PENDING),
}
ERRORS = {
    **dict.fromkeys(["TooManyRequestsException", "ThrottlingException", "Throttling"], THROTTLED),
    "AccountSuspendedException": ACCOUNT_FAULT,
    "LimitExceededException": ACCOUNT_FAULT,
    "MailFromDomainNotVerifiedException": ACCOUNT_FAULT,
    "NotFoundException": ACCOUNT_FAULT,
    "SendingPausedException": ACCOUNT_FAULT,
}


class SesSettings(HttpSettings, MailSettings):
    type: str = "ses"
    """`ses`."""
    region: str = Field(pattern=r"^[a-z]+(-[a-z]+)+-[0-9]+$")
    """Such as `eu-west-1`."""
    access_key_id: Secret | None = None
    """If unset, the AWS default chain is used, which covers a pod's or an instance's role."""
    secret_access_key: Secret | None = None
    """Goes with `access_key_id`."""
    session_token: Secret | None = None
    """Goes with a temporary `access_key_id`."""
    configuration_set: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    """The configuration set that publishes events, unless it is the identity's default."""
    topic_arn: str | None = Field(default=None, pattern=r"^arn:aws[a-z-]*:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$")
    """The only SNS topic whose callbacks are taken. Without it, they are refused."""
    polling: bool = False
    """Ask for message insights, which need Virtual Deliverability Manager and allow one call a second."""
    url: BaseUrl | None = None
    """The API's address, if not `https://email.{region}.amazonaws.com`."""
    sns_url: BaseUrl | None = None
    """The only address trusted for signing certificates, if not `https://sns.{region}.amazonaws.com`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.access_key_id is None) != (self.secret_access_key is None):
            raise ValueError("set access_key_id and secret_access_key together")
        if self.topic_arn and self.topic_arn.split(":")[3] != self.region:
            raise ValueError("topic_arn must name a topic in the same region")
        return self


class Ses(HttpConnector[SesSettings]):
    Settings = SesSettings
    offers = (Capabilities(channel=Channel.EMAIL, webhooks=True),)
    request_id_header = "x-amzn-requestid"
    check_path = "/v2/email/account"

    def __init__(self, settings: SesSettings) -> None:
        url = settings.url or f"https://email.{settings.region}.amazonaws.com"
        super().__init__(settings, url, {"Content-Type": "application/json"})
        keys = None
        if settings.access_key_id and settings.secret_access_key:
            token = settings.session_token.get_secret_value() if settings.session_token else None
            keys = settings.access_key_id.get_secret_value(), settings.secret_access_key.get_secret_value(), token
        self._signer = Signer("ses", settings.region, keys)
        sns = Api(settings.sns_url or f"https://sns.{settings.region}.amazonaws.com", {}, settings)
        self._topic = Topic(settings.topic_arn, sns) if settings.topic_arn else None
        self._from = header_form(settings.sender)
        self._reply_to = settings.reply_to and [header_form(settings.reply_to)]

    @property
    def capabilities(self) -> Capabilities:
        return msgspec.structs.replace(self.offers[0], polling=self.settings.polling, webhooks=bool(self._topic))

    def compose(self, message: Message) -> Post:
        recipient = recipient_of(message)
        if not recipient.isascii():
            raise NoResponse(Verdict.REFUSED, "international_address")
        parts = {"Text": message.text, "Html": message.html}
        content = {
            "Subject": {"Data": subject_of(message), "Charset": "UTF-8"},
            "Body": {name: {"Data": data, "Charset": "UTF-8"} for name, data in parts.items() if data},
            "Headers": [{"Name": name, "Value": value} for name, value in headers_of(message).items()],
        }
        body = {
            "FromEmailAddress": self._from,
            "ReplyToAddresses": self._reply_to,
            "Destination": {"ToAddresses": [recipient]},
            "Content": {"Simple": content},
            "ConfigurationSetName": self.settings.configuration_set,
            "EmailTags": [{"Name": "gatecall_reference", "Value": message.reference}],
        }
        return Post.json("/v2/email/outbound-emails", body)

    async def request(
        self, method: str, path: str, timeout: float, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Response:
        deadline = time.monotonic() + timeout
        signature = await self._signer.sign(method, self.api.url + path, body, timeout / 2)
        return await super().request(method, path, deadline - time.monotonic(), body, signature)

    def read_response(self, response: Response) -> Reading:
        document = parse_json(response.body)
        name = _error_name(response)
        # Only the text tells a day's quota from a rate, and whose address is at fault.
        text = (text_at(document, "message") or text_at(document, "Message") or "").lower()
        error = ERRORS.get(name)
        if "daily message quota" in text or (
            "not verified" in text and split_mailbox(self.settings.sender)[1].lower() in text
        ):
            error = ACCOUNT_FAULT
        elif name == "BadRequestException" and text.startswith(("illegal address", "local address", "domain ")):
            error = INVALID_DESTINATION
        return Reading(text_at(document, "MessageId"), name, error)

    def status_path(self, quoted_id: str) -> str:
        return f"/v2/email/insights/{quoted_id}/"

    def read_status(self, body: bytes) -> Receipt | None:
        document = parse_json(body)
        seen = {event["Type"] for insight in document["Insights"] for event in insight["Events"]}
        status = next((status for status in INSIGHTS if status in seen), None)
        return make_receipt(INSIGHTS, status, body, message_id=text_at(document, "MessageId")) if status else None

    def read_check(self, response: Response) -> str | None:
        # Sound credentials that may only send are denied this call.
        return None if _error_name(response) == "AccessDeniedException" else super().read_check(response)

    async def read_callback(self, callback: Callback) -> Sequence[Receipt | Reply]:
        if self._topic is None:
            raise BadCallback("topic_arn is not set")
        message = await self._topic.open(callback.body) or ""
        event = parse_json(message)
        status = text_at(event, "eventType") or text_at(event, "notificationType")
        if status is None or status in NOT_ABOUT_DELIVERY:
            return []
        code = text_at(event, "bounce", "bouncedRecipients", 0, "status")
        receipt = make_receipt(
            EVENTS,
            status,
            message.encode(),
            message_id=text_at(event, "mail", "messageId"),
            reference=text_at(event, "mail", "tags", "gatecall_reference", 0),
            code=code or text_at(event, "bounce", "bounceType"),
            expired=code == "4.4.7",
        )
        return [receipt]

    async def aclose(self) -> None:
        await super().aclose()
        if self._topic:
            await self._topic.aclose()


def _error_name(response: Response) -> str:
    name = response.headers.get("x-amzn-errortype") or text_at(parse_json(response.body), "__type") or ""
    return name.partition(":")[0].rpartition("#")[2]
