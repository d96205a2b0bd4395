import os
import ssl
from types import SimpleNamespace

import pytest
import trustme
from pydantic import TypeAdapter

from connectors.catalogue import AnyProviderSettings, make_connector
from tests.connectors.server import Server

pytest.register_assert_rewrite("tests.connectors.contract")


@pytest.fixture(autouse=True)
def no_aws_account(monkeypatch):
    """The AWS default chain must find nothing of the developer's, and ask no metadata service."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
async def server():
    async with Server() as running:
        yield running


@pytest.fixture
async def connect():
    """Makes connectors from settings as a user writes them, and closes them."""
    made = []

    def make(settings):
        made.append(make_connector(TypeAdapter(AnyProviderSettings).validate_python(settings)))
        return made[-1]

    yield make
    for connector in made:
        await connector.aclose()


@pytest.fixture(scope="session")
def private_ca(tmp_path_factory):
    authority = trustme.CA()
    file = tmp_path_factory.mktemp("ca") / "ca.pem"
    authority.cert_pem.write_to_path(file)

    def context_for(host):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        return context

    return SimpleNamespace(file=str(file), context_for=context_for)
