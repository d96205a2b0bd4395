"""Finds a connector by its `type`. Only the modules that a configuration names are imported."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationError

from connectors.base import Connector, ProviderSettings

ENTRY_POINT_GROUP = "gatecall.connectors"

BUILT_IN = {
    "gateway": "connectors.gateway:Gateway",
    "twilio": "connectors.twilio:Twilio",
    "telnyx": "connectors.telnyx:Telnyx",
    "smtp": "connectors.smtp:Smtp",
    "sendgrid": "connectors.sendgrid:SendGrid",
    "ses": "connectors.ses:Ses",
    "resend": "connectors.resend:Resend",
}


class NoSuchConnector(ValueError):
    """The type is not installed, or its package is broken."""


def connector_types() -> list[str]:
    """The built-in types, then those that other packages add."""
    return [*BUILT_IN, *sorted(_added().keys() - BUILT_IN.keys())]


def connector_class(type_: str) -> type[Connector[Any]]:
    """A package cannot replace a built-in type, and so be handed its credentials."""
    target = BUILT_IN.get(type_) or _added().get(type_)
    if target is None:
        raise NoSuchConnector(f"must be one of {', '.join(connector_types())}")
    try:
        found = resolve_name(target)
    except Exception as error:
        raise NoSuchConnector(f"cannot load {target}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Connector)):
        raise NoSuchConnector(f"{target} is not a subclass of connectors.base.Connector")
    if not (hasattr(found, "Settings") and hasattr(found, "offers")):
        raise NoSuchConnector(f"{target} must set `Settings` and `offers`")
    return found


def make_connector(settings: ProviderSettings) -> Connector[Any]:
    return connector_class(settings.type)(settings)


def _added() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def _by_type(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    try:
        connector = connector_class(str(value.get("type")).strip())
    except NoSuchConnector as error:
        # Pydantic puts the enclosing keys in front of the locations in a ValidationError.
        raise ValidationError.from_exception_data(
            "provider",
            [{"type": "value_error", "loc": ("type",), "input": None, "ctx": {"error": error}}],
            hide_input=True,
        ) from None
    return connector.Settings.model_validate({key: item for key, item in value.items() if item is not None})


# The dict tells pydantic-settings that the other keys hold text. It would read a secret such as `1e5` as JSON.
AnyProviderSettings = Annotated[SerializeAsAny[ProviderSettings], BeforeValidator(_by_type), dict[str, str]]
"""Validates a mapping into the settings of the connector that its `type` names."""
