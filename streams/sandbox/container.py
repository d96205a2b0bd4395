"""One Apache Kafka broker in a container, for machines that have a Docker engine."""

import os
import socket
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from streams.sandbox.child import PartFailed
from streams.sandbox.cluster import READY_LINE, quick_properties
from streams.sandbox.jars import KAFKA_VERSION
from streams.sandbox.ports import LOOPBACK, free_port

IMAGE = f"apache/kafka:{KAFKA_VERSION}"


def docker_answers() -> bool:
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        return False
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            # The broker is published on the engine's loopback, which is ours only if the engine is local.
            return client.api.base_url == "http+docker://localhost" and bool(client.ping())
    except (docker.errors.DockerException, OSError):
        return False


def _broker_environment(port: int) -> dict[str, str]:
    """The image turns each `KAFKA_A_B` into the property `a.b`. The port is the same inside and out."""
    properties = quick_properties(brokers=1) | {
        "node.id": 1,
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://{LOOPBACK}:9093",
        "advertised.listeners": f"PLAINTEXT://{LOOPBACK}:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.quorum.voters": f"1@{LOOPBACK}:9093",
    }
    return {f"KAFKA_{name.upper().replace('.', '_')}": str(value) for name, value in properties.items()}


class KafkaContainer:
    """A context manager. Testcontainers' reaper removes the container if this process is killed."""

    def __init__(self) -> None:
        self._port = free_port()
        self.bootstrap = f"{LOOPBACK}:{self._port}"

    @property
    def running(self) -> bool:
        self._container.reload()
        return self._container.status == "running"

    def __enter__(self) -> Self:
        from testcontainers.core.container import DockerContainer
        from testcontainers.core.wait_strategies import LogMessageWaitStrategy

        try:
            self._container = DockerContainer(IMAGE, env=_broker_environment(self._port))
            # `with_bind_ports` can only publish on every interface.
            self._container.ports[str(self._port)] = (LOOPBACK, self._port)  # type: ignore[assignment]
            self._container.waiting_for(LogMessageWaitStrategy(READY_LINE).with_startup_timeout(120))
            with ExitStack() as stack:
                stack.enter_context(self._container)
                # Refused if we are in a container ourselves, and the engine's loopback is not ours.
                socket.create_connection((LOOPBACK, self._port), timeout=10).close()
                stack.pop_all()
        except Exception as error:
            raise PartFailed(f"{IMAGE} did not start in Docker: {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        self._container.stop()
