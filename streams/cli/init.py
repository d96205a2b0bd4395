"""`gatecall init`"""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer


def command(
    directory: Annotated[Path, typer.Argument(help="Where to write. It is made if need be.")] = Path(),
) -> None:
    """Write a starter settings file and new keys. Nothing is ever replaced."""
    from streams.operations.starter import CONSOLE_PASSWORD, SECRETS_FOLDER, SETTINGS_FILE, write_starter

    write_starter(directory)
    settings, secrets = directory / SETTINGS_FILE, directory / SECRETS_FOLDER
    print(f"Wrote {settings}, in shadow mode: nothing is sent until you turn that off.")
    print(f"Wrote new keys to {secrets}. Back them up and keep them out of version control:")
    print("without them, no stored message or contact can be read again.")
    print(f"The console's user is admin, with the password in {secrets / CONSOLE_PASSWORD}.")
    print("\nPut your Kafka, registry and providers in the file. Then:")
    for step in ("setup", "doctor", "run"):
        print(f"  gatecall {step} --config {quote(str(settings))}")
