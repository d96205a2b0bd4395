"""A client for any schema registry that speaks Confluent's API."""

import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, FilePath, HttpUrl, SecretStr, field_validator, model_validator

if TYPE_CHECKING:
    from httpx import Response

COMPATIBILITY = "FULL_TRANSITIVE"
MAX_REFERENCES = 64

_NOT_FOUND = {40401, 40402, 40403}
"""Error codes for a subject, a version and a schema. Any other 404 may come from a proxy or a wrong URL."""


class RegistrySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    url: str
    """The root of the registry's Confluent-compatible API."""
    username: str | None = None
    """For basic authentication, with `password`."""
    password: SecretStr | None = None
    """For basic authentication, with `username`."""
    token: SecretStr | None = None
    """A bearer token, instead of a username and password."""
    ca_file: FilePath | None = None
    """The authority that signed the registry's certificate. The system's are used if unset."""
    timeout: float = Field(default=10, gt=0)
    """Seconds to wait for an answer."""

    @field_validator("url")
    @classmethod
    def _is_a_plain_url(cls, url: str) -> str:
        try:
            parts = HttpUrl(url)
        except ValueError:
            raise ValueError("must be a URL that starts with http:// or https://") from None
        if parts.username or parts.password:
            raise ValueError("must hold no credentials; set username and password instead")
        return url.strip().rstrip("/")

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = token.get_secret_value().strip() if token else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("must be one line of printable ASCII")
        return SecretStr(text) if text else None

    @field_validator("ca_file")
    @classmethod
    def _holds_certificates(cls, path: Path | None) -> Path | None:
        try:
            if path:
                ssl.create_default_context(cafile=path)
        except OSError:
            raise ValueError("must be a readable file of PEM certificates") from None
        return path

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        if self.username and self.token:
            raise ValueError("give a token or a username and password, not both")
        return self


class RegistryUnavailable(Exception):
    """The registry gave no answer to the question. It says nothing about the record: wait, and ask again."""


class UnknownSchema(Exception):
    """The registry says that it has no such Avro schema."""


class SchemaRejected(Exception):
    """The registry refused a schema, usually as incompatible with those in its subject."""


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        import httpx  # Here, because every command imports the settings above.

        self._url = settings.url
        token, password = settings.token, settings.password
        self._http = httpx.AsyncClient(
            base_url=settings.url,
            auth=(settings.username, password.get_secret_value()) if settings.username and password else None,
            headers={"Content-Type": "application/vnd.schemaregistry.v1+json"}
            | ({"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}),
            verify=ssl.create_default_context(cafile=settings.ca_file),
            timeout=settings.timeout,
        )

    async def register(self, subject: str, schema_text: str) -> int:
        """The schema's id. A subject that this creates is made FULL_TRANSITIVE; one that exists keeps its rule."""
        name = quote(subject, safe="")
        is_new = (await self._ask("GET", f"subjects/{name}/versions")).status_code == 404
        response = await self._ask("POST", f"subjects/{name}/versions", {"schema": schema_text})
        if response.status_code in (409, 422):
            fault = "is incompatible with the versions in" if response.status_code == 409 else "is not valid for"
            raise SchemaRejected(f"the schema registry says that our schema {fault} the subject {subject}")
        schema_id = int(self._document(response, "id")["id"])
        if is_new:
            self._document(await self._ask("PUT", f"config/{name}", {"compatibility": COMPATIBILITY}), "compatibility")
        return schema_id

    async def find(self, subject: str, schema_text: str) -> int | None:
        """The schema's id, if the subject holds it. This changes nothing."""
        response = await self._ask("POST", f"subjects/{quote(subject, safe='')}", {"schema": schema_text})
        return None if _is_absent(response) else int(self._document(response, "id")["id"])

    async def schema_texts(self, schema_id: int | UUID) -> list[str]:
        """The schemas that this one refers to, each after those it needs, and then the schema itself."""
        if isinstance(schema_id, int) and not 0 <= schema_id < 2**31:
            raise UnknownSchema(f"{schema_id} is not a possible schema id")
        texts: list[str] = []
        seen: set[str] = set()

        async def collect(path: str) -> None:
            seen.add(path)
            if len(seen) > MAX_REFERENCES + 1:
                raise UnknownSchema(f"schema {schema_id} has more than {MAX_REFERENCES} references")
            response = await self._ask("GET", path)
            # A registry that is older than GUIDs has no such route, and never will have the schema.
            if _is_absent(response) or (response.status_code == 404 and "/guids/" in path):
                raise UnknownSchema(f"schema {schema_id} is not in the registry, or refers to one that is not")
            document = self._document(response, "schema")
            if (document.get("schemaType") or "AVRO") != "AVRO":
                raise UnknownSchema(f"schema {schema_id} is not an Avro schema")
            for reference in document.get("references") or ():
                needed = f"subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}?deleted=true"
                if needed not in seen:
                    await collect(needed)
            texts.append(document["schema"])

        await collect(f"schemas/{'guids' if isinstance(schema_id, UUID) else 'ids'}/{schema_id}")
        return texts

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _ask(self, method: str, path: str, body: dict[str, str] | None = None) -> "Response":
        import httpx

        try:
            response = await self._http.request(method, path, json=body)
        except (httpx.HTTPError, OSError) as error:
            # A protocol error can quote a header, and so a credential.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise RegistryUnavailable(f"cannot reach the schema registry at {self._url}: {cause}") from None
        if response.status_code in (401, 403):
            raise self._unexpected(response, "; check registry.username and registry.password, or registry.token")
        if response.status_code == 429 or response.is_server_error:
            raise self._unexpected(response)
        return response

    def _document(self, response: "Response", needed: str) -> dict[str, Any]:
        document = _body(response)
        if not response.is_success or needed not in document:
            raise self._unexpected(response, ", but not as a registry would; check registry.url")
        return document

    def _unexpected(self, response: "Response", advice: str = "") -> RegistryUnavailable:
        return RegistryUnavailable(f"the schema registry at {self._url} answered {response.status_code}{advice}")


def _is_absent(response: "Response") -> bool:
    return response.status_code == 404 and _body(response).get("error_code") in _NOT_FOUND


def _body(response: "Response") -> dict[str, Any]:
    try:
        document = response.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
