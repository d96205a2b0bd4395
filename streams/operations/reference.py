"""Writes the parts of the docs that list settings and metrics: `python -m streams.operations.reference`."""

import json
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from connectors.catalogue import BUILT_IN, connector_class
from streams import metrics
from streams.settings import Settings

_GENERATED = re.compile(r"(?<=<!-- generated: python -m streams.operations.reference -->\n).*(?=<!-- end -->)", re.S)
_TYPE_NAMES = {
    "str": "text", "int": "integer", "float": "number", "bool": "true or false", "SecretStr": "secret",
    "Path": "path", "time": "time of day",
}  # fmt: skip
_LIMITS = {"gt": "over", "ge": "from", "lt": "under", "le": "up to"}
_NO_LIMIT = 10**8
"""A bound this high only guards against overflow, and would be noise in a table."""


def all_metrics() -> list[MetricWrapperBase]:
    return [metric for metric in vars(metrics).values() if isinstance(metric, MetricWrapperBase)]


def metrics_table() -> str:
    rows = ["| Metric | Type | Labels | Meaning |", "|---|---|---|---|"]
    for metric in all_metrics():
        [family] = metric.describe()
        name = family.name + "_total" * (family.type == "counter")
        rows.append(_row(f"`{name}`", family.type, ", ".join(metric._labelnames), family.documentation))
    return "\n".join(rows) + "\n"


def settings_tables() -> str:
    return "\n".join(_sections(Settings, "", {}))


def _sections(model: type[BaseModel], path: str, listed: dict[type, str], title: str = "") -> Iterator[str]:
    """A table for the model, then one for each model within it. `listed` has the models shown so far."""
    heading = f"## {title or (f'`{path}`' if path else 'Top level')}\n"
    if model in listed:
        yield f"{heading}\nThe same settings as `{listed[model]}`.\n"
        return
    base = next((base for base in model.__mro__ if base in listed), None)
    inherited = base.model_fields if base and issubclass(base, BaseModel) else {}
    listed[model] = path
    rows = [heading, "| Setting | Type | Default | Meaning |", "|---|---|---|---|"]
    within: list[tuple[type[BaseModel], str]] = []
    for name, field in model.model_fields.items():
        if name not in inherited or (name != "type" and field.default != inherited[name].default):
            key = field.alias or name
            rows.append(_row(f"`{key}`", _type(field), _default(field), field.description or ""))
            within += _models(field.annotation, f"{path}.{key}".lstrip("."))
    yield "\n".join(rows) + "\n"
    for inner, inner_path in within:
        if issubclass(model, inner):
            continue  # An override takes the settings that were just listed.
        yield from _sections(inner, inner_path, listed)
        if inner_path == "providers.NAME":
            for kind in BUILT_IN:
                yield from _sections(connector_class(kind).Settings, inner_path, listed, f"`type: {kind}`")


def _models(annotation: Any, path: str) -> list[tuple[type[BaseModel], str]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [(annotation, path)]
    path += ".NAME" * (get_origin(annotation) is dict)
    return [found for argument in get_args(annotation) for found in _models(argument, path)]


def _type(field: FieldInfo) -> str:
    limits = [
        f"{word} {limit:.10g}"
        for constraint in field.metadata
        for name, word in _LIMITS.items()
        if (limit := getattr(constraint, name, _NO_LIMIT)) < _NO_LIMIT
    ]
    return ", ".join([_type_name(field.annotation), *limits])


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(_type_name(argument) for argument in arguments if argument is not NoneType)
    if origin is dict:
        return f"{_type_name(arguments[1])} by name"
    if origin in (list, tuple, set, frozenset):
        return f"list of {_type_name(arguments[0])}"
    if origin is Literal or issubclass(annotation, Enum):
        return ", ".join(f"`{choice}`" for choice in arguments or annotation)
    return "section" if issubclass(annotation, BaseModel) else _TYPE_NAMES.get(annotation.__name__, "text")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, BaseModel) or default in (None, "", {}, (), []):
        return ""
    value = int(default) if isinstance(default, float) and default.is_integer() else to_jsonable_python(default)
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def regenerated(docs: Path) -> dict[Path, str]:
    """Each page as it should be."""
    parts = {docs / "settings.md": settings_tables(), docs / "operations.md": metrics_table()}
    pages = {}
    for page, part in parts.items():
        before, after = _GENERATED.split(page.read_text(encoding="utf-8"))
        pages[page] = f"{before}\n{part}\n{after}"
    return pages


if __name__ == "__main__":
    for page, text in regenerated(Path("docs")).items():
        page.write_text(text, encoding="utf-8")
