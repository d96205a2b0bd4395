"""What the email connectors share: the sender, and keeping text as text in addresses and headers."""

import re
from email.utils import formataddr, getaddresses
from typing import Annotated

from pydantic import AfterValidator

from connectors.base import ProviderSettings
from connectors.exchange import NoResponse
from connectors.vocabulary import Message, Verdict

_ADDRESS = re.compile(r'[^ @<>()\[\],;:"\\]+@[^ @<>()\[\],;:"\\]+')
_NAMED = re.compile(r"(.*?) *<([^<>]*)>")
_HEADER_NAME = re.compile(r"[A-Za-z0-9-]{1,76}")
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_OURS = frozenset({"from", "sender", "to", "cc", "bcc", "reply-to", "subject", "date", "message-id", "mime-version"})


def split_mailbox(mailbox: str) -> tuple[str, str]:
    """The name and the address in `Name <address>`, where the name may be absent or, as people type it, unquoted."""
    named = _NAMED.fullmatch(mailbox)
    name, address = named.groups() if named else ("", mailbox)
    address = plain_address(address)
    if name.startswith('"'):
        name = getaddresses([mailbox])[0][0]
    if not address.isascii() or not name.isprintable() or "<" in name:
        raise ValueError("must be one address, with only ASCII before the @")
    return name, address


def plain_address(address: str) -> str:
    """One address and nothing else, with its domain in ASCII."""
    if len(address) > 254 or not address.isprintable() or not _ADDRESS.fullmatch(address):
        raise ValueError("must be an email address, or a name and then an address in angle brackets")
    if address.isascii():
        return address

    import idna

    local, _, domain = address.partition("@")
    return f"{local}@{idna.encode(domain, uts46=True).decode()}"


def _mailbox(text: str) -> str:
    split_mailbox(text)
    return text


Mailbox = Annotated[str, AfterValidator(_mailbox)]


class MailSettings(ProviderSettings):
    sender: Mailbox
    """Whom mail comes from, such as `Example Air <alerts@example.com>`."""
    reply_to: Mailbox | None = None
    """Where travellers' replies go, if not to the sender."""


def header_form(mailbox: str) -> str:
    """A mailbox from the settings, quoted or encoded as a header needs."""
    return formataddr(split_mailbox(mailbox))


def recipient_of(message: Message) -> str:
    try:
        return plain_address(message.to)
    except ValueError:
        raise NoResponse(Verdict.INVALID_DESTINATION, "malformed_address") from None


def subject_of(message: Message) -> str:
    return _BREAKS.sub(" ", message.subject or "")


def headers_of(message: Message) -> dict[str, str]:
    """The message's extra headers. Raises `ValueError` for one that would add a line or a recipient."""
    for name, value in message.headers.items():
        if not _HEADER_NAME.fullmatch(name) or name.lower() in _OURS or name.lower().startswith("content-"):
            raise ValueError("a header's name is malformed or reserved")
        if not (value.isascii() and value.isprintable() and len(name) + len(value) <= 996):
            raise ValueError("a header's value is not one line of ASCII")
    return message.headers
