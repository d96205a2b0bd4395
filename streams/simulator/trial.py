"""The part of the settings that a simulation needs."""

from collections.abc import Set
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streams.core.policy import Policy
from streams.documents import read_mapping
from streams.messages.settings import MessageSettings
from streams.mistakes import Mistake, explain


class _Ingress(BaseModel):
    public_url: str = "https://example.com"


class Trial(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, extra="forbid")

    policy: Policy = Field(default_factory=Policy)
    messages: MessageSettings = Field(default_factory=MessageSettings)
    ingress: _Ingress = _Ingress()

    def warnings(self, simulated: Set[str]) -> list[str]:
        """The policy's own, and one for each provider whose overrides had no part in a run with these providers."""
        return self.policy.warnings() + [
            f"policy.providers.{name} was not tried; give that `name` to a scenario's sms or email provider"
            for name in sorted(self.policy.providers.keys() - simulated)
        ]


def read_trial(path: Path | None) -> Trial:
    """From the service's settings, from only their `policy` and `messages` keys, or from a bare policy."""
    if path is None:
        return Trial()
    document = _without_nulls(read_mapping(path))
    try:
        if not document.keys() & {*Trial.model_fields, "kafka"}:
            return Trial(policy=Policy.model_validate(document))
        # The service's own keys are left for it to judge, since its secrets may not be here. A rule that has strayed
        # out of `policy` is kept, to be refused.
        kept = {*Trial.model_fields, *Policy.model_fields} - {"providers"}
        document = {key: value for key, value in document.items() if key in kept}
        if isinstance(document.get("ingress"), dict):
            document["ingress"] = _without_nulls(document["ingress"])
        return Trial.model_validate(document)
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None


def _without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


def without_jitter(policy: Policy) -> Policy:
    settings = policy.model_dump(mode="json")
    for rules in settings, *settings["countries"].values(), *settings["providers"].values():
        rules["jitter"] = 0
    return Policy.model_validate(settings)
