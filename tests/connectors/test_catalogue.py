import json
import os
import subprocess
import sys

import pytest
from pydantic import TypeAdapter, ValidationError
from pydantic_settings import BaseSettings

from connectors.catalogue import BUILT_IN, AnyProviderSettings, connector_class
from streams.mistakes import explain

PROVIDERS = TypeAdapter(dict[str, AnyProviderSettings])
GATEWAY = {"type": "gateway", "channel": "sms", "url": "https://sms.example.com"}
TWILIO = {"type": "twilio", "account_sid": "AC" + "a" * 32, "auth_token": "hunter2", "sender": "+12025550100"}
TELNYX = {"type": "telnyx", "api_key": "k", "sender": "Air"}
SMTP = {"type": "smtp", "host": "smtp.example.com", "sender": "alerts@example.com"}
SES = {"type": "ses", "region": "eu-west-1", "sender": "alerts@example.com"}


def run(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (tmp_path / "pigeon.py").write_text(
        "from connectors.gateway import Gateway, GatewaySettings\n"
        "class PigeonSettings(GatewaySettings):\n    loft: int\n"
        "class Pigeon(Gateway):\n    Settings = PigeonSettings\n"
    )
    (info := tmp_path / "pigeon-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pigeon\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[gatecall.connectors]\npigeon = pigeon:Pigeon\ntwilio = pigeon:Pigeon\nbroken = pigeon:Missing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    return str(tmp_path)


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({}, "main.type: must be one of gateway, twilio, telnyx, smtp, sendgrid, ses, resend"),
        (GATEWAY | {"tokn": "hunter2"}, "main.tokn: Extra inputs"),
        (GATEWAY | {"url": "sms.example.com"}, "main.url: must be a URL"),
        (GATEWAY | {"url": "https://me:hunter2@sms.example.com"}, "main.url: must hold no credentials"),
        (GATEWAY | {"token": "hunter2\r\nX: y"}, "main.token: must be one line"),
        (GATEWAY | {"token": ""}, "main.token: must be one line"),
        (GATEWAY | {"webhook_secret": "whsec_"}, "main.webhook_secret: must be base64"),
        (GATEWAY | {"webhook_secret": "my hunter2 secret!"}, "main.webhook_secret: must be base64"),
        (GATEWAY | {"ca_file": "missing.pem"}, "main.ca_file: must be a readable file"),
        (GATEWAY | {"rate": "inf"}, "main.rate: "),
        (TWILIO | {"sender": None}, "main: set sender or messaging_service_sid"),
        (TWILIO | {"sender": "202 555 0100"}, "main.sender: must be a number with +"),
        (TWILIO | {"account_sid": "../hunter2"}, "main.account_sid: "),
        (TWILIO | {"api_secret": "hunter2"}, "main: set api_key and api_secret together"),
        (TELNYX | {"public_key": "hunter2"}, "main.public_key: must be the Ed25519"),
        (TELNYX | {"public_key": "A" * 43 + "="}, "main.public_key: must be the account's own key"),
        ({"type": "sendgrid", "api_key": "k", "sender": "a@b.c", "public_key": "hunter2"}, "main.public_key: must be"),
        (SMTP | {"host": "smtp.example.com:587"}, "main.host: "),
        (SMTP | {"port": "465"}, "main: port 465 usually needs tls: implicit"),
        (SMTP | {"tls": "none", "username": "u", "password": "hunter2"}, "main: a password is never sent without TLS"),
        (SMTP | {"sender": "a@example.com, b@example.com"}, "main.sender: must be an email address"),
        (SMTP | {"sender": "A <a@example.com>, B <b@example.com>"}, "main.sender: must be one address"),
        (SES | {"region": "example.com/"}, "main.region: "),
        (SES | {"topic_arn": "arn:aws:sns:us-east-1:123456789012:t"}, "main: topic_arn must name a topic in the same"),
    ],
)
def test_a_mistake_names_its_key_and_never_its_value(settings, fault):
    with pytest.raises(ValidationError) as error:
        PROVIDERS.validate_python({"main": settings})
    assert explain(error.value).startswith(fault)
    assert "hunter2" not in explain(error.value)


def test_pasted_values_lose_their_stray_spaces_and_secrets_are_not_shown():
    settings = PROVIDERS.validate_python({"a": TWILIO | {"auth_token": " hunter2\n", "sender": " +1 202-555-0100"}})[
        "a"
    ]
    assert (settings.auth_token.get_secret_value(), settings.sender) == ("hunter2", "+12025550100")
    assert "hunter2" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize("token", ["12345", "0123", "1e5", "1.50", "true", "null", "[1]", '"quoted"'])
def test_a_secret_from_the_environment_is_taken_as_typed(monkeypatch, token):
    class Settings(BaseSettings, env_prefix="TEST_", env_nested_delimiter="__"):
        providers: dict[str, AnyProviderSettings]

    monkeypatch.setenv("TEST_PROVIDERS__MAIN__TOKEN", token)
    assert Settings(providers={"main": GATEWAY}).providers["main"].token.get_secret_value() == token


@pytest.mark.parametrize("type_", BUILT_IN)
def test_every_setting_is_described(type_):
    assert [name for name, field in connector_class(type_).Settings.model_fields.items() if not field.description] == []


def test_reading_settings_loads_no_network_library():
    code = (
        "import sys; from connectors.catalogue import BUILT_IN, connector_class\n"
        "for type_ in BUILT_IN: connector_class(type_)\n"
        "print(sys.modules.keys() & {'aiohttp', 'aiosmtplib', 'botocore', 'cryptography', 'httpx'})"
    )
    assert run("-c", code).stdout.strip() == "set()"


async def test_a_package_can_add_a_connector_but_not_replace_one(plugins, connect):
    assert connect(GATEWAY | {"type": "pigeon", "loft": "3"}).settings.loft == 3
    assert type(connect(TWILIO)).__name__ == "Twilio"
    with pytest.raises(ValidationError, match="cannot load pigeon:Missing"):
        connect({"type": "broken"})


def test_the_command_lists_capabilities_and_survives_a_broken_package(plugins):
    result = run("-m", "streams", "providers", "--json", PYTHONPATH=plugins)
    rows = json.loads(result.stdout)
    assert {row["type"] for row in rows} == {*BUILT_IN, "pigeon"}
    assert [(row["type"], row["channel"]) for row in rows if row["idempotent"]] == [("resend", "email")]
    assert "broken is left out" in result.stderr


def test_the_command_prints_a_table():
    lines = [line.split() for line in run("-m", "streams", "providers").stdout.splitlines()]
    assert lines[0] == ["type", "channel", "idempotent", "polling", "webhooks", "expiry"]
    assert ["twilio", "sms", "no", "yes", "yes", "yes"] in lines
