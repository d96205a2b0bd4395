from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer


def command(
    files: Annotated[list[Path], typer.Argument(help="A JSON event, an array of events, or JSON Lines.")],
    config: Annotated[Path, typer.Option(help="The settings file.")],
    now: Annotated[bool, typer.Option("--now", help="Set each event's occurred_at to the present.")] = False,
) -> None:
    """Check ItineraryChanged events, then write them to the first upstream topic.

    If any event is invalid, none is written.
    """
    from streams.event_files import read_events
    from streams.publishing import publish
    from streams.settings import load_settings

    settings = load_settings(config)
    ignored: set[str] = set()
    events = (event for path in files for event in read_events(path, ignored))
    if now:
        events = (event.model_copy(update={"occurred_at": datetime.now(UTC)}) for event in events)
    count = publish(settings, events)
    if ignored:
        names = ", ".join(map(repr, sorted(ignored)[:20]))
        typer.echo(f"gatecall: left out fields that are not in the contract: {names}", err=True)
    typer.echo(f"Published {count} event{'s' * (count != 1)} to {settings.upstream_topics[0]}.")
