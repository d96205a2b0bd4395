"""Keys, and how long evidence and personal data are kept."""

import re
import secrets
from base64 import b64decode, b64encode

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

KEY_BYTES = 32


def parse_keys(text: str) -> list[bytes]:
    """Read keys in base64, parted by commas or white space. The `ValueError` quotes none of them."""
    words = text.replace(",", " ").split()
    if not words or not all(re.fullmatch(r"[A-Za-z0-9+/]{43}=?", word) for word in words):
        raise ValueError(f"a key is {KEY_BYTES} bytes in base64 (44 characters)")
    return [b64decode(word[:43] + "=") for word in words]


def generate_keys() -> dict[str, str]:
    """New values for `KeySettings`."""
    return {name: b64encode(secrets.token_bytes(KEY_BYTES)).decode() for name in ("root", "signing", "lookup")}


class KeySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    root: SecretStr
    """Seals inputs, rows and contacts' keys. Keys of 32 random bytes in base64, comma-separated; the first seals."""
    signing: SecretStr
    """Ed25519 private keys, written like `root`; the first signs."""
    lookup: SecretStr
    """One key, for search, opt-outs and links. Never change it: every opt-out would be forgotten."""
    retired_public: str | None = None
    """The public halves of former signing keys, comma-separated, so that older evidence still verifies."""

    @field_validator("root", "signing", "retired_public", mode="before")
    @classmethod
    def _may_be_a_list(cls, value: object) -> object:
        return ",".join(map(str, value)) if isinstance(value, list) else value

    @field_validator("root", "signing", "lookup", "retired_public")
    @classmethod
    def _are_keys(cls, value: SecretStr | str | None) -> SecretStr | str | None:
        if isinstance(value, SecretStr):
            parse_keys(value.get_secret_value())
        elif value:
            parse_keys(value)
        return value

    @field_validator("lookup")
    @classmethod
    def _is_one_key(cls, value: SecretStr) -> SecretStr:
        if len(parse_keys(value.get_secret_value())) > 1:
            raise ValueError("give one key; the lookup key does not rotate")
        return value


class EvidenceSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    base_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#]+$")
    """The console's address, which starts every `evidence_uri`. If unset, an `evidence_uri` is a path."""
    personal_data_days: float = Field(default=1461, gt=0, le=36525)
    """A contact is erased this long after their trip or their last message, whichever is later, unless held."""
    sweep_interval: float = Field(default=86400, gt=0, allow_inf_nan=False)
    """Seconds between the console role's searches for contacts that are due for erasure."""
    audit_days: float | None = Field(default=None, gt=0, le=36525)
    """How long the audit topic keeps a record. If unset, for good. A legal hold does not extend it."""
