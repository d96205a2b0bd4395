"""Kafka, a registry, providers and a settings file that joins them, with topics and schemas in place."""

import asyncio
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from streams.admin import prepare
from streams.documents import read_mapping
from streams.evidence.settings import generate_keys
from streams.mistakes import Mistake
from streams.sandbox.child import Child, PartFailed
from streams.sandbox.config import drop_inherited_settings, gateway_providers, merged, web_settings, write_config
from streams.sandbox.kafka import create_topic, local_kafka
from streams.sandbox.provider import ProviderProcess, new_webhook_secret
from streams.sandbox.registry import RegistryStandIn
from streams.sandbox.service import Service
from streams.settings import Settings, load_settings

CONSOLE_USER = "sandbox"
PARTITIONS = 4
_REWRITTEN = ("kafka", "registry", "providers")


class Sandbox:
    """A context manager. A `directory` that was used before keeps its settings, but for addresses and providers.

    With `gateway`, both channels go to that URL and are polled, and `provider` is not started.
    `overrides` are merged into the settings.
    """

    settings: Settings

    def __init__(
        self,
        directory: Path,
        partitions: int | None = None,
        gateway: str | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        drop_inherited_settings()
        self.directory = directory
        self.config = directory / "sandbox.yaml"
        self.logs = directory / "logs"
        self.registry = RegistryStandIn(store=directory / "schemas.json")
        webhook_secret = new_webhook_secret()
        self.provider = ProviderProcess(
            self.logs / "provider.log", latency=0.1, delivery_delay=1, webhook_secret=webhook_secret
        )
        self._simulated = gateway is None
        if gateway is None:
            providers = gateway_providers(self.provider.url, webhook_secret=webhook_secret)
        else:
            providers = gateway_providers(gateway)
        self._values = merged(
            _lasting_settings(self.config, partitions),
            {"registry": {"url": self.registry.url}, "providers": providers},
            web_settings(),
            overrides or {},
        )
        self._children: list[Child] = []
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.kafka = stack.enter_context(local_kafka(self.directory / "kafka"))
            values = merged(self._values, {"kafka": {"bootstrap": self.kafka.bootstrap}})
            self.settings = load_settings(write_config(self.config, values))
            # Topics may not have lasted as these disks did, and a worker can rebuild its own from the changelog.
            shutil.rmtree(self.directory / "sandbox-state", ignore_errors=True)
            stack.enter_context(self.registry)
            if self._simulated:
                self._children.append(stack.enter_context(self.provider).process)
            for topic in self.settings.upstream_topics:
                create_topic(self.kafka.bootstrap, topic, self.settings.partitions)
            asyncio.run(prepare(self.settings))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, *roles: str) -> Service:
        """Start `gatecall run`, with every role if none is named. It is not ready yet. It ends with the sandbox."""
        name = "-".join(roles) or "gatecall"
        data_dir = self.directory / "sandbox-state" / f"{name}-{len(self._children)}"
        service = Service(self.config, data_dir, self.logs / f"{data_dir.name}.log", roles)
        self._stack.callback(service.stop)
        self._children.append(service)
        return service

    def check(self) -> None:
        """Raise `PartFailed` if a part has ended."""
        if not self.kafka.running:
            raise PartFailed(f"Kafka ended unasked; its files are in {self.directory}")
        for child in self._children:
            if not child.running:
                raise child.failure(f"ended with status {child.exit_code}")


def _lasting_settings(config: Path, partitions: int | None) -> dict[str, Any]:
    login = {CONSOLE_USER: {"password": secrets.token_urlsafe(12), "role": "auditor"}}
    new = {"partitions": partitions or PARTITIONS, "keys": generate_keys(), "console": {"users": login}}
    earlier = read_mapping(config) if config.exists() else {}
    lasting = merged(new, {name: value for name, value in earlier.items() if name not in _REWRITTEN})
    if partitions and str(partitions) != str(count := lasting.get("partitions")):
        raise Mistake(f"the sandbox in {config.parent} has {count} partitions for good; choose another folder")
    return lasting
