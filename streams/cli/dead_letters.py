from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

command = typer.Typer(no_args_is_help=True, help="List the records that could not be used, and try them again.")

Config = Annotated[Path, typer.Option(help="The settings file.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only from this time on, as in 2027-03-01T14:00Z.")]


@command.command("list")
def list_letters(
    config: Config,
    since: Since = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Show each dead letter's time, source and cause, oldest first. Nothing is unsealed."""
    import msgspec

    from streams.replay import find
    from streams.settings import load_settings

    found = find(load_settings(config), since=_instant(since))
    rows = sorted(((letter.recorded_at, letter.source, letter.reason) for letter in found), key=lambda row: row[0])
    for at, source, reason in rows:
        if as_json:
            typer.echo(msgspec.json.encode({"id": str(source), "recorded_at": at, "source": source, "reason": reason}))
        else:
            typer.echo(f"{at.isoformat(timespec='seconds')}  {source}  {reason}")
    if not rows and not as_json:
        typer.echo("No dead letters.")


@command.command("replay")
def replay_letters(
    config: Config,
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Each as TOPIC:PARTITION:OFFSET, as `list` shows it. All if none is given."),
    ] = None,
    since: Since = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be replayed, and write nothing.")] = False,
) -> None:
    """Try dead letters again, once their cause is mended. Exits 1 if any is still dead.

    A change that was already applied sends nothing. Letters stay on the topic until its retention ends.
    """
    import asyncio

    from streams.replay import find, replay
    from streams.settings import load_settings

    settings = load_settings(config)
    letters = find(settings, sources or (), _instant(since))
    if sources:
        letters = iter(list(letters))  # A mistyped source must stop the replay before it starts.
    done = "would be replayed" if dry_run else "replayed"

    async def report() -> int:
        total = dead = 0
        async for letter, cause in replay(settings, letters, dry_run=dry_run):
            typer.echo(f"{letter.source}  {f'still dead: {cause}' if cause else done}")
            total, dead = total + 1, dead + bool(cause)
        typer.echo(f"{total - dead} {done}, {dead} still dead.")
        return dead

    if asyncio.run(report()):
        raise typer.Exit(1)


def _instant(text: str | None) -> datetime | None:
    from schemas.values import instant
    from streams.mistakes import Mistake

    try:
        return None if text is None else instant(text)
    except ValueError as error:
        raise Mistake(f"--since {error}") from None
