"""A throwaway PostgreSQL on loopback, from the programs on PATH or in Debian's folder."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streams.sandbox.ports import LOOPBACK, free_port


@contextmanager
def postgres() -> Iterator[tuple[str, int]]:
    """Yields its URL and the server's process id. Commits are durable, as they are by default."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        raise SystemExit("The benchmark needs PostgreSQL: install Debian's or conda-forge's postgresql package.")
    programs, port = Path(found).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        initdb = [programs / "initdb", "--auth=trust", "--username=rival", "--encoding=UTF8", folder]
        subprocess.run(initdb, user=user, cwd=folder, check=True, capture_output=True)
        options = [
            f"--listen_addresses={LOOPBACK}",
            f"--port={port}",
            "--unix_socket_directories=",
            "--shared_buffers=512MB",
        ]
        command = [programs / "postgres", "-D", folder, *options]
        with subprocess.Popen(command, user=user, cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                ready = [programs / "pg_isready", "--quiet", f"--host={LOOPBACK}", f"--port={port}"]
                while subprocess.run(ready, check=False).returncode and server.poll() is None:
                    pass
                yield f"postgresql://rival@{LOOPBACK}:{port}/postgres", server.pid
            finally:
                server.send_signal(signal.SIGINT)
