"""Apache Kafka's own jars and a Java to run them, fetched once and kept in the user's cache."""

import os
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from streams.sandbox.child import PartFailed

if TYPE_CHECKING:
    from jgo.maven import Artifact

KAFKA_VERSION = "4.1.1"
# Resolved one by one: together, log4j's dependency management would swap in an older kafka-clients.
_COORDINATES = (f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", "org.apache.logging.log4j:log4j-slf4j-impl:2.24.3")
_JAVA_VERSION = 17


@cache
def java() -> Path:
    """The system's Java if it is new enough, else one that jgo downloads."""
    from jgo.util.java import JavaLocator

    try:
        return JavaLocator().locate(min_version=_JAVA_VERSION)
    except Exception as error:
        raise PartFailed(
            f"Kafka needs Java {_JAVA_VERSION} or later, and none could be downloaded ({error}); install one"
        ) from error


def class_path() -> str:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache_home / "gatecall" / f"kafka-{KAFKA_VERSION}"
    if not folder.is_dir():
        try:
            _download(folder)
        except (OSError, RuntimeError) as error:
            raise PartFailed(f"cannot download Apache Kafka {KAFKA_VERSION} into {folder}: {error}") from error
    return str(folder / "*")


def _download(folder: Path) -> None:
    """`folder` appears whole or not at all, even if this is interrupted or two run at once."""
    import jgo

    folder.parent.mkdir(parents=True, exist_ok=True)
    progress = Progress(*Progress.get_default_columns()[:2], MofNCompleteColumn(), console=Console(stderr=True))
    with progress, tempfile.TemporaryDirectory(dir=folder.parent) as scratch, ThreadPoolExecutor(8) as pool:
        task = progress.add_task(f"Downloading Apache Kafka {KAFKA_VERSION}, once", total=None)
        artifacts = {a.artifactId: a for coordinate in reversed(_COORDINATES) for a in jgo.resolve(coordinate)}
        progress.update(task, total=len(artifacts))
        staged = Path(scratch, "jars")
        staged.mkdir()
        for jar in pool.map(_fetch, artifacts.values()):
            shutil.copy(jar, staged)
            progress.advance(task)
        try:
            staged.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


def _fetch(artifact: "Artifact") -> Path:
    # jgo writes in place, and would trust what an interrupted download left.
    if (cached := artifact.cached_path) and cached.exists() and not zipfile.is_zipfile(cached):
        cached.unlink()
    return artifact.resolve()
