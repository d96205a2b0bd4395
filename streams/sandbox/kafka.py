"""A local broker, by whichever means this machine has."""

import os
from pathlib import Path

from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import KafkaError, KafkaException, NewTopic

from streams.mistakes import Mistake
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.container import KafkaContainer, docker_answers


def local_kafka(directory: Path) -> KafkaCluster | KafkaContainer:
    """One broker, not yet started: in a container where a Docker engine answers, else from jars in `directory`."""
    match os.environ.get("GATECALL_SANDBOX_KAFKA") or ("docker" if docker_answers() else "jars"):
        case "jars":
            return KafkaCluster(directory)
        case "docker" if docker_answers():
            return KafkaContainer()
        case "docker":
            raise Mistake("GATECALL_SANDBOX_KAFKA is docker, but no local Docker engine answers")
        case _:
            raise Mistake("GATECALL_SANDBOX_KAFKA must be jars or docker")


def create_topic(bootstrap: str, name: str, partitions: int = 1, config: dict[str, str] | None = None) -> None:
    """Make a topic that is not Gatecall's own, such as upstream's. One that exists is left as it is."""
    admin = AdminClient({"bootstrap.servers": bootstrap})
    try:
        admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise
