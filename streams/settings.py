"""Every setting, from a YAML file, the environment and a folder of secrets."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    NestedSecretsSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from connectors.catalogue import AnyProviderSettings
from schemas.registry import RegistrySettings
from streams.core.policy import Policy
from streams.documents import read_mapping
from streams.evidence.settings import EvidenceSettings, KeySettings
from streams.messages.settings import MessageSettings
from streams.mistakes import Mistake, explain
from streams.operations.settings import CanarySettings
from streams.runtime.connection import KafkaSettings
from streams.topics import Topics
from streams.web.console.settings import ConsoleSettings
from streams.web.ingress.settings import IngressSettings

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")]


class MonitoringSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """Where `/metrics`, `/healthz` and `/readyz` listen."""
    port: int = Field(default=0, ge=0, le=65535)
    """0 takes a free port, which is logged, so that several processes can share a host."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        env_prefix="GATECALL_",
        env_nested_delimiter="__",
        secrets_prefix="",
    )

    prefix: Name = "gatecall"
    """Starts the name of every topic, consumer group and transactional id of ours."""
    partitions: int = Field(default=12, ge=1, le=1024)
    """The most workers that can share the load. It is fixed for the life of a prefix."""
    upstream_topics: list[Name] = Field(default=["itinerary.changed"], min_length=1)
    """The topics that carry ItineraryChanged events."""
    shadow: bool = False
    """Decide and record, but send nothing."""
    kafka: KafkaSettings
    registry: RegistrySettings
    keys: KeySettings
    providers: dict[Name, AnyProviderSettings] = Field(min_length=1)
    """Provider accounts, under names of your choice."""
    policy: Policy = Field(default_factory=Policy)
    messages: MessageSettings = Field(default_factory=MessageSettings)
    evidence: EvidenceSettings = Field(default_factory=EvidenceSettings)
    ingress: IngressSettings = Field(default_factory=IngressSettings)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings)
    canary: CanarySettings = Field(default_factory=CanarySettings)
    monitoring: MonitoringSettings = Field(default_factory=MonitoringSettings)

    @model_validator(mode="after")
    def _policy_names_known_providers(self) -> Self:
        if strangers := self.policy.providers.keys() - self.providers.keys():
            raise ValueError(
                f"policy.providers.{min(strangers)} is not one of the providers: {', '.join(self.providers)}"
            )
        return self

    @property
    def topics(self) -> Topics:
        return Topics(self.prefix, self.partitions)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, NestedSecretsSettingsSource(file_secret_settings), init_settings


def _stated(values: dict[Any, Any]) -> dict[str, Any]:
    """A key left empty takes its default."""
    return {str(k): _stated(v) if isinstance(v, dict) else v for k, v in values.items() if v is not None}


def load_settings(path: Path) -> Settings:
    """The environment outranks files of secrets, which outrank the settings file.

    Secrets are read from `$GATECALL_SECRETS_DIR`, or else from a `secrets` folder beside the settings file.
    """
    beside = path.parent / "secrets"
    secrets = os.environ.get("GATECALL_SECRETS_DIR") or (beside if beside.is_dir() else None)
    try:
        return Settings(_secrets_dir=secrets, **_stated(read_mapping(path)))
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None
    except SettingsError as error:
        raise Mistake(str(error)) from None
