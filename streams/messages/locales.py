"""Chooses the words and the date forms for a contact's locale."""

from collections.abc import Container
from typing import NamedTuple

from babel import Locale, UnknownLocaleError


class Voice(NamedTuple):
    phrasebook: str
    locale: str
    """It shares the phrasebook's language, and may be more exact: `en-GB` has English words and a 24-hour clock."""


def known_locale(text: str) -> str | None:
    """The usual spelling of a locale, however it was written: `pt_br.UTF-8` is `pt-BR`."""
    try:
        return str(Locale.parse(text.strip().replace("-", "_"))).replace("_", "-")
    except (ValueError, UnknownLocaleError):
        return None


def choose_voice(wanted: str, phrasebooks: Container[str]) -> Voice | None:
    """Drop parts from the end of `wanted` until it is a locale, then until there is a phrasebook for it."""
    locale = next(filter(None, map(known_locale, lineage(wanted.replace("_", "-")))), "")
    return next((Voice(name, locale) for name in lineage(locale) if name in phrasebooks), None)


def lineage(locale: str) -> list[str]:
    """`zh-Hant-TW`, `zh-Hant`, `zh`."""
    parts = locale.split("-")
    return ["-".join(parts[:length]) for length in range(len(parts), 0, -1)]
