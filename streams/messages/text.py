"""Makes an event's strings fit to put in a message."""

import re
from unicodedata import normalize
from urllib.parse import quote

MAX_LINK = 2048
_MAX_SUBJECT = 200
_WEB = re.compile(r"https?://[^\s/?#\\]\S*", re.IGNORECASE)
_NEEDS_QUOTING = re.compile(r"[^A-Za-z0-9._~:/?#\[\]@!$&()*+,;=%-]+")


def one_line(text: str | None, limit: int) -> str:
    """At most `limit` visible characters: no line break, control character or change of direction survives."""
    text = text or ""
    if not (text.isascii() and text.isprintable()):
        text = "".join(c for c in normalize("NFC", text) if c.isprintable() or c.isspace())
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def subject_line(text: str) -> str:
    # A mail library or reader would decode `=?...?=` (RFC 2047), and with it whatever it hides.
    return one_line(text, _MAX_SUBJECT).replace("=?", "= ?")


def web_link(url: str | None) -> str:
    """The URL in ASCII with no quotes or angle brackets, or nothing if it is not one http(s) link."""
    if not url or len(url) > MAX_LINK or not _WEB.fullmatch(url := url.strip()):
        return ""
    return _NEEDS_QUOTING.sub(lambda match: quote(match[0], errors="replace"), url)
