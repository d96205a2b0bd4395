"""`gatecall run`"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from streams.roles import Role


def command(
    config: Annotated[Path, typer.Option(help="The settings file.")],
    data_dir: Annotated[
        Path, typer.Option(help="For tables and the index. All of it can be rebuilt from Kafka.")
    ] = Path("gatecall-data"),
    role: Annotated[
        list[Role] | None, typer.Option(help="Start only this role; repeat for several. Default: all that are set up.")
    ] = None,
) -> None:
    """Run the service until SIGTERM or Ctrl-C."""
    import structlog
    import uvloop

    from streams.logs import configure_logs
    from streams.mistakes import Mistake
    from streams.settings import load_settings

    settings = load_settings(config)
    configure_logs()

    from streams.service import Service, default_roles

    async def serve() -> None:
        status = 1
        try:
            await Service(settings, set(role or default_roles(settings)), data_dir).run()
            status = 0
        except Mistake as mistake:
            status = 2
            print(f"gatecall: {mistake}", file=sys.stderr, flush=True)
        except Exception as fault:
            structlog.get_logger().critical("stopping after a fault", exc_info=fault)
        finally:
            # Not a plain exit, which would wait for threads that may be stuck in a call to Kafka.
            os._exit(status)

    uvloop.run(serve())
