"""Reads a change's kind as people write it.

An unknown kind gets a generic, low-urgency notice. So a known kind in another spelling must be recognised or refused:
passed through, it would turn a cancellation into an email that can wait.
"""

import re
from functools import lru_cache
from unicodedata import normalize

SYNONYMS = {
    "cancelled": ("canceled", "cancel", "cancellation", "cancelation", "cnl", "cncl", "cnx", "cxl", "cxld"),
    "reinstated": ("reinstate", "reinstatement", "uncancelled", "uncanceled"),
    "rebooked": ("rebook", "rebooking"),
    "diverted": ("divert", "diversion"),
    "departure_time": ("departure", "delay", "delayed", "departure_delay", "departure_delayed", "retimed"),
    "arrival_time": ("arrival", "arrival_delay", "arrival_delayed"),
    "gate": ("departure_gate",),
    "terminal": ("departure_terminal",),
    "seat": ("seats", "seat_assignment"),
}
TIME_KINDS = frozenset({"departure_time", "arrival_time"})
MAX_KIND = 64

_FILLER = frozenset({"flight", "segment", "leg", "trip", "new", "change", "changed", "update", "updated"})
_SPELLINGS = {name.replace("_", ""): kind for kind, others in SYNONYMS.items() for name in (kind, *others)}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=1024)
def normal_kind(text: str) -> str:
    """The known kind that `text` means, else `text` in snake case. Raises ValueError for a near miss."""
    text = normalize("NFKC", text)
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    if not 0 < len("_".join(words)) <= MAX_KIND or not text.isprintable():
        raise ValueError(f"must be a name of up to {MAX_KIND} characters, such as 'cancelled'")
    telling = [word for word in words if word not in _FILLER] or words
    if kind := _SPELLINGS.get("".join(telling)) or _SPELLINGS.get("".join(_WORD.findall(text.lower()))):
        return kind
    if telling[0] in ("cancelled", "canceled"):
        raise ValueError("is too like 'cancelled' to be a new kind; write 'cancelled', or choose another name")
    for spelling, kind in _SPELLINGS.items():
        if _is_slip("".join(telling), spelling):
            raise ValueError(f"looks like a misspelling of '{kind}'; correct it, or give a new kind a distinct name")
    return "_".join(words)


def _is_slip(written: str, meant: str) -> bool:
    # A first letter is rarely mistyped, and it is all that parts real words: `date` and `gate`, `reverted`, `diverted`.
    allowed = (len(meant) > 3) + (len(meant) > 7) - (meant[0] not in written[:2])
    return _within(written, meant, allowed)


def _within(a: str, b: str, edits: int) -> bool:
    """Whether that many added, dropped, replaced or swapped letters can turn `a` into `b`."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b or edits <= 0:
        return a == b
    rests = (a[1:], b), (a, b[1:]), (a[1:], b[1:]), (a[1:2] + a[:1] + a[2:], b)
    return any(_within(x, y, edits - 1) for x, y in rests)
