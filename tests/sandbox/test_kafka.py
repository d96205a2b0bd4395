import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from streams.mistakes import Mistake
from streams.sandbox import jars
from streams.sandbox.child import Child, PartFailed
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.kafka import create_topic, local_kafka
from tests.support.processes import is_gone
from tests.support.waiting import wait_for


def write(bootstrap, topic, value, **options):
    producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True, "log_level": 0, **options})
    producer.produce(topic, value)
    assert producer.flush(60) == 0


def read(bootstrap, topic, count):
    with closing(Consumer({"bootstrap.servers": bootstrap, "group.id": "unused", "log_level": 0})) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        return [message.value() for message in consumer.consume(count, 60)]


def test_the_broker_is_real_enough_to_fence_a_producer_and_hide_its_transaction(kafka):
    create_topic(kafka.bootstrap, "fencing")
    old, new = (Producer({"bootstrap.servers": kafka.bootstrap, "transactional.id": "fencing"}) for _ in range(2))
    for producer, value in (old, b"aborted"), (new, b"committed"):
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce("fencing", value)
        producer.flush(60)
    new.commit_transaction(60)
    with pytest.raises(KafkaException, match="fenced"):
        old.commit_transaction(60)
    assert read(kafka.bootstrap, "fencing", 1) == [b"committed"]


def test_three_brokers_outlive_one_which_then_rejoins(tmp_path):
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="secret";'
    sasl = {"sasl.enabled.mechanisms": "PLAIN", "listener.name.login.plain.sasl.jaas.config": login}
    ann = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "ann",
        "sasl.password": "secret",
    }
    with KafkaCluster(tmp_path / "Zoë's data", 3, properties=sasl, listeners={"LOGIN": "SASL_PLAINTEXT"}) as cluster:
        admin = AdminClient({"bootstrap.servers": cluster.bootstrap, "log_level": 0})

        def partition():
            return admin.list_topics("kept", timeout=60).topics["kept"].partitions.get(0)

        create_topic(cluster.bootstrap, "kept")
        write(cluster.address("LOGIN"), "kept", b"before", **ann)
        follower = next(broker for broker in cluster.brokers if broker.node_id != wait_for(partition).leader)
        follower.stop()
        assert len(cluster.pids) == 2
        write(cluster.bootstrap, "kept", b"after")
        follower.start()
        wait_for(lambda: len(partition().isrs) == 3)
        assert read(cluster.bootstrap, "kept", 2) == [b"before", b"after"]
        pids = cluster.pids
    assert all(map(is_gone, pids))


def test_a_broker_that_cannot_start_says_so_and_leaves_nothing_running(tmp_path):
    cluster = KafkaCluster(tmp_path, properties={"num.io.threads": "many"})
    with pytest.raises(PartFailed, match=r"num\.io\.threads.*kafka\.log"):
        cluster.start()
    assert not cluster.running


def test_the_jars_are_all_of_one_kafka_version():
    names = [jar.name for jar in Path(jars.class_path()).parent.glob("kafka*.jar")]
    assert f"kafka-clients-{jars.KAFKA_VERSION}.jar" in names
    assert all(name.endswith(f"-{jars.KAFKA_VERSION}.jar") for name in names)


def test_an_unknown_way_to_run_kafka_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GATECALL_SANDBOX_KAFKA", "podman")
    with pytest.raises(Mistake, match="jars or docker"), local_kafka(tmp_path):
        pass


def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    program = (
        "import pathlib, sys; from streams.sandbox.child import Child;"
        "child = Child('child', ['sleep', '300'], pathlib.Path(sys.argv[1]));"
        "print(child.pid, flush=True); child.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "log"], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        pids = [process.pid for process in psutil.Process(parent.pid).children()]
        parent.kill()
    assert child in pids
    wait_for(lambda: all(map(is_gone, pids)))


def test_a_child_that_ignores_sigterm_is_killed(tmp_path):
    child = Child("stubborn", ["sh", "-c", "trap '' TERM; echo ready; exec sleep 300"], tmp_path / "log")
    child.wait_until(child.output)
    assert child.stop(timeout=0.1) == -signal.SIGKILL
