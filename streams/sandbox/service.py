"""A `gatecall run` process, watched through its log."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from streams.sandbox.child import Child


class Service(Child):
    """Starts at once, with every role unless `roles` names some. `env` adds to this process's environment."""

    def __init__(
        self, config: Path, data_dir: Path, log: Path, roles: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> None:
        self.data_dir = data_dir
        command = [sys.executable, "-P", "-m", "streams", "run", f"--config={config}", f"--data-dir={data_dir}"]
        name = " ".join(["gatecall run", *(f"--role {role}" for role in roles)])
        super().__init__(name, [*command, *(f"--role={role}" for role in roles)], log, {**os.environ, **(env or {})})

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
