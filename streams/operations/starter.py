"""A first settings file, with fresh keys beside it."""

import os
import secrets
from importlib.resources import files
from pathlib import Path

from streams.evidence.settings import generate_keys
from streams.mistakes import Mistake

SETTINGS_FILE = "gatecall.yaml"
SECRETS_FOLDER = "secrets"
CONSOLE_PASSWORD = "console__users__admin__password"


def write_starter(directory: Path) -> None:
    """Write the settings file and the folder of secrets, or nothing if either is there."""
    settings, folder = directory / SETTINGS_FILE, directory / SECRETS_FOLDER
    # New keys beside an existing file are refused too: they would outrank the keys that it names.
    for path in (settings, folder):
        if os.path.lexists(path):
            raise Mistake(f"{path} exists, and init replaces nothing; give another folder")
    values = {f"keys__{name}": key for name, key in generate_keys().items()}
    values[CONSOLE_PASSWORD] = secrets.token_urlsafe(18)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700)
        for name, value in values.items():
            (folder / name).touch(mode=0o600, exist_ok=False)
            (folder / name).write_text(value)
        with settings.open("xb") as file:
            file.write((files(__package__) / "starter.yaml").read_bytes())
        # `kubectl create secret --from-file` would take a .gitignore inside the folder for a secret.
        if not os.path.lexists(ignore := directory / ".gitignore"):
            ignore.write_text(f"/{SECRETS_FOLDER}/\n")
    except OSError as error:
        raise Mistake(f"cannot write {error.filename or directory}: {error.strerror}") from None
