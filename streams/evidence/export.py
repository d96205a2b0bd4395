"""Hands evidence over. Nothing unsealed leaves until Kafka has the record of who took it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shutil import copyfileobj
from stat import S_ISREG
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, TYPE_CHECKING

import msgspec

from streams.evidence.archive import histories
from streams.evidence.bundle import Bundle
from streams.evidence.custody import Clerk, note_export
from streams.evidence.readable import Document
from streams.evidence.report import report
from streams.evidence.selection import Selection
from streams.mistakes import Mistake

if TYPE_CHECKING:
    from streams.settings import Settings


def export(
    settings: "Settings", selection: Selection, actor: str, out: Path, html: Path | None = None, *, force: bool = False
) -> Bundle:
    """Write the bundle, and the report if asked. Each file appears whole or not at all, for its owner only."""
    if selection == Selection():
        raise Mistake("say what to export: an itinerary, a person, a booking reference, a flight or a period")
    if html and os.path.realpath(html) == os.path.realpath(out):
        raise Mistake("the bundle and the report need a file each")
    clerk, bundle = Clerk(settings, actor), Bundle(settings, selection.about())
    with ExitStack() as files:
        # They are published in reverse, so that there is never a report without its bundle.
        page = files.enter_context(_draft(html, force)) if html else None
        file = files.enter_context(_draft(out, force))
        file.writelines(bundle.lines(histories(settings, selection, bundle.complain)))
        _require_evidence(bundle)
        if html and page:
            file.seek(0)
            with _writing(html):
                page.writelines(piece.encode() for piece in report(file))
        file.seek(0)
        clerk.write(note_export(clerk, selection, bundle, file))
    return bundle


def read(settings: "Settings", selection: Selection, revealed_by: str | None) -> list[Document]:
    """The lines of a small bundle, to show. They are unsealed only for a named actor, and that is recorded."""
    bundle = Bundle(settings, selection.about())
    lines = bundle.lines(histories(settings, selection, bundle.complain, sealed=not revealed_by))
    documents: list[Document] = list(map(msgspec.json.decode, lines))
    _require_evidence(bundle)
    if revealed_by:
        clerk = Clerk(settings, revealed_by)
        shown = [each["itinerary_id"] for each in documents if each["kind"] == "itinerary"]
        clerk.write([clerk.note(itinerary_id, "reveal", {}) for itinerary_id in shown])
    return documents


def _require_evidence(bundle: Bundle) -> None:
    if not bundle.itineraries:
        asked = ", ".join(f"{name} {value}" for name, value in bundle.about.items())
        raise Mistake(f"no evidence fits {asked}" + (f"; note that {bundle.fault}" if bundle.fault else ""))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Mistake(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _draft(path: Path, force: bool) -> Iterator[IO[bytes]]:
    """It has no name until the block ends well, so a process that is killed leaves nothing unsealed behind."""
    target = Path(os.path.realpath(path))
    with _writing(path):
        _require_free(path, force)
        with TemporaryFile(dir=target.parent) as draft:
            yield draft
            draft.seek(0)
            _publish(draft, target, force)


def _require_free(path: Path, force: bool) -> None:
    with suppress(FileNotFoundError):
        if not S_ISREG((found := path.stat()).st_mode):
            raise Mistake(f"cannot write {path}: it is not a plain file")
        # After an erasure or an expiry, an earlier bundle cannot be made again.
        if found.st_size and not force:
            raise Mistake(f"{path} already exists; choose another name, or add --force to replace it")


def _publish(draft: IO[bytes], path: Path, force: bool) -> None:
    with NamedTemporaryFile(dir=path.parent, prefix="gatecall-", suffix=".part", delete=False) as file:
        try:
            copyfileobj(draft, file)
            file.flush()
            os.fsync(file.fileno())
            _require_free(path, force)  # An export can take minutes.
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
