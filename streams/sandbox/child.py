"""A process that cannot outlive the one that started it."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from streams.mistakes import Mistake

# The guard's input closes with no line only if we died, SIGKILL included.
_GUARD = 'read -r _ || kill -KILL "$0"'


class PartFailed(Mistake):
    """A part of the sandbox did not come up, or ended unasked."""


class Child:
    """Starts `command` at once, with its output appended to `log`.

    It has its own session, so Ctrl-C reaches only the parent, which can then stop its children in order.
    """

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, start_new_session=True
            )
        self.pid = self._process.pid
        guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._ended = threading.Event()
        threading.Thread(target=self._reap, args=[guard], name=f"reap {name}", daemon=True).start()

    def _reap(self, guard: "subprocess.Popen[bytes]") -> None:
        self._process.wait()
        guard.communicate(b"\n")
        self._ended.set()

    @property
    def running(self) -> bool:
        return not self._ended.is_set()

    @property
    def exit_code(self) -> int | None:
        """None while it runs; negative if a signal ended it."""
        return self._process.returncode

    def output(self) -> str:
        """What this process has written so far, without what earlier ones left in the same log."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """Raise `PartFailed` if the process ends, or time runs out, before `ready()` holds."""
        deadline = time.monotonic() + timeout
        while not ready():
            if self._ended.wait(0.05):
                raise self.failure(f"ended with status {self.exit_code}")
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {timeout:g} s")

    def failure(self, what: str) -> PartFailed:
        # A stack trace's frames are indented, and say less than the line that heads or ends them.
        lines = [line for line in self.output().splitlines() if line[:1].strip()]
        last_words = lines[-1][:400] if lines else "nothing"
        return PartFailed(f"{self.name} {what}. It last said: {last_words} (see {self.log})")

    def signal(self, number: signal.Signals) -> None:
        if self.exit_code is None:
            try:
                os.kill(self.pid, number)
            except ProcessLookupError:
                self._ended.wait()

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit code, or None if it still runs after `timeout` seconds."""
        self._ended.wait(timeout)
        return self.exit_code

    def stop(self, timeout: float = 30) -> int | None:
        """SIGTERM, then SIGKILL after `timeout` seconds or a Ctrl-C. Returns the exit code."""
        try:
            self.signal(signal.SIGTERM)
            self.signal(signal.SIGCONT)
            self.wait(timeout)
        finally:
            self.kill()
        return self.exit_code

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait()
