"""Reads phone numbers and email addresses. The libraries load on first use, since settings import this module."""

from functools import lru_cache

from msgspec import Struct

_LONGEST_EMAIL = 320


class Phone(Struct, frozen=True):
    number: str
    country: str | None
    kind: str
    """`mobile`, `fixed_line`, `fixed_line_or_mobile`, `toll_free`, `voip`, `other` or `unknown`."""


@lru_cache(maxsize=8192)
def read_phone(text: str, region: str | None) -> Phone | None:
    import phonenumbers

    try:
        number = phonenumbers.parse(text, region.strip().upper() if region else None)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return Phone(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164), None, "unknown")


@lru_cache(maxsize=8192)
def read_email(text: str) -> str | None:
    from email_validator import EmailNotValidError, validate_email

    try:
        return validate_email(text.strip(), check_deliverability=False).normalized
    except EmailNotValidError:
        return None
