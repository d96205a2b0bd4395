"""`gatecall setup`"""

from pathlib import Path
from typing import Annotated

import typer


def command(config: Annotated[Path, typer.Option(help="The settings file.")]) -> None:
    """Create and check Gatecall's topics, and register its schemas. Safe to repeat."""
    import asyncio

    from streams import admin
    from streams.settings import load_settings

    settings = load_settings(config)
    schema_ids = asyncio.run(admin.prepare(settings))
    print(
        f"{len(admin.topic_specs(settings))} topics and {len(schema_ids)} schemas are in place under {settings.prefix}."
    )
