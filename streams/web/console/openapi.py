"""The OpenAPI description, drawn from the operations and the types that they really take and give."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from streams.web.console.api import OPERATIONS, Nothing, Operation
from streams.web.console.problems import ProblemDetails


@cache
def description() -> dict[str, Any]:
    kinds = [ProblemDetails]
    for operation in OPERATIONS:
        kinds += [operation.takes] if operation.method == "POST" and operation.takes is not Nothing else []
        kinds += [] if operation.media_types else [operation.gives]
    references, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe(operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Gatecall console", "version": version("gatecall")},
        "security": [{"basic": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"basic": {"type": "http", "scheme": "basic"}}},
    }


def _describe(operation: Operation, schemas: dict[Any, Any]) -> dict[str, Any]:
    files: dict[str, Any] = {media_type: {} for media_type in operation.media_types}
    described: dict[str, Any] = {
        "operationId": operation.run.__name__,
        "summary": operation.run.__doc__,
        "description": f"Takes the {operation.role} role, or a stronger one.",
        "x-role": operation.role,
        "responses": {
            str(operation.status): {
                "description": "Done." if operation.status == 200 else "Recorded, for a worker to carry out.",
                "content": files or {"application/json": {"schema": schemas[operation.gives]}},
            },
            "default": {
                "description": "Refused; `detail` says why.",
                "content": {"application/problem+json": {"schema": schemas[ProblemDetails]}},
            },
        },
    }
    if operation.method == "GET":
        [shape] = msgspec.json.schema(operation.takes)["$defs"].values()
        described["parameters"] = [
            {"name": name, "in": "path" if required else "query", "required": required, "schema": schema}
            for name, schema in shape["properties"].items()
            for required in [f"{{{name}}}" in operation.path]
        ]
    elif operation.takes is not Nothing:
        content = {"application/json": {"schema": schemas[operation.takes]}}
        described["requestBody"] = {"required": True, "content": content}
    return described
