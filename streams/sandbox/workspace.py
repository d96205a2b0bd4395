"""The folder that a sandbox keeps its files in."""

import fcntl
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from streams.mistakes import Mistake
from streams.sandbox.child import PartFailed


@contextmanager
def workspace(directory: Path | None) -> Iterator[Path]:
    """The user's folder, which is kept, or a temporary one, which is kept only if its logs explain a failure."""
    with ExitStack() as cleanup:
        if directory is None:
            directory = Path(tempfile.mkdtemp(prefix="gatecall-sandbox-"))
            cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
        try:
            with _claimed(directory := directory.expanduser().resolve()):
                yield directory
        except PartFailed:
            if any(directory.rglob("*.log")):
                cleanup.pop_all()
            raise


@contextmanager
def _claimed(directory: Path) -> Iterator[None]:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = (directory / "sandbox.lock").open("w")
    except OSError as error:
        raise Mistake(f"cannot use {directory} as a folder: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Mistake(f"another sandbox is running in {directory}; stop it, or choose another folder") from None
        yield


def unwind_on_signals() -> None:
    """Make SIGTERM and a closed terminal act like Ctrl-C, so that every part is stopped and cleared away."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
