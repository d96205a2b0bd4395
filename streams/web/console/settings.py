"""Where the console listens, and who may use it."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, SecretStr, StringConstraints

UserName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$")]


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    AUDITOR = "auditor"

    @classmethod
    def _missing_(cls, value: object) -> "Role | None":
        return cls.__members__.get(str(value).strip().upper())

    def covers(self, other: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class UserSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    password: SecretStr = Field(min_length=12)
    """At least 12 characters. Give it through the environment or the folder of secrets."""
    role: Role = Role.VIEWER
    """A `viewer` sees redacted events. An `operator` also reveals and acts. An `auditor` also exports and erases."""


class ConsoleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """Where the console listens. Anywhere but loopback, put it behind a proxy that ends TLS."""
    port: int = Field(default=0, ge=0, le=65535)
    """0 takes a free port, which is logged."""
    users: dict[UserName, UserSettings] = {}
    """Who may sign in, by the name that the evidence will show. The console does not start without one."""
    session_hours: float = Field(default=12, gt=0, le=168)
    """How long a sign-in lasts."""
