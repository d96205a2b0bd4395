"""Reads the files of events that people write: one JSON object, an array of them, or JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from schemas.itinerary import Change, Contact, ItineraryChanged, Segment
from streams.mistakes import Mistake, explain

MAX_CHARACTERS = 256 * 2**20

_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Files joined with `cat` keep their byte order marks.
_EVENT_FIELDS = frozenset(ItineraryChanged.model_fields)
_PART_FIELDS = {
    "segments": frozenset(Segment.model_fields),
    "changes": frozenset(Change.model_fields),
    "contacts": frozenset(Contact.model_fields),
}


def read_events(path: Path, ignored: set[str]) -> Iterator[ItineraryChanged]:
    """Raises `Mistake` at the first fault. Fields that are not in the contract are added to `ignored`."""
    place = None
    for place, document in _documents(path):
        try:
            if not isinstance(document, dict):
                raise Mistake("an event must be a JSON object")
            _check_names(document, ignored)
            yield ItineraryChanged.model_validate(document)
        except ValidationError as error:
            raise Mistake(f"{place}: {explain(error)}") from None
        except Mistake as mistake:
            raise Mistake(f"{place}: {mistake}") from None
    if place is None:
        raise Mistake(f"{path} holds no events")


def _documents(path: Path) -> Iterator[tuple[str, Any]]:
    text = _text(path)
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            fault = error.msg.removesuffix(" at")
            raise Mistake(f"{path}, line {error.lineno}, column {error.colno}: not JSON: {fault}") from None
        except RecursionError:
            raise Mistake(f"{path}, line {line}: the JSON is nested too deeply") from None
        except ValueError:
            raise Mistake(f"{path}, line {line}: a number has too many digits") from None
        except Mistake as mistake:
            raise Mistake(f"{path}, in the JSON that starts on line {line}: {mistake}") from None
        if isinstance(document, list):
            yield from ((f"{path}, event {n} of the array on line {line}", e) for n, e in enumerate(document, 1))
        else:
            yield f"{path}, line {line}", document


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Mistake(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise Mistake(f"{path} is larger than {MAX_CHARACTERS // 2**20} MiB; split it")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Mistake(f"the key {name[:64]!r} is repeated")
    return document


def _check_names(event: dict[str, Any], ignored: set[str]) -> None:
    """Avro would drop a misspelt optional field unseen, and with `sms_consent` goes the text."""
    records = [("", event, _EVENT_FIELDS)]
    for part, known in _PART_FIELDS.items():
        if isinstance(items := event.get(part), list):
            records += [(f"{part}.", item, known) for item in items if isinstance(item, dict)]
    for within, record, known in records:
        for name in sorted(record.keys() - known):
            if (path := within + name[:64]) in ignored:
                continue
            if meant := get_close_matches(name[:64].lower(), known - record.keys(), n=1, cutoff=0.85):
                raise Mistake(f"there is no field {path!r}; did you mean {meant[0]!r}?")
            ignored.add(path)
