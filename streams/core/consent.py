"""What a traveller has asked for, and the one spelling of a phone or an address that it is filed under."""

from msgspec import Struct

from streams.core.destinations import read_email, read_phone

_STOP_WORDS = frozenset({"STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"})


class Choice(Struct, frozen=True):
    stop: bool
    at: float


def latest(old: Choice | None, new: Choice) -> Choice:
    """The later choice wins whichever arrived first, and STOP wins a tie."""
    return new if old is None or (new.at, new.stop) > (old.at, old.stop) else old


def read_reply(text: str) -> bool | None:
    """True for STOP, False for START, and None for any other reply."""
    word = text.strip().upper()
    if word in _STOP_WORDS:
        return True
    return False if word == "START" else None


def normal_phone(text: str, region: str | None = None) -> str | None:
    """The number in E.164, or None if it is not a possible one. A national number needs its region."""
    phone = read_phone(text, region)
    return phone.number if phone else None


def normal_email(text: str) -> str | None:
    """The address in lower case, for matching, or None if it is not one."""
    address = read_email(text)
    return address.lower() if address else None
