"""A `gatecall run` process, watched through its log."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from streams.sandbox.child import Child


class Service(Child):
    """Starts at once, with every role unless `roles` names some.

    It gets none of this process's `GATECALL_` variables: they outrank the settings file, so a shell that is set up
    for production would point a sandbox at real brokers and real travellers.
    """

    def __init__(
        self, config: Path, data_dir: Path, log: Path, roles: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> None:
        self.data_dir = data_dir
        command = [sys.executable, "-P", "-m", "streams", "run", f"--config={config}", f"--data-dir={data_dir}"]
        inherited = {name: value for name, value in os.environ.items() if not is_setting(name)}
        name = " ".join(["gatecall run", *(f"--role {role}" for role in roles)])
        super().__init__(name, [*command, *(f"--role={role}" for role in roles)], log, {**inherited, **(env or {})})

    def events(self, event: str | None = None) -> list[dict[str, Any]]:
        """The JSON lines logged so far, or those of one event."""
        whole_lines = self.output().split("\n")[:-1]
        logged = (json.loads(line) for line in whole_lines if line.startswith('{"'))
        return [line for line in logged if event in (None, line.get("event"))]

    def wait_ready(self, timeout: float = 120) -> None:
        self.wait_until(lambda: self.events("ready"), timeout)

    def url(self, role: str) -> str:
        """Where `monitoring`, `ingress` or `console` listens, once it does."""

        def urls() -> list[str]:
            return [line["url"] for line in self.events("listening") if line["role"] == role]

        self.wait_until(urls)
        return urls()[0]


def is_setting(variable: str) -> bool:
    return variable.upper().startswith("GATECALL_") and variable != "GATECALL_SANDBOX_KAFKA"
