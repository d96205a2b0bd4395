"""The `gatecall` command. Each module here imports what its command needs only when it runs, to start fast."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer

COMMANDS = (
    "demo", "sandbox", "publish", "simulate", "preview", "init", "setup", "doctor", "run", "providers", "evidence",
    "dead-letters",
)  # fmt: skip


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"gatecall {version('gatecall')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Tell travellers about itinerary changes by SMS, fall back to email, and keep the evidence."""


def _unabridged(command: Any) -> Any:
    """Have a list of commands give each one's first paragraph, which it would otherwise cut to a line."""
    command.short_help = (command.help or "").partition("\n\n")[0]
    for each in getattr(command, "commands", {}).values():
        _unabridged(each)
    return command


def main() -> None:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich help shows every flag as if it took a <bool>.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    asked = sys.argv[1:2]
    for name in asked if asked and asked[0] in COMMANDS else COMMANDS:
        command = import_module(f"{__name__}.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)

    from streams.mistakes import Mistake

    try:
        _unabridged(typer.main.get_command(app))(prog_name="gatecall")
    except Mistake as mistake:
        print(f"gatecall: {mistake}", file=sys.stderr)
        sys.exit(2)
