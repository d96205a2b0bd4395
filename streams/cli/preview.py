from pathlib import Path
from typing import Annotated

import typer


def command(
    files: Annotated[list[Path], typer.Argument(help="A JSON event, an array of events, or JSON Lines.")],
    config: Annotated[Path | None, typer.Option(help="Settings, or only a policy, to try.")] = None,
    at: Annotated[str | None, typer.Option(help="When it arrives, in RFC 3339. By default, when it occurred.")] = None,
) -> None:
    """Show what each event would send to whom, and why. It needs no broker and sends nothing."""
    from schemas.values import instant
    from streams.event_files import read_events
    from streams.messages.renderer import Renderer
    from streams.mistakes import Mistake
    from streams.simulator.preview import preview
    from streams.simulator.timeline import printable
    from streams.simulator.trial import read_trial

    try:
        arrival = instant(at) if at else None
    except ValueError as error:
        raise Mistake(f"--at {error}") from None
    trial = read_trial(config)
    renderer = Renderer(trial.messages)
    ignored: set[str] = set()
    for number, event in enumerate(event for path in files for event in read_events(path, ignored)):
        lines = preview(event, arrival or event.occurred_at, trial, renderer)
        typer.echo("\n" * bool(number) + printable("\n".join(lines)))
    for warning in trial.warnings(simulated=set()):
        typer.echo(f"gatecall: warning: {warning}", err=True)
    if ignored:
        typer.echo(f"gatecall: not in the contract: {', '.join(map(repr, sorted(ignored)[:20]))}", err=True)
