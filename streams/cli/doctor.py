"""`gatecall doctor`"""

import json
from pathlib import Path
from typing import Annotated

import typer

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def command(
    config: Annotated[Path, typer.Option(help="The settings file.")],
    timeout: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds to wait for each answer.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as a JSON array.")] = False,
) -> None:
    """Check Kafka, topics, schemas, keys, providers and the policy. Sends no message; exits 1 on a fault."""
    from streams.settings import load_settings

    settings = load_settings(config)

    import asyncio

    from streams.operations.doctor import examine
    from streams.operations.findings import Level

    findings = asyncio.run(examine(settings, timeout))
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings]))
    else:
        for check, level, detail, fix in findings:
            typer.echo(f"{typer.style(f'{level:<8}', fg=_COLOURS.get(level))} {check}: {detail}")
            if fix:
                typer.echo(f"{'':<8} {fix}")
    raise typer.Exit(any(finding.level is Level.FAULT for finding in findings))
