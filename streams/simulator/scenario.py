"""A scenario file. docs/simulator.md describes its keys."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from connectors.vocabulary import Delivery
from schemas.itinerary import Instant
from streams.documents import read_mapping
from streams.mistakes import Mistake, explain

Seconds = Annotated[float, Field(ge=0, le=1e9)]


def _answer(value: object) -> object:
    text = str(value).strip().lower()
    if text in ("unreachable", "timeout"):
        return text
    if text.isascii() and text.isdigit() and len(text) == 3 and 200 <= int(text) < 600:
        return int(text)
    raise ValueError("must be an HTTP status code, unreachable or timeout")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Scripted(_Part):
    """What a provider does with one send request."""

    answer: Annotated[int | Literal["unreachable", "timeout"], BeforeValidator(_answer)] = 202
    retry_after: str | None = None
    receipts: tuple[tuple[Seconds, Delivery], ...] = ()


UNSCRIPTED = Scripted(receipts=((3, Delivery.DELIVERED),))


class Script(_Part):
    """One channel's provider."""

    name: str | None = None
    idempotent: bool = False
    webhooks: bool = True
    polling: bool = True
    requests: tuple[Scripted, ...] = ()


class Reply(_Part):
    sender: str = Field(alias="from")
    text: str


class Acknowledge(_Part):
    itinerary_id: str
    contact_id: str


class Happening(_Part):
    at: Seconds = 0
    event: dict[str, Any] | None = None
    """Checked when its time comes: as in service, an invalid event is a dead letter and the rest goes on."""
    reply: Reply | None = None
    acknowledge: Acknowledge | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.event, self.reply, self.acknowledge].count(None) != 2:
            raise ValueError("needs exactly one of event, reply and acknowledge")
        return self


class Scenario(_Part):
    title: str = ""
    start: Instant
    jitter: bool = True
    inputs: tuple[Happening, ...]
    sms: Script = Script()
    email: Script = Script()


def read_scenario(path: Path) -> Scenario:
    try:
        return Scenario.model_validate({"title": path.stem, **read_mapping(path)})
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None
