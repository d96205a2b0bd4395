"""`gatecall providers`."""

import json
import sys
from typing import Annotated

import typer


def command(as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False) -> None:
    """List the installed connectors and what each can do by default."""
    from msgspec.structs import asdict

    from connectors.catalogue import NoSuchConnector, connector_class, connector_types

    rows = []
    for type_ in connector_types():
        try:
            rows += [{"type": type_, **asdict(offer)} for offer in connector_class(type_).offers]
        except NoSuchConnector as error:
            print(f"gatecall: {type_} is left out: {error}", file=sys.stderr)
    if as_json:
        print(json.dumps(rows))
        return

    from rich.console import Console
    from rich.table import Table

    table = Table(*rows[0], box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(("yes" if cell else "no") if isinstance(cell, bool) else cell for cell in row.values()))
    Console(markup=False).print(table)
