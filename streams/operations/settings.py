"""The canary's settings."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, StringConstraints, model_validator

CANARY_PREFIX = "gatecall-canary-"
"""Starts the id of a canary's itinerary, which keeps it out of the objectives."""

RouteName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class CanaryRoute(BaseModel):
    """One destination of the team's own. With no second one, no fallback can hide the route's failure."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    phone: SecretStr | None = None
    """A number in international format, to test texts to its country."""
    email: SecretStr | None = None
    """An address, to test email."""

    @model_validator(mode="after")
    def _has_one_destination(self) -> Self:
        if bool(self.phone) == bool(self.email):
            raise ValueError("give either phone or email; to test both, make two routes")
        return self


class CanarySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    routes: dict[RouteName, CanaryRoute] = Field(default_factory=dict)
    """Destinations, under names that become the metrics' `route` label. The canary is off without any."""
    interval: float = Field(default=900, ge=1, le=86400)
    """Seconds between one route's notifications. Each is a real message, which the provider charges for."""
    through_upstream: bool = False
    """Publish to the first upstream topic, to test intake too. Its other readers then see these events."""
