"""What a text costs, and how to keep it cheap (3GPP TS 23.038)."""

import re

_BASIC = (
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_EXTENDED = "^{}\\[]~|€\f"
_NOT_BASIC = re.compile(f"[^{re.escape(_BASIC)}]")
_NOT_GSM = re.compile(f"[^{re.escape(_BASIC + _EXTENDED)}]")

# Only what Spanish, French and German readers are used to losing in a text. Other languages' letters are left alone.
_STAND_INS = {
    **dict(zip("áâçêëíîïóôúûÿÀÁÂÈÊËÍÎÏÓÔÙÚÛ", "aaceeiiioouuyAAAEEEIIIOOUUU", strict=True)),
    **dict.fromkeys("\t\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2010\u2011\u2013\u2014\u2212\u00b7", "-"),
    **dict.fromkeys("`\u00b4\u2018\u2019\u201a\u02bc", "'"),
    **dict.fromkeys("«»\u201c\u201d\u201e", '"'),
    "œ": "oe",
    "Œ": "OE",
    "º": "o",
    "ª": "a",
    "…": "...",
    "→": "->",
}


def economise(text: str) -> str:
    """The text in GSM-7 if plainer spaces, punctuation and accents can get it there, or else unchanged."""
    try:
        return _NOT_GSM.sub(lambda match: _STAND_INS[match[0]], text)
    except KeyError:
        return text


def count_segments(text: str) -> int:
    if not _NOT_BASIC.search(text):
        return 1 if len(text) <= 160 else -(-len(text) // 153)
    if _NOT_GSM.search(text):
        return _pack([2 if character > "\uffff" else 1 for character in text], alone=70, each=67)
    return _pack([2 if character in _EXTENDED else 1 for character in text], alone=160, each=153)


def _pack(widths: list[int], *, alone: int, each: int) -> int:
    """Plain division would undercount, because a double-width character is never split."""
    if sum(widths) <= alone:
        return 1
    segments, room = 1, each
    for width in widths:
        if width > room:
            segments, room = segments + 1, each
        room -= width
    return segments
