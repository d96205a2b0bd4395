import ssl
from contextlib import aclosing, asynccontextmanager

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from pydantic import ValidationError

from schemas.registry import Registry, RegistrySettings, RegistryUnavailable, UnknownSchema
from streams.sandbox.registry import RegistryStandIn


@asynccontextmanager
async def serving(answer, **options):
    async def handle(request):
        return answer(request)

    server = RawTestServer(handle)
    await server.start_server(**options)
    try:
        yield str(server.make_url(""))
    finally:
        await server.close()


async def fetch(url, **settings):
    async with aclosing(Registry(RegistrySettings(url=url, **settings))) as registry:
        return await registry.schema_texts(1)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        *((status, "") for status in (301, 401, 403, 408, 429, 500, 502, 503)),
        (200, "<html>Sign in</html>"),
        (404, "<html>No such site</html>"),
        (404, '{"error_code": 404, "message": "HTTP 404 Not Found"}'),
    ],
)
async def test_only_the_registrys_own_no_means_that_a_schema_is_unknown(status, body):
    async with serving(lambda _: web.Response(status=status, text=body)) as url:
        with pytest.raises(RegistryUnavailable, match=f"answered {status}"):
            await fetch(url)


async def test_basic_credentials_are_sent_and_a_wrong_one_is_named():
    with RegistryStandIn(credentials=("user", "p:ss wörd")) as server:
        with pytest.raises(UnknownSchema):
            await fetch(server.url, username="user", password="p:ss wörd")
        with pytest.raises(RegistryUnavailable, match=r"401; check registry\.username"):
            await fetch(server.url, username="user", password="wrong")


async def test_a_token_goes_over_tls_only_to_a_registry_that_the_authority_signed(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with serving(lambda r: web.json_response({"schema": r.headers["Authorization"]}), ssl=context) as url:
        assert await fetch(url, token="abc\n", ca_file=tmp_path / "ca.pem") == ["Bearer abc"]
        with pytest.raises(RegistryUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            await fetch(url, token="abc")


async def test_endless_references_are_not_followed():
    def answer(_):
        return web.json_response({"schema": "{}", "references": [{"subject": "s", "version": next(versions)}]})

    versions = iter(range(1000))
    async with serving(answer) as url:
        with pytest.raises(UnknownSchema, match="more than 64 references"):
            await fetch(url)


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"url": "localhost:8081"}, "starts with http"),
        ({"url": "http://user:hunter2@localhost"}, "no credentials"),
        ({"password": "hunter2"}, "go together"),
        ({"username": "u", "password": "p", "token": "hunter2"}, "not both"),
        ({"token": "hunter2\u2026"}, "printable ASCII"),
        ({"ca_file": __file__}, "PEM"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(settings, fault):
    with pytest.raises(ValidationError, match=fault) as caught:
        RegistrySettings(**{"url": "http://localhost"} | settings)
    assert "hunter2" not in str(caught.value)
