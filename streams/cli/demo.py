"""`gatecall demo`."""

from typing import Annotated

import typer


def command(
    storm: Annotated[
        bool, typer.Option("--storm", help="Replay a real snowstorm's cancellations: about 10,600 travellers at once.")
    ] = False,
    stress: Annotated[bool, typer.Option("--stress", help="The storm at its worst: about 41,000 at once.")] = False,
) -> None:
    """Run sample changes through a local Kafka and show what became of each. No real message is sent.

    A storm exits with 1 if a traveller was missed or a message was sent twice.
    """
    from rich.console import Console

    from streams.sandbox.demo import run_demo
    from streams.sandbox.storm import Burst
    from streams.sandbox.storm_demo import run_storm
    from streams.sandbox.workspace import unwind_on_signals, workspace

    unwind_on_signals()
    console = Console(highlight=False)
    with workspace(None) as directory:
        if not (storm or stress):
            run_demo(directory, console)
        elif not run_storm(Burst.STRESS if stress else Burst.STANDARD, directory, console):
            raise typer.Exit(1)
