"""Against a mock of Docker's API. It shows what we ask of an engine, not that the image then starts."""

import json
import socket
import struct
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

import pytest
from testcontainers.core.config import testcontainers_config

from streams.sandbox.child import PartFailed
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.kafka import local_kafka

LOG = b"INFO Kafka Server started\n"


class Engine(BaseHTTPRequestHandler):
    def answer(self):
        engine, path = self.server, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if path.endswith("/containers/create"):
            engine.created = json.loads(body)
        elif path.endswith("/start") and engine.publishes:
            [[binding]] = engine.created["HostConfig"]["PortBindings"].values()
            engine.published.bind(("127.0.0.1", int(binding["HostPort"])))
            engine.published.listen()
        elif self.command == "DELETE":
            engine.removed = True
        state = {"ApiVersion": "1.44", "Id": "kafka", "State": {"Status": "running"}, "Config": {"Tty": False}}
        replies = {"_ping": b"OK", "logs": struct.pack(">BxxxL", 1, len(LOG)) + LOG}
        reply = replies.get(path.rpartition("/")[2], json.dumps(state).encode())
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(reply) + reply)

    do_GET = do_POST = do_DELETE = answer


@pytest.fixture
def engine(monkeypatch):
    # pytest's own folder is too deep for a socket's path.
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingUnixStreamServer(f"{folder}/engine", Engine) as server,
        socket.socket() as server.published,
    ):
        server.publishes, server.removed = True, False
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine")
        monkeypatch.delenv("GATECALL_SANDBOX_KAFKA", raising=False)
        monkeypatch.setattr(testcontainers_config, "ryuk_disabled", True)
        monkeypatch.setattr(testcontainers_config, "tc_properties", {})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_where_docker_answers_the_broker_is_a_container_on_loopback_only(engine, tmp_path):
    with local_kafka(tmp_path) as kafka:
        assert kafka.running
        host, port = kafka.bootstrap.split(":")
    assert engine.created["Image"] == "apache/kafka:4.1.1"
    assert engine.created["HostConfig"]["PortBindings"] == {f"{port}/tcp": [{"HostIp": host, "HostPort": port}]}
    assert f"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://127.0.0.1:{port}" in engine.created["Env"]
    assert engine.removed


def test_a_container_that_cannot_be_reached_is_removed_and_the_jars_take_over(engine, tmp_path):
    engine.publishes = False
    with local_kafka(tmp_path) as kafka:
        assert isinstance(kafka, KafkaCluster)
        assert engine.removed


def test_whoever_asked_for_docker_gets_its_failure(engine, tmp_path, monkeypatch):
    engine.publishes = False
    monkeypatch.setenv("GATECALL_SANDBOX_KAFKA", "docker")
    with pytest.raises(PartFailed, match="did not start in Docker"), local_kafka(tmp_path):
        pass
