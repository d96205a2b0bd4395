"""A local broker, by whichever means this machine has."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import KafkaError, KafkaException, NewTopic

from streams.mistakes import Mistake
from streams.sandbox.child import PartFailed
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.container import IMAGE, KafkaContainer, docker_answers


@contextmanager
def local_kafka(directory: Path) -> Iterator[KafkaCluster | KafkaContainer]:
    """One running broker: in a container where Docker can run one, else from jars, with its data in `directory`."""
    means = os.environ.get("GATECALL_SANDBOX_KAFKA")
    if means not in (None, "", "jars", "docker"):
        raise Mistake("GATECALL_SANDBOX_KAFKA must be jars or docker")
    with ExitStack() as stack:
        container = None
        if means == "docker" or (not means and docker_answers()):
            print(f"Starting {IMAGE} in Docker, which first downloads it if need be.", file=sys.stderr)
            try:
                container = stack.enter_context(KafkaContainer())
            except PartFailed as failure:
                if means:
                    raise
                print(f"{failure}\nUsing Kafka's jars instead.", file=sys.stderr)
        yield container or stack.enter_context(KafkaCluster(directory))


def create_topic(bootstrap: str, name: str, partitions: int = 1, config: dict[str, str] | None = None) -> None:
    """Make a topic that is not Gatecall's own, such as upstream's. One that exists is left as it is."""
    admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 4})
    try:
        admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise
