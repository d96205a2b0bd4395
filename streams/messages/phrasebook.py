"""The shape of a language's file. `templates/en.yaml` is the commented example."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

OTHER = "other"
VALUED_KINDS = ("departure_time", "arrival_time", "gate", "terminal", "seat")
"""The kinds whose sentences need a new value."""
KINDS = ("cancelled", "reinstated", "rebooked", "diverted", *VALUED_KINDS)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Names(_Section):
    flight: str
    dated: str
    again: str
    unknown: str


class Words(_Section):
    as_of: str
    booking: str
    action: str
    acknowledge: str
    acknowledge_short: str
    unsubscribe: str
    more_changes: str
    left_out: str
    operational_footer: str
    marketing_footer: str


class Phrases(_Section):
    title: str
    text: str
    advice: str = ""
    label: str = ""


class Phrasebook(_Section):
    names: Names
    words: Words
    changes: dict[str, Phrases]
    offers: dict[str, Phrases]

    @field_validator("changes", "offers")
    @classmethod
    def _covers_any_kind(cls, kinds: dict[str, Phrases]) -> dict[str, Phrases]:
        if OTHER not in kinds:
            raise ValueError(f"needs the key {OTHER}, for kinds that have no phrases of their own")
        return kinds


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it key by key, so that a file need hold only what differs."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = overlay(base[key], value)
        else:
            merged[key] = "" if value is None else value
    return merged
