"""Reads phone numbers and email addresses. The libraries load on first use, since the settings import this module."""

import re
from functools import lru_cache

from msgspec import Struct

NOT_CAPABLE = frozenset({"fixed_line", "toll_free"})
_LONGEST_EMAIL = 254
_PLAIN_LOCAL_PART = re.compile(r"[A-Za-z0-9_+-]{1,31}(\.[A-Za-z0-9_+-]{1,32})?")


class Phone(Struct, frozen=True):
    number: str
    """In E.164."""
    country: str | None
    kind: str
    """As `phonenumbers` names it: `mobile`, `fixed_line`, `fixed_line_or_mobile`, `toll_free`, `unknown` and so on."""


@lru_cache(maxsize=8192)
def read_phone(text: str, region: str | None) -> Phone | None:
    """None unless it is a possible number. A national one is read only with its region, which is never guessed."""
    import phonenumbers

    try:
        number = phonenumbers.parse(text, region.strip().upper() if region else None)
    except phonenumbers.NumberParseException:
        return None
    # Stricter than `is_possible_number`, which lets through a number that lacks its area code.
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return Phone(
        phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164),
        phonenumbers.region_code_for_number(number)
        or phonenumbers.region_code_for_country_code(number.country_code or 0),
        phonenumbers.PhoneNumberType.to_string(phonenumbers.number_type(number)).lower(),
    )


def read_email(text: str) -> str | None:
    """The address to send to, or None if it is not one. The part before the @ keeps its case."""
    local_part, _, domain = text.strip().rpartition("@")
    if not _PLAIN_LOCAL_PART.fullmatch(local_part):
        return _validated(text.strip())
    # Validation is slow, and nearly all of it is about the domain, which travellers share.
    model = _validated(f"a@{domain}")
    return local_part + model[1:] if model and len(local_part) + len(model) - 1 <= _LONGEST_EMAIL else None


@lru_cache(maxsize=8192)
def _validated(address: str) -> str | None:
    from email_validator import EmailNotValidError, validate_email

    try:
        return validate_email(address, test_environment=True).normalized
    except EmailNotValidError:
        return None
