"""Every number that a decision depends on. Durations are in seconds."""

import hashlib
import json
from collections.abc import Iterator
from datetime import time
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_serializer, field_validator

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
EMAIL_ALLOWANCE = 10.0
"""How long the warnings expect a fallback to need, from our decision to the traveller's inbox."""
HANDOVER_ALLOWANCE = 30.0

Seconds = Annotated[float, Field(ge=0, le=3660 * DAY)]
Gap = Annotated[float, Field(ge=0.01, le=3660 * DAY)]


def _clock_time(value: object) -> object:
    if isinstance(value, str) and ":" in value:
        return value.zfill(5)
    if isinstance(value, time):
        return value
    raise ValueError("must be a time of day, as in 21:00")


ClockTime = Annotated[time, BeforeValidator(_clock_time)]


class Rules(BaseModel):
    """The settings that a country or a provider can override."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, validate_default=True)

    status_useful_for: Seconds = 6 * HOUR
    """How long after departure a cancellation, reinstatement or rebooking is worth telling."""
    arrival_useful_for: Seconds = 6 * HOUR
    """How long after arrival a diversion or a new arrival time is worth telling."""
    undated_useful_for: Seconds = DAY
    """How long news about a segment that no event has described is worth telling."""
    major_delay: Seconds = 30 * MINUTE
    """A departure this much later than in the last major notice is major."""
    urgent_within: Seconds = 48 * HOUR
    """Major news this close to departure is urgent."""
    gate_urgent_within: Seconds = 4 * HOUR
    """A gate or terminal change this close to departure is urgent."""
    email_first: bool = False
    """Send urgent and important news by email, with SMS as the fallback."""
    quiet_from: ClockTime = time(21)
    """Local time from which only urgent news is texted."""
    quiet_until: ClockTime = time(8)
    """Local time at which quiet hours end. The same as `quiet_from` turns them off."""
    attention_texts: int = Field(default=2, ge=1)
    """After this many texts to one phone about one itinerary within `attention_window`, the next one waits."""
    attention_window: Seconds = 10 * MINUTE
    """The span over which `attention_texts` are counted."""
    attention_wait: Seconds = 120
    """How long after the last text a further one starts. 0 turns the attention limit off."""
    attention_margin: Seconds = 5 * MINUTE
    """News that would be useful for less than this after the wait does not wait."""
    attempts: tuple[Seconds, ...] = Field(default=(0, 30, 120), min_length=1, max_length=20)
    """When each attempt is due, counted from the start of the channel."""
    send_window: Gap = 30 * MINUTE
    """How long after its start a channel may still send."""
    request_timeout: Gap = 10
    """How long a provider has to answer one request."""
    throttle_wait: Gap = 1
    """The first wait after a 429 with no Retry-After. It doubles each time."""
    throttle_wait_max: Gap = 30
    """The longest such wait."""
    jitter: float = Field(default=0.2, ge=0, le=1)
    """The most that is added to a wait, as a fraction of it. Deadlines get none."""
    poll_after: Gap = 5
    """The gap between acceptance and the first poll. Each later gap is twice the one before."""
    poll_gap_max: Gap = 15 * MINUTE
    """The longest gap between polls."""
    poll_for: Gap = DAY
    """How long after acceptance a message with no final delivery state is called unknown."""
    fallback_after: Seconds = 45
    """How long the first channel has to deliver before the other one starts."""
    fallback_share: float = Field(default=0.5, gt=0, le=1)
    """The fallback comes sooner if this share of the time for which the news stays useful is shorter."""
    call_after: Seconds = 10 * MINUTE
    """An urgent notification that is unconfirmed for this long goes on the call list."""

    @field_validator("attempts")
    @classmethod
    def _rising(cls, attempts: tuple[float, ...]) -> tuple[float, ...]:
        if any(later <= earlier for earlier, later in pairwise(attempts)):
            raise ValueError("each attempt must be later than the one before, as in [0, 30, 120]")
        return attempts

    @field_validator("quiet_from", "quiet_until")
    @classmethod
    def _local(cls, clock: time) -> time:
        if clock.tzinfo is not None:
            raise ValueError("give the traveller's local time with no offset, as in 21:00")
        return clock

    def _stated(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


class Policy(Rules):
    """The default rules, and the routes that differ from them."""

    name: str = Field(default="policy", pattern=r"^[A-Za-z0-9._-]{1,40}$")
    """Starts the version that evidence names. A digest of every setting ends it."""
    objective: Gap = 60
    """Urgent news should reach a traveller within this time. It only decides the warnings at start-up."""
    keep_for: Seconds = 30 * DAY
    """How long an itinerary is remembered after its trip, so that a replayed event sends nothing."""
    countries: dict[str, Rules] = {}
    """Overrides by the country of the contact's phone, as an ISO code such as `DE`."""
    providers: dict[str, Rules] = {}
    """Overrides by provider name. They outrank a country's."""

    @field_validator("countries")
    @classmethod
    def _known_countries(cls, countries: dict[str, Rules]) -> dict[str, Rules]:
        known: dict[str, Rules] = {}
        for code, rules in countries.items():
            from phonenumbers import SUPPORTED_REGIONS  # Slow to import, and most policies name no country.

            if code.upper() not in SUPPORTED_REGIONS:
                raise ValueError(f"{code} is not an ISO country code, such as GB or DE")
            if known.setdefault(code.upper(), rules) is not rules:
                raise ValueError(f"{code.upper()} is given twice")
        return known

    @field_serializer("countries", "providers")
    def _only_what_is_overridden(self, overrides: dict[str, Rules]) -> dict[str, Any]:
        return {key: rules.model_dump(mode="json", exclude_unset=True) for key, rules in overrides.items()}

    @cached_property
    def version(self) -> str:
        """Changes whenever any setting does."""
        settings = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return f"{self.name}-{hashlib.sha256(settings.encode()).hexdigest()[:12]}"

    @cached_property
    def _routes(self) -> dict[tuple[str | None, str | None], Rules]:
        return {}

    def rules(self, country: str | None, provider: str | None = None) -> Rules:
        """The rules of one route."""
        if country not in self.countries and provider not in self.providers:
            return self
        if (country, provider) not in self._routes:
            values = {name: getattr(self, name) for name in Rules.model_fields}
            for override in self.countries.get(country or ""), self.providers.get(provider or ""):
                values |= override._stated() if override else {}
            self._routes[country, provider] = Rules(**values)
        return self._routes[country, provider]

    def warnings(self) -> list[str]:
        """Valid settings that defeat the objective or each other, each named for the first route that shows it."""
        found: dict[str, str] = {}
        for provider in None, *self.providers:
            for country in None, *self.countries:
                keys = [f"policy.countries.{country}"] * bool(country) + [f"policy.providers.{provider}"] * bool(
                    provider
                )
                for fault in _faults(self.rules(country, provider), self.objective):
                    found.setdefault(fault, " with ".join(keys) or "policy")
        return [f"{route}: {fault}" for fault, route in found.items()]


def _faults(rules: Rules, objective: float) -> Iterator[str]:
    first = rules.attempts[0] * (1 + rules.jitter)
    if rules.fallback_after + first + EMAIL_ALLOWANCE > objective:
        delay = f", with a first attempt after {rules.attempts[0]:g} s," if first else ""
        yield (
            f"fallback_after of {rules.fallback_after:g} s{delay} leaves a fallback under {EMAIL_ALLOWANCE:g} s "
            f"to meet the {objective:g} s objective"
        )
    if max(first, rules.poll_after) >= rules.fallback_after:
        yield (
            f"fallback_after of {rules.fallback_after:g} s ends before the first attempt or poll, "
            "so without callbacks every traveller gets both a text and an email"
        )
    if rules.attempts[-1] >= rules.send_window:
        yield f"the attempt at {rules.attempts[-1]:g} s is never made: send_window is {rules.send_window:g} s"
    if rules.request_timeout > HANDOVER_ALLOWANCE:
        yield (
            f"request_timeout of {rules.request_timeout:g} s is over the {HANDOVER_ALLOWANCE:g} s that a restart "
            "can wait for a request, so restarts may cause unknown outcomes"
        )
    if rules.attention_texts == 1 and rules.attention_wait > objective:
        yield (
            f"attention_texts of 1 holds every second gate change for up to {rules.attention_wait:g} s, "
            f"past the {objective:g} s objective"
        )
