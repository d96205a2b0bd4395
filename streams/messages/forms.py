"""A message with blanks for what differs between travellers who get the same news.

Running templates is the costly step, so they run once for each piece of news, and each traveller's message is a join.
"""

import re
from typing import NamedTuple, NoReturn

from jinja2 import TemplateRuntimeError


class Particulars(NamedTuple):
    """What goes in the blanks. An empty string means that there is none."""

    as_of: str
    booking_reference: str
    action_url: str
    acknowledge_url: str
    unsubscribe_url: str


# Unicode sets these code points aside for a program's own use, and `text.one_line` drops them from an event.
_MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_MARK = re.compile(f"([{_MARKS}])")


class Blank:
    """Stands for a particular in a template. It refuses any use that would have needed the real value."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_: object) -> NoReturn:
        raise TemplateRuntimeError(f"{self._name} can be printed, or tested with `if`, and nothing else")

    __str__ = __repr__ = __eq__ = __contains__ = __len__ = _refuse

    def __bool__(self) -> bool:
        return True


def blanks(present: tuple[bool, ...]) -> dict[str, Blank | str]:
    return {name: Blank(name) if there else "" for name, there in zip(Particulars._fields, present, strict=True)}


def printed(value: object) -> object:
    """What `{{ value }}` puts out."""
    if isinstance(value, Blank):
        return _MARKS[Particulars._fields.index(value._name)]
    return "" if value is None else value


class Form:
    def __init__(self, output: str) -> None:
        self._parts = _MARK.split(output)
        self._blanks = [(at, _MARKS.index(self._parts[at])) for at in range(1, len(self._parts), 2)]

    def fill(self, particulars: Particulars) -> str:
        parts = self._parts.copy()
        for at, which in self._blanks:
            parts[at] = particulars[which]
        return "".join(parts)
