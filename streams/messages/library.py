"""Loads the built-in templates, and a team's own over them."""

from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, StrictUndefined, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import ValidationError

from streams.documents import read_mapping
from streams.messages.forms import printed
from streams.messages.locales import known_locale, lineage
from streams.messages.phrasebook import Phrasebook, overlay
from streams.mistakes import Mistake, explain

BUILT_IN = Path(__file__).with_name("templates")
LAYOUTS = ("sms.txt", "subject.txt", "email.txt", "email.html")
MAX_FILE_BYTES = 256 * 1024


class TemplateFault(Exception):
    """Names the template and the kind of failure. Its `__cause__` may quote the event, so only samples' are shown."""


class Library:
    """Raises `Mistake` for a file that it cannot use. A template is compiled when it is first run."""

    def __init__(self, folder: Path | None) -> None:
        self._layouts: dict[str, str] = {}
        self._languages: dict[str, dict[str, Any]] = {}
        self._origins: dict[str, Path] = {}
        digest = sha256()
        for path in _files(BUILT_IN) + (_files(folder) if folder else []):
            source = _read(path)
            digest.update(f"{path.name}\0{source}\0".encode())
            self._add(path, source)

        self.version = f"{'custom' if folder else 'built-in'}-{digest.hexdigest()[:12]}"
        """It follows from the files' content, so nobody can forget to change it."""
        self.phrasebooks = {name: self._phrasebook(name) for name in self._languages}
        self._jinja = ImmutableSandboxedEnvironment(
            loader=DictLoader(self._layouts),
            autoescape=select_autoescape(["html"], default_for_string=False),
            undefined=StrictUndefined,
            finalize=printed,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._compile = cache(self._jinja.from_string)

    def layout(self, name: str, context: Mapping[str, object]) -> str:
        try:
            output = self._jinja.get_template(name).render(context).strip()
        except Exception as error:
            raise TemplateFault(f"{name}: {type(error).__name__}") from error
        if not output:
            raise TemplateFault(f"{name}: the result is empty")
        return output

    def phrase(self, where: str, source: str, context: Mapping[str, object]) -> str:
        if "{" not in source:
            return source
        try:
            return self._compile(source).render(context).strip()
        except Exception as error:
            raise TemplateFault(f"{where}: {type(error).__name__}") from error

    def _add(self, path: Path, source: str) -> None:
        if path.name in LAYOUTS or (path.name.startswith("_") and path.suffix in {".txt", ".html"}):
            self._layouts[path.name] = source
        elif path.suffix in {".yaml", ".yml"} and (locale := known_locale(path.stem)):
            self._languages[locale] = overlay(self._languages.get(locale, {}), read_mapping(path))
            self._origins[locale] = path
        else:
            raise Mistake(
                f"{path} is not a template: use {', '.join(LAYOUTS)}, a locale such as pt-BR.yaml, "
                "or _name.txt or _name.html for a part to include"
            )

    def _phrasebook(self, locale: str) -> Phrasebook:
        merged: dict[str, Any] = {}
        for ancestor in reversed(lineage(locale)):
            merged = overlay(merged, self._languages.get(ancestor, {}))
        try:
            return Phrasebook.model_validate(merged)
        except ValidationError as error:
            raise Mistake(f"{self._origins[locale]}: {explain(error)}") from None


def _files(folder: Path) -> list[Path]:
    """Leaves out what editors, desktops and mounted volumes put beside the files."""
    try:
        return sorted(
            path
            for path in folder.iterdir()
            if not path.name.startswith((".", "README")) and not path.name.endswith(("~", ".db", ".ini"))
        )
    except OSError as error:
        raise Mistake(f"cannot read {folder}: {error.strerror}") from None


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Mistake(f"{path} is larger than {MAX_FILE_BYTES // 1024} KiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Mistake(f"{path} is not UTF-8 text; save it as UTF-8") from None
