"""ItineraryChanged, the event that upstream sends. `itinerary_changed.avsc` describes each field.

The models take values as people write them and hold them in one spelling. Fields they do not know are ignored, so
that upstream can add some.
"""

from datetime import datetime
from string import punctuation
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from schemas.evidence import OPERATIONS
from schemas.kinds import TIME_KINDS, normal_kind
from schemas.values import UNREADABLE, instant, tidy, tidy_value

MAX_EVENT_BYTES = 2**20
MAX_SEGMENTS = 64
MAX_CHANGES = 2000
MAX_CONTACTS = 1000
MAX_ID = 200
MAX_TEXT = 1000
MAX_URL = 2048
MAX_CONTACT_TEXT = 320

_RESERVED_IDS = (OPERATIONS, ".", "..")
"""One would mix a traveller's evidence with the operators', and no `evidence_uri` could name the others."""
_CONSENTS = ("sms_consent", "marketing_consent")
_REFUSALS = frozenset(
    {"false", "no", "n", "0", "off", "none", "null", "nil", "n/a", "na", "_", "unknown", "declined", "denied"}
    | {"refused", "revoked", "withdrawn", "stop", "unsubscribed", "opt_out", "opted_out", "no_consent"}
)


def _capitals(value: object) -> object:
    """Full-width letters and digits become plain ones, or a text that names them would cost more segments."""
    return normalize("NFKC", value).upper() if isinstance(value, str) and len(value) <= MAX_ID else value


def _bare(code: str) -> str:
    """`UA.` or `#1018` would be missed by a search or an export by flight."""
    return code.removesuffix(".0").strip(punctuation + " ") or code


def _airport(code: str) -> str:
    if len(code) != 3 or not code.isascii() or not code.isalpha():
        raise ValueError("must be a three-letter IATA airport code")
    return code


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _at_most(limit: int) -> BeforeValidator:
    """pydantic's own `max_length` first collects an error for each bad item, which can take gigabytes."""

    def check(items: object) -> object:
        if isinstance(items, list | tuple) and len(items) > limit:
            raise ValueError(f"has more than {limit} items")
        return items

    return BeforeValidator(check)


Id = Annotated[str, StringConstraints(max_length=MAX_ID)]
Ids = Annotated[tuple[Annotated[Id, BeforeValidator(tidy_value)], ...], Field(fail_fast=True), _at_most(MAX_CONTACTS)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Code = Annotated[str, BeforeValidator(_capitals), Field(max_length=16), AfterValidator(_bare)]
Airport = Annotated[str, BeforeValidator(_capitals), AfterValidator(_airport)]
Instant = Annotated[datetime, BeforeValidator(instant)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, data: Any) -> Any:
        return cls._mend(tidy(data)) if isinstance(data, dict) else data

    @classmethod
    def _mend(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields


class Segment(_Record):
    segment_id: Id
    carrier: Code
    flight_number: Code
    origin: Airport
    destination: Airport
    departure: Instant
    arrival: Instant | None = None
    origin_tz: Id | None = None
    destination_tz: Id | None = None

    @field_validator("flight_number")
    @classmethod
    def _without_carrier(cls, number: str, info: ValidationInfo) -> str:
        if number.isdigit():
            return number
        rest = number.removeprefix(info.data.get("carrier", "")).lstrip(" -")
        return rest if rest[:1].isdigit() else number


class Change(_Record):
    kind: Annotated[Text, AfterValidator(normal_kind)]
    segment_id: Id
    previous: Text | None = None
    current: Text | None = None
    """For a time kind, this and `previous` are in `datetime.isoformat()`'s form, with the offset they came with."""
    contact_ids: Ids | None = None

    @field_validator("previous", "current", mode="before")
    @classmethod
    def _times_are_instants(cls, value: object, info: ValidationInfo) -> object:
        return instant(value).isoformat() if info.data.get("kind") in TIME_KINDS else value

    @field_validator("contact_ids")
    @classmethod
    def _names_someone(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        if not ids:
            raise ValueError("is empty, which could mean everyone or no one; use null for everyone")
        return ids


class Contact(_Record):
    """Takes anything with an id. Whether a phone, address, locale or zone can be used is for the core to judge."""

    contact_id: Id
    phone: str | None = Field(default=None, repr=False)
    phone_region: str | None = None
    email: str | None = Field(default=None, repr=False)
    locale: str | None = None
    time_zone: str | None = None
    role: str | None = None
    sms_consent: str | None = None
    marketing_consent: str | None = None

    @classmethod
    def _mend(cls, fields: dict[str, Any]) -> dict[str, Any]:
        for name, value in fields.items():
            if name in _CONSENTS:
                fields[name] = _consent(value)
            elif not isinstance(value, str) or len(value) > MAX_CONTACT_TEXT:
                fields[name] = UNREADABLE
        if "locale" in fields:
            fields["locale"] = fields["locale"].replace("_", "-")
        if "phone_region" in fields:
            fields["phone_region"] = fields["phone_region"].upper()
        return fields


def _consent(value: object) -> str | None:
    """Any text counts as a basis for consent, so the usual ways of writing "no" must not get through as text."""
    if value is True:
        return "true"
    if not isinstance(value, str) or value.lower().replace("-", "_").replace(" ", "_") in _REFUSALS:
        return None
    return value[:MAX_CONTACT_TEXT]


def _each_with_an_id(contacts: Any) -> Any:
    """A contact whose id is missing or taken is named by position, so that they are still told, or still missed."""
    if not isinstance(contacts, list | tuple):
        return contacts
    named: dict[str, dict[str, Any]] = {}
    for position, given in enumerate(contacts):
        contact = given if isinstance(given, dict) else dict(given) if isinstance(given, Contact) else {}
        name = tidy_value(contact.get("contact_id"))
        if not isinstance(name, str) or not 0 < len(name) <= MAX_ID or named.get(name, contact) != contact:
            name = f"unnamed-{position}"
            while name in named:
                name += "+"
            contact = contact | {"contact_id": name}
        named[name] = contact
    return list(named.values())


class ItineraryChanged(_Record):
    event_id: Id
    itinerary_id: Id
    itinerary_version: int = Field(ge=1, lt=2**63)
    occurred_at: Instant
    booking_reference: Id | None = Field(default=None, repr=False)
    action_url: Annotated[str, StringConstraints(max_length=MAX_URL)] | None = Field(default=None, repr=False)
    urgency: Annotated[Literal["urgent", "important", "low"], BeforeValidator(_lower)] | None = None
    category: Annotated[Literal["operational", "marketing"], BeforeValidator(_lower)] = "operational"
    useful_until: Instant | None = None
    segments: Annotated[tuple[Segment, ...], _at_most(MAX_SEGMENTS)]
    changes: Annotated[tuple[Change, ...], _at_most(MAX_CHANGES)]
    contacts: Annotated[tuple[Contact, ...], BeforeValidator(_each_with_an_id), _at_most(MAX_CONTACTS)]

    @field_validator("itinerary_version", mode="before")
    @classmethod
    def _not_a_flag(cls, version: object) -> object:
        if isinstance(version, bool):
            raise ValueError("must be a whole number")
        return version

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.itinerary_id == self.booking_reference:
            raise ValueError("itinerary_id: is stored in the clear, so it must not be the booking reference")
        if self.itinerary_id in _RESERVED_IDS:
            raise ValueError(f"itinerary_id: must not be one of {', '.join(map(repr, _RESERVED_IDS))}")
        described: dict[str, Segment] = {}
        for position, segment in enumerate(self.segments):
            if (first := described.setdefault(segment.segment_id, segment)) is not segment and first != segment:
                raise ValueError(f"segments.{position}.segment_id: is already the id of another segment")
        return self
