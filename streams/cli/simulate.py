from pathlib import Path
from typing import Annotated

import typer


def command(
    files: Annotated[list[Path], typer.Argument(help="Scenario files, in YAML or JSON.")],
    config: Annotated[Path | None, typer.Option(help="Settings, or only a policy, to try.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each file.")] = False,
) -> None:
    """Play scenarios through the real policy and templates on a virtual clock. It needs no broker and sends nothing."""
    import json

    from streams.messages.renderer import Renderer
    from streams.mistakes import Mistake
    from streams.simulator.result import result
    from streams.simulator.scenario import read_scenario
    from streams.simulator.simulation import Simulation
    from streams.simulator.trial import read_trial

    trial = read_trial(config)
    renderer = Renderer(trial.messages)
    providers: set[str] = set()
    played = 0
    for path in files:
        try:
            simulation = Simulation(read_scenario(path), trial, renderer)
        except Mistake as mistake:
            typer.echo(f"gatecall: {mistake}", err=True)
            continue
        simulation.run()
        providers |= {each.name for accounts in simulation.world.accounts.values() for each in accounts}
        if as_json:
            typer.echo(json.dumps(result(simulation)))
        else:
            from streams.simulator.timeline import printable, timeline

            typer.echo("\n" * bool(played) + printable("\n".join(timeline(simulation))))
        played += 1
    for warning in trial.warnings(providers):
        typer.echo(f"gatecall: warning: {warning}", err=True)
    if played < len(files):
        raise typer.Exit(2)
