"""Real Apache Kafka in KRaft mode, as local Java processes that can be stopped, killed and restarted."""

import base64
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from streams.sandbox import jars
from streams.sandbox.child import Child
from streams.sandbox.ports import LOOPBACK, free_port

Properties = Mapping[str, str | int]

QUICK_JVM = ("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
"""Starts fast and spends little on compiling, at some cost in peak throughput."""

_LOGGING = """\
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
logger.server.name=kafka.server.KafkaRaftServer
logger.server.level=INFO
"""
READY_LINE = "Kafka Server started"


def quick_properties(brokers: int) -> dict[str, str | int]:
    """Settings that shorten Kafka's waits, and change none of its guarantees."""
    replicas = min(brokers, 3)
    in_sync = replicas // 2 + 1
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "auto.create.topics.enable": "false",
        "default.replication.factor": replicas,
        "min.insync.replicas": in_sync,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": in_sync,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 6000,
        "log.initial.task.delay.ms": 100,
        "log.cleaner.backoff.ms": 250,
        "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        "log.index.size.max.bytes": 2**20,
    }


class Broker:
    """One node, both broker and controller. It keeps its ports and its data across restarts."""

    def __init__(self, node_id: int, directory: Path, listeners: Sequence[str], jvm_options: Sequence[str]) -> None:
        self.node_id = node_id
        self.directory = directory
        self.data = directory / "data"
        self.addresses = {name: f"{LOOPBACK}:{free_port()}" for name in ("PLAINTEXT", "CONTROLLER", *listeners)}
        self.process: Child | None = None
        self._jvm_options = jvm_options
        self._properties = directory / "server.properties"
        self._logging = directory / "log4j2.properties"

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.running

    @property
    def pid(self) -> int:
        if self.process is None:
            raise RuntimeError(f"broker {self.node_id} was never started")
        return self.process.pid

    def configure(self, shared: Properties) -> None:
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        own = {"node.id": self.node_id, "log.dirs": self.data, "listeners": ",".join(listeners)}
        self.directory.mkdir(parents=True, exist_ok=True)
        self._logging.write_text(_LOGGING)
        # Java reads a properties file as Latin-1, with backslash escapes.
        self._properties.write_text(
            "".join(f"{name}={_escaped(str(value))}\n" for name, value in {**own, **shared}.items())
        )

    def format(self, cluster_id: str, options: Sequence[str]) -> Child:
        arguments = ["--ignore-formatted", f"--cluster-id={cluster_id}", f"--config={self._properties}", *options]
        return self._java("kafka.tools.StorageTool", "format", *arguments)

    def start(self, *, wait: bool = True) -> None:
        """A node is ready only once most of its cluster runs: to start several, pass `wait=False` and wait after."""
        if not self.running:
            self.process = self._java("kafka.Kafka", str(self._properties))
        if wait:
            self.wait_ready()

    def wait_ready(self) -> None:
        if process := self.process:
            process.wait_until(lambda: READY_LINE in process.output())

    def stop(self) -> None:
        """A controlled shutdown."""
        if self.process:
            self.process.stop()

    def kill(self) -> None:
        if self.process:
            self.process.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def _java(self, *arguments: str) -> Child:
        options = [*self._jvm_options, f"-Dlog4j2.configurationFile={self._logging.as_uri()}"]
        command = [str(jars.java()), *options, "-cp", jars.class_path(), *arguments]
        return Child(f"Kafka node {self.node_id}", command, self.directory / "kafka.log")


def _escaped(value: str) -> str:
    units = memoryview(value.encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if 32 <= unit < 127 and chr(unit) != "\\" else f"\\u{unit:04x}" for unit in units)


class KafkaCluster:
    """A context manager. Topics in `directory` survive from one use to the next.

    `listeners` maps the names of further listeners to their security protocols, such as `{"SECURE": "SASL_SSL"}`.
    `properties` go to every broker; a function of the node id can give each its own. `format_options` go to
    `kafka-storage format`, as `--add-scram` must.
    """

    def __init__(
        self,
        directory: Path,
        brokers: int = 1,
        *,
        properties: Properties | Callable[[int], Properties] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
        jvm_options: Sequence[str] = QUICK_JVM,
    ) -> None:
        directory = directory.resolve()
        self._properties = properties or {}
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._format_options = format_options
        self.brokers = [
            Broker(node, directory / f"node-{node}", list(listeners or ()), jvm_options)
            for node in range(1, brokers + 1)
        ]

    @property
    def bootstrap(self) -> str:
        return self.address("PLAINTEXT")

    def address(self, listener: str) -> str:
        """The bootstrap servers for one listener."""
        return ",".join(broker.addresses[listener] for broker in self.brokers)

    @property
    def pids(self) -> list[int]:
        return [broker.pid for broker in self.brokers if broker.running]

    @property
    def running(self) -> bool:
        return any(broker.running for broker in self.brokers)

    def start(self) -> None:
        try:
            self._configure()
            self._format()
            for broker in self.brokers:
                broker.start(wait=False)
            for broker in self.brokers:
                broker.wait_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kill every node. A controlled shutdown would wait for a quorum that is leaving, and no data needs it."""
        for broker in self.brokers:
            broker.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _configure(self) -> None:
        shared = quick_properties(len(self.brokers)) | {
            "controller.quorum.voters": ",".join(f"{b.node_id}@{b.addresses['CONTROLLER']}" for b in self.brokers),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in self._protocols.items()),
        }
        for broker in self.brokers:
            extra = self._properties(broker.node_id) if callable(self._properties) else self._properties
            broker.configure({**shared, **extra})

    def _format(self) -> None:
        if all((broker.data / "meta.properties").exists() for broker in self.brokers):
            return
        cluster_id = base64.urlsafe_b64encode(b"\0" + secrets.token_bytes(15)).decode().rstrip("=")
        tools = [broker.format(cluster_id, self._format_options) for broker in self.brokers]
        try:
            for tool in tools:
                if tool.wait() != 0:
                    raise tool.failure("could not format its storage")
        finally:
            for tool in tools:  # After Ctrl-C, one left running would write into a folder that was cleared away.
                tool.kill()
