"""A bundle as a page to read and print."""

from collections.abc import Iterable, Iterator
from importlib.resources import files

import msgspec
from jinja2 import Environment


def report(lines: Iterable[bytes]) -> Iterator[str]:
    """HTML with no script and no outside asset, in pieces. `lines` are a bundle's, as `Bundle.lines` gives them."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string((files("streams.evidence") / "report.html").read_text(encoding="utf-8"))
    return template.generate(lines=map(msgspec.json.decode, lines))
