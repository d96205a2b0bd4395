"""Kinds of setting that several connectors have. A wrong one is found at start-up, not at the first send."""

import re
from base64 import b64decode
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, HttpUrl, SecretStr, ValidationError


def _base_url(text: str) -> str:
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError("must be a URL that starts with https:// or http://") from None
    if url.username or url.password or url.query is not None or url.fragment is not None:
        raise ValueError("must hold no credentials, query or fragment")
    return str(url).rstrip("/")


def _secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("must be one line of ASCII text, and not empty")
    return SecretStr(text)


def _password(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value()
    if not (text and text.isprintable()):
        raise ValueError("must be one line of text, and not empty")
    return secret


def _sms_sender(text: str) -> str:
    if re.fullmatch(r"(?=.*[A-Za-z])[A-Za-z0-9 &._+-]{1,11}", text):
        return text
    number = re.sub(r"[\s().-]", "", text)
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}|[0-9]{3,8}", number):
        raise ValueError("must be a number with + and its country code, a short code, or a name of up to 11 letters")
    return number


def _webhook_secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().removeprefix("whsec_").rstrip("=")
    try:
        key = b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("must be base64, with or without whsec_ in front")
    return secret


def _ca_file(path: Path) -> Path:
    import ssl

    try:
        ssl.create_default_context(cafile=path)
    except OSError:
        raise ValueError("must be a readable file of PEM certificates") from None
    return path


BaseUrl = Annotated[str, AfterValidator(_base_url)]
Secret = Annotated[SecretStr, AfterValidator(_secret)]
Password = Annotated[SecretStr, AfterValidator(_password)]
SmsSender = Annotated[str, AfterValidator(_sms_sender)]
WebhookSecret = Annotated[Secret, AfterValidator(_webhook_secret)]
CaFile = Annotated[Path, AfterValidator(_ca_file)]
