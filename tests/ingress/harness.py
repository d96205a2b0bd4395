"""An ingress on a loopback socket, whose public URL is that of a TLS proxy."""

import json
import secrets
from base64 import b64encode
from datetime import UTC, datetime

import aiohttp
import msgspec
from aiohttp import web
from prometheus_client import REGISTRY
from standardwebhooks import Webhook
from yarl import URL

from streams.evidence.keyring import Keyring
from streams.evidence.settings import generate_keys
from streams.observations import open_observation
from streams.references import References
from streams.runtime.reader import read_topic
from streams.settings import Settings
from streams.switches import Switch
from streams.web.ingress.app import make_app

PUBLIC = "https://notify.example.com/gatecall"
SECRET = b64encode(b"a webhook secret for the tests").decode()
AUTH_TOKEN = "0" * 32
NOTIFICATION = "0123456789abcdef0123456789abcdef"


def make_settings(bootstrap="127.0.0.1:1", **overrides):
    gateway = {"type": "gateway", "url": "http://127.0.0.1:1", "webhook_secret": SECRET}
    twilio = {"type": "twilio", "account_sid": "AC" + "0" * 32, "auth_token": AUTH_TOKEN, "sender": "+12025550100"}
    values = {
        "prefix": f"test-{secrets.token_hex(4)}",
        "partitions": 2,
        "kafka": {"bootstrap": bootstrap},
        "registry": {"url": "http://127.0.0.1:1"},
        "keys": generate_keys(),
        "providers": {"sms": gateway | {"channel": "sms"}, "mail": gateway | {"channel": "email"}, "twilio": twilio},
        "ingress": {"public_url": PUBLIC, "kafka_timeout": 20},
    }
    return Settings(**values | overrides)


def signed(document, at=None):
    """A gateway's callback, as arguments for `post`."""
    body, at = document if isinstance(document, str) else json.dumps(document), at or datetime.now(UTC)
    signature = Webhook(SECRET).sign("message", at, body)
    headers = {"webhook-id": "message", "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}
    return {"data": body.encode(), "headers": headers}


class Ingress:
    def __init__(self, settings):
        self.settings = settings
        self.keyring = Keyring(settings.keys)
        self.references = References(settings, self.keyring)
        self.reference = self.references.reference("IT-1", NOTIFICATION)
        self._counted_before = self._counts()

    async def __aenter__(self):
        self._runner = web.AppRunner(make_app(self.settings))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self._session = aiohttp.ClientSession()
        return self

    async def __aexit__(self, *_):
        await self._session.close()
        await self._runner.cleanup()

    async def request(self, method, url, **options):
        """`url` is public or a bare path. The response has its `.page`."""
        local = URL(f"http://127.0.0.1:{self.port}{url.removeprefix(PUBLIC)}", encoded=True)
        async with self._session.request(method, local, allow_redirects=False, **options) as response:
            response.page = await response.text()
            return response

    async def get(self, url, **options):
        return await self.request("GET", url, **options)

    async def post(self, url, **options):
        return await self.request("POST", url, **options)

    def observed(self):
        records = read_topic(self.settings.kafka, self.settings.topics.observations)
        return [open_observation(self.keyring, record.value()) for record in records]

    def switches(self):
        records = read_topic(self.settings.kafka, self.settings.topics.shared)
        return [msgspec.json.decode(record.value(), type=Switch) for record in records]

    def counted(self):
        """What this test has added to the metric, by provider and result."""
        added = {labels: value - self._counted_before.get(labels, 0) for labels, value in self._counts().items()}
        return {labels: value for labels, value in added.items() if value}

    @staticmethod
    def _counts():
        samples = (sample for metric in REGISTRY.collect() for sample in metric.samples)
        return {
            (sample.labels["provider"], sample.labels["result"]): sample.value
            for sample in samples
            if sample.name == "gatecall_callbacks_total"
        }
