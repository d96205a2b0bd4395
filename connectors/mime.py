"""Writes the mail that goes over SMTP, and reads the delivery reports (RFC 3464) that come back."""

import hashlib
import re
from email import message_from_bytes, message_from_string
from email.header import Header
from email.message import Message as Part
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formatdate

from connectors.mail import MailSettings, header_form, headers_of, split_mailbox, subject_of
from connectors.reading import make_receipt
from connectors.vocabulary import Delivery, Message, Receipt

# `relayed` and `expanded` mean only that the mail went on, and a bounce can still follow.
ACTIONS = {
    **dict.fromkeys(["delayed", "relayed", "expanded"], Delivery.PENDING),
    "delivered": Delivery.DELIVERED,
    "failed": Delivery.FAILED,
}
_STATUS_TYPES = ("message/delivery-status", "message/global-delivery-status")
_OUR_MESSAGE_ID = re.compile(rb"^Message-ID:\s*<[0-9a-f]{32}\.([A-Za-z0-9_-]+)@", re.IGNORECASE | re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")


def message_id(reference: str) -> str:
    """SMTP returns no id. This one starts the Message-ID header, so it can be found in a relay's log."""
    return hashlib.sha256(reference.encode()).hexdigest()[:32]


def write_mail(settings: MailSettings, message: Message, recipient: str) -> bytes:
    """Everything is 7-bit, but for a recipient whose address is not."""
    domain = split_mailbox(settings.sender)[1].partition("@")[2]
    headers = {
        "From": header_form(settings.sender),
        "To": recipient,
        "Reply-To": settings.reply_to and header_form(settings.reply_to),
        "Subject": _encoded(subject_of(message)),
        "Date": formatdate(usegmt=True),
        "Message-ID": f"<{message_id(message.reference)}.{message.reference}@{domain}>",
        **headers_of(message),
    }
    body: Part = _text(message.text, "plain")
    if message.html:
        # No base64 line can hold this boundary.
        body = MIMEMultipart("alternative", "=_gatecall", [body, _text(message.html, "html")])
    # `email` would fold a long List-Unsubscribe into encoded words, which mailbox providers do not read.
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return head.encode() + body.as_bytes(policy=body.policy.clone(linesep="\r\n"))


def read_report(mail: bytes) -> Receipt | None:
    """None for mail that is no delivery report, such as an out-of-office reply."""
    blocks = _status_blocks(message_from_bytes(mail))
    # We send to one recipient, so any later block is about an alias's members.
    recipient = next((block for block in blocks if "Action" in block), None)
    if recipient is None:
        return None
    reference = _first_word(blocks[0], "Original-Envelope-Id")
    if not reference and (returned := _OUR_MESSAGE_ID.search(mail)):
        reference = returned[1].decode()
    code = _first_word(recipient, "Status")
    return make_receipt(
        ACTIONS,
        _first_word(recipient, "Action").lower(),
        mail,
        message_id=reference and message_id(reference),
        reference=reference,
        code=code,
        expired=code in ("4.4.7", "5.4.7"),
    )


def _encoded(subject: str) -> str:
    # Text that only looks like an encoded word must be encoded, or a reader would decode it.
    if subject.isascii() and "=?" not in subject and len(subject) <= 900:
        return subject
    return Header(subject, "utf-8", header_name="Subject").encode(linesep="\r\n")


def _text(text: str, subtype: str) -> MIMEText:
    return MIMEText(_LINE_END.sub("\r\n", text), subtype, "utf-8")


def _status_blocks(report: Part) -> list[Part]:
    part = next((part for part in report.walk() if part.get_content_type() in _STATUS_TYPES), None)
    blocks = list(part.walk())[1:] if part else []
    if len(blocks) == 1 and isinstance(rest := blocks[0].get_payload(), str):
        # `email` splits only the ASCII kind of report into blocks.
        blocks.append(message_from_string(rest.lstrip()))
    return blocks


def _first_word(block: Part, name: str) -> str:
    word = re.match(r"\s*([A-Za-z0-9._-]*)", str(block.get(name, "")))
    return word[1] if word else ""
