"""The Avro schemas that ship in this package, by file name without `.avsc`."""

import json
from functools import cache
from importlib.resources import files

from fastavro import parse_schema
from fastavro.types import Schema


@cache
def text(name: str) -> str:
    """The schema as a registry takes it."""
    return (files("schemas") / f"{name}.avsc").read_text(encoding="utf-8")


@cache
def parsed(name: str) -> Schema:
    """The schema as fastavro takes it."""
    return parse_schema(json.loads(text(name)))
