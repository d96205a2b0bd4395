"""The `gatecall` command. Each module here imports what its command needs only when it runs, to start fast."""

import sys
from importlib import import_module

import typer

COMMANDS = (
    "demo", "sandbox", "publish", "simulate", "preview", "init", "setup", "doctor", "run", "providers", "evidence",
    "dead-letters",
)  # fmt: skip


def main() -> None:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False)
    app.callback(help="Tell travellers about itinerary changes by SMS, fall back to email, and keep the evidence.")(
        lambda: None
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
        app(prog_name="gatecall")
    except Mistake as mistake:
        print(f"gatecall: {mistake}", file=sys.stderr)
        sys.exit(2)
