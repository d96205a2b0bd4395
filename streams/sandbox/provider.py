"""A simulated SMS and email provider, in a thread or as a process: `python -m streams.sandbox.provider`."""

import base64
import secrets
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Self

import httpx
import msgspec
import typer
from aiohttp import web

from streams.sandbox.child import Child
from streams.sandbox.gateway import Gateway
from streams.sandbox.ledger import Counts, Entry
from streams.sandbox.ports import LOOPBACK, free_port
from streams.sandbox.script import Script
from streams.sandbox.server import LocalServer


def new_webhook_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class ProviderControl:
    """Scripts a running simulated provider and reads its ledger, over HTTP."""

    def __init__(self, url: str) -> None:
        self.url = url

    def script(self, **changes: object) -> None:
        """Replace the named fields of its `Script`. A destination whose list changes starts that list afresh."""
        self._call("PATCH", "/script", msgspec.json.encode(changes))

    def ledger(self, since: int = 0) -> list[Entry]:
        """Every request to send, in order of arrival, leaving out the first `since`."""
        return msgspec.json.decode(self._call("GET", f"/ledger?since={since}"), type=list[Entry])

    def taken(self, to: str | None = None) -> list[Entry]:
        """The messages that went on their way, to anyone or to one destination."""
        return [entry for entry in self.ledger() if entry.taken and to in (None, entry.message.to)]

    def counts(self) -> Counts:
        return msgspec.json.decode(self._call("GET", "/counts"), type=Counts)

    def _call(self, method: str, path: str, body: bytes | None = None) -> bytes:
        # The URL is plain HTTP, so `verify=False` only saves loading the certificate store.
        response = httpx.request(method, self.url + path, content=body, timeout=60, trust_env=False, verify=False)
        if not response.is_success:
            raise ValueError(f"{method} {path}: {response.text}")
        return response.content


class SimulatedProvider(LocalServer, ProviderControl):
    """In a thread of this process. Keyword arguments are the fields of `Script`."""

    def __init__(self, port: int | None = None, host: str = LOOPBACK, **script: Any) -> None:
        LocalServer.__init__(self, port, host)
        self._gateway = Gateway(msgspec.convert(script, Script))

    def runner(self) -> web.ServerRunner:
        server = web.Server(self._gateway.handle, access_log=None, handler_cancellation=True)
        return web.ServerRunner(server, shutdown_timeout=0.05)

    async def stopped(self) -> None:
        await self._gateway.webhooks.aclose()


class ProviderProcess(ProviderControl):
    """In a process of its own, so that under load it does not share an interpreter. A context manager."""

    process: Child

    def __init__(self, log: Path, **script: object) -> None:
        self.port = free_port()
        super().__init__(f"http://{LOOPBACK}:{self.port}")
        self._log = log
        self._first_script = script

    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-m", __name__, f"--port={self.port}"]
        self.process = Child("The simulated provider", command, self._log)
        try:
            self.process.wait_until(lambda: self.url in self.process.output())
            self.script(**self._first_script)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()


def _serve(
    host: str = LOOPBACK,
    port: int = 8025,
    script: Annotated[str, typer.Option(help='JSON, such as {"latency": 0.1}')] = "{}",
) -> None:
    """Simulate an SMS and email gateway. Whoever can reach it can script it and read its ledger."""
    try:
        provider = SimulatedProvider(port, host, **msgspec.json.decode(script, type=dict))
    except msgspec.DecodeError as error:
        raise typer.BadParameter(str(error), param_hint="--script") from None
    endings = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with provider:
        print(f"Listening on {provider.url}", flush=True)
        signal.sigwait(endings)


if __name__ == "__main__":
    typer.run(_serve)
