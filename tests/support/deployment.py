"""One test's own Gatecall on a shared broker: its topics, its settings file and its processes."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from confluent_kafka import Producer

from streams.evidence.settings import generate_keys
from streams.sandbox.config import gateway_providers, merged, write_config
from streams.sandbox.kafka import create_topic
from streams.sandbox.service import Service

CONSOLE_LOGIN = ("tester", "a-password-for-tests")


class Deployment:
    """A context manager, which kills what `run` started. Keyword arguments go to `configure`."""

    def __init__(self, directory, bootstrap, registry_url, provider_url, **overrides):
        self.directory = directory
        self.bootstrap = bootstrap
        self.prefix = f"test-{secrets.token_hex(4)}"
        self.upstream = f"{self.prefix}-upstream"
        self.config = directory / "gatecall.yaml"
        self.services = []
        user, password = CONSOLE_LOGIN
        self.values = {
            "prefix": self.prefix,
            "partitions": 2,
            "upstream_topics": [self.upstream],
            "kafka": {"bootstrap": bootstrap},
            "registry": {"url": registry_url},
            "keys": generate_keys(),
            "providers": gateway_providers(provider_url),
            "console": {"users": {user: {"password": password, "role": "auditor"}}},
        }
        directory.mkdir(parents=True, exist_ok=True)
        self.configure(**overrides)
        create_topic(bootstrap, self.upstream, partitions=2)

    def configure(self, **overrides):
        """Merge settings into the file, as in `configure(policy={...})`. None removes a key."""
        self.values = merged(self.values, overrides)
        return write_config(self.config, self.values)

    @property
    def settings(self):
        from streams.settings import load_settings

        return load_settings(self.config)

    def prepare(self):
        """Create topics and register schemas, as `gatecall setup` does. Async tests can call it too."""
        from streams.admin import prepare

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, prepare(self.settings)).result()

    def run(self, *roles, data_dir=None, env=None, wait=True):
        """Start `gatecall run`, with every role if none is named, on a new disk unless `data_dir` is given."""
        name = f"run-{len(self.services) + 1}"
        service = Service(self.config, data_dir or self.directory / name, self.directory / f"{name}.log", roles, env)
        self.services.append(service)
        if wait:
            service.wait_ready()
        return service

    @cached_property
    def producer(self):
        return Producer({"bootstrap.servers": self.bootstrap, "enable.idempotence": True})

    def produce(self, *values, topic=None, **record):
        """Write raw values, upstream unless `topic` is given. `key`, `headers` and `partition` are passed on."""
        errors = []
        for value in values:
            self.producer.produce(topic or self.upstream, value, on_delivery=lambda e, _: errors.append(e), **record)
        self.producer.flush(60)
        assert errors == [None] * len(values)

    def read(self, topic):
        """Every committed record in a topic, as confluent-kafka messages."""
        from streams.runtime.reader import read_topic

        return list(read_topic(self.settings.kafka, topic))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in self.services:
            service.kill()
        vars(self).pop("producer", None)
