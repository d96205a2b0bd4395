"""A stand-in for Confluent's Schema Registry: enough of its API for serializers, and no compatibility checks."""

import base64
import json
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from streams.sandbox.server import LocalServer

Schema = dict[str, Any]
_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"


class _Refusal(Exception):
    """Carries one of the registry's error codes, whose first three digits are the HTTP status."""

    def __init__(self, code: int, message: str) -> None:
        self.response = _reply({"error_code": code, "message": message}, int(str(code)[:3]))


def _reply(body: object, status: int = 200) -> web.Response:
    return web.json_response(body, status=status, content_type=_MEDIA_TYPE)


class RegistryStandIn(LocalServer):
    """Set `available` to False for 503s, or `stop()` it for refused connections.

    `credentials` are a user and password to demand. With `store`, schemas keep their ids from one run to the next.
    """

    def __init__(
        self, port: int | None = None, *, credentials: tuple[str, str] | None = None, store: Path | None = None
    ) -> None:
        super().__init__(port)
        self.available = True
        self.requests: list[str] = []
        """Every request so far, as `GET /path`."""
        self.compatibility: dict[str, str] = {}
        """The level set for each subject. It is remembered, not enforced."""
        self._authorization = credentials and f"Basic {base64.b64encode(':'.join(credentials).encode()).decode()}"
        self._store = store
        saved = json.loads(store.read_bytes()) if store and store.exists() else {}
        self._schemas: list[Schema] = saved.get("schemas", [])
        self._subjects: dict[str, list[int]] = defaultdict(list, saved.get("subjects", {}))

    def runner(self) -> web.AppRunner:
        app = web.Application(middlewares=[self._gate])
        app.add_routes([
            web.get("/schemas/ids/{id}", self._find),
            web.get("/schemas/guids/{guid}", self._find),
            web.get("/subjects", self._list_subjects),
            web.post("/subjects/{subject}", self._look_up),
            web.get("/subjects/{subject}/versions", self._list_versions),
            web.post("/subjects/{subject}/versions", self._register),
            web.get("/subjects/{subject}/versions/{version}", self._get_version),
            web.get("/config", self._get_level),
            web.get("/config/{subject}", self._get_level),
            web.put("/config/{subject}", self._set_level),
        ])  # fmt: skip
        return web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    @web.middleware
    async def _gate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests.append(f"{request.method} {request.path}")
        try:
            if not self.available:
                raise _Refusal(503, "The registry is unavailable")
            if self._authorization and request.headers.get("Authorization") != self._authorization:
                raise _Refusal(401, "Unauthorized")
            return await handler(request)
        except web.HTTPClientError as error:
            return _Refusal(error.status, f"HTTP {error.status} {error.reason}").response
        except _Refusal as refusal:
            return refusal.response

    async def _find(self, request: web.Request) -> web.Response:
        [(field, value)] = request.match_info.items()
        for schema in self._schemas:
            if str(schema[field]) == value:
                return _reply(schema)
        raise _Refusal(40403, "Schema not found")

    async def _list_subjects(self, _: web.Request) -> web.Response:
        return _reply(list(self._subjects))

    async def _list_versions(self, request: web.Request) -> web.Response:
        return _reply([version["version"] for version in self._versions(request)])

    async def _get_version(self, request: web.Request) -> web.Response:
        versions, wanted = self._versions(request), request.match_info["version"]
        for version in reversed(versions):
            if wanted in ("latest", "-1", str(version["version"])):
                return _reply(version)
        raise _Refusal(40402, "Version not found")

    async def _look_up(self, request: web.Request) -> web.Response:
        guid = (await _read_schema(request))["guid"]
        for version in self._versions(request):
            if version["guid"] == guid:
                return _reply(version)
        raise _Refusal(40403, "Schema not found")

    async def _register(self, request: web.Request) -> web.Response:
        offered = await _read_schema(request)
        schema = next((known for known in self._schemas if known["guid"] == offered["guid"]), None)
        if schema is None:
            self._schemas.append(schema := offered | {"id": len(self._schemas) + 1})
        ids = self._subjects[request.match_info["subject"]]
        if schema["id"] not in ids:
            ids.append(schema["id"])
            self._save()
        return _reply(self._versions(request)[ids.index(schema["id"])])

    async def _get_level(self, request: web.Request) -> web.Response:
        subject = request.match_info.get("subject")
        if subject and subject not in self.compatibility and request.query.get("defaultToGlobal") != "true":
            raise _Refusal(40408, "Subject does not have subject-level compatibility configured")
        return _reply({"compatibilityLevel": self.compatibility.get(subject or "", "BACKWARD")})

    async def _set_level(self, request: web.Request) -> web.Response:
        try:
            level = self.compatibility[request.match_info["subject"]] = (await request.json())["compatibility"]
        except (ValueError, KeyError, TypeError):
            raise _Refusal(42203, "Invalid compatibility level") from None
        return _reply({"compatibility": level})

    def _versions(self, request: web.Request) -> list[Schema]:
        subject = request.match_info["subject"]
        if subject not in self._subjects:
            raise _Refusal(40401, "Subject not found")
        return [
            self._schemas[schema_id - 1] | {"subject": subject, "version": version}
            for version, schema_id in enumerate(self._subjects[subject], 1)
        ]

    def _save(self) -> None:
        if self._store:
            self._store.write_text(json.dumps({"schemas": self._schemas, "subjects": self._subjects}))


async def _read_schema(request: web.Request) -> Schema:
    """The schema in a request, with a GUID made from its content. Like the real registry, it leaves Avro unnamed."""
    try:
        body = await request.json()
        kind = body.get("schemaType") or "AVRO"
        text = body["schema"] if kind == "PROTOBUF" else json.dumps(json.loads(body["schema"]), separators=(",", ":"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _Refusal(42201, "Invalid schema") from None
    schema: Schema = {"schema": text}
    if kind != "AVRO":
        schema["schemaType"] = kind
    if body.get("references"):
        schema["references"] = body["references"]
    return schema | {"guid": str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(schema)))}
