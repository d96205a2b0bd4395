"""`gatecall sandbox`."""

import json
import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streams.sandbox.sandbox import Sandbox


def command(
    directory: Annotated[
        Path | None, typer.Option("--dir", help="Keep topics, keys and logs here. By default they end with the run.")
    ] = None,
    partitions: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Of each topic: 4, or as many as --dir had before.")
    ] = None,
    gateway: Annotated[
        str | None, typer.Option(metavar="URL", help="Send both channels to your own gateway, and poll it.")
    ] = None,
    no_run: Annotated[bool, typer.Option("--no-run", help="Start no Gatecall process.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="When ready, print one JSON line: bootstrap, registry and config.")
    ] = False,
) -> None:
    """Run Gatecall on a local Kafka, a stand-in registry and simulated providers, until Ctrl-C or SIGTERM."""
    from streams.sandbox.workspace import unwind_on_signals, workspace

    unwind_on_signals()
    with suppress(KeyboardInterrupt):
        from streams.sandbox.sandbox import Sandbox

        if gateway is not None:
            _check_gateway(gateway)
        with workspace(directory) as folder, Sandbox(folder, partitions, gateway) as sandbox:
            if not no_run:
                service = sandbox.run()
                service.wait_ready()
                service.url("console")
            typer.echo(_guide(sandbox, gateway, running=not no_run), err=as_json)
            if as_json:
                where = {"bootstrap": sandbox.kafka.bootstrap, "registry": sandbox.registry.url}
                typer.echo(json.dumps(where | {"config": str(sandbox.config)}))
            while True:
                time.sleep(0.5)
                sandbox.check()


def _check_gateway(url: str) -> None:
    from pydantic import TypeAdapter, ValidationError

    from connectors.fields import BaseUrl
    from streams.mistakes import Mistake, explain

    try:
        TypeAdapter(BaseUrl).validate_python(url)
    except ValidationError as error:
        raise Mistake(explain(error, "--gateway")) from None


def _guide(sandbox: "Sandbox", gateway: str | None, *, running: bool) -> str:
    from streams.sandbox.sandbox import CONSOLE_USER

    settings, config = sandbox.settings, shlex.quote(str(sandbox.config))
    password = settings.console.users[CONSOLE_USER].password.get_secret_value()
    rows = {
        "Console": f"{settings.evidence.base_url}" + ("" if running else " (once Gatecall runs)"),
        "Sign in": f"user {CONSOLE_USER}, password {password}",
        "Kafka": f"{sandbox.kafka.bootstrap}, reading {', '.join(settings.upstream_topics)}",
        "Registry": f"{sandbox.registry.url} (a stand-in)",
        "Provider": gateway or f"{sandbox.provider.url} (simulated; /ledger shows what it was sent)",
        "Logs": str(sandbox.logs),
        **({} if running else {"Run": f"gatecall run --config {config}"}),
        "Publish": f"gatecall publish FILE --now --config {config}",
    }
    return "\n".join(["The sandbox is ready. Ctrl-C stops it.", *(f"  {name:<10}{row}" for name, row in rows.items())])
