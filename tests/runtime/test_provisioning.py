import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from streams import admin
from streams.mistakes import Mistake
from streams.runtime.provisioning import DAY, TopicSpec
from tests.support.waiting import wait_for

QUEUE = TopicSpec("queue", 4, retention=7 * DAY)
TABLE = TopicSpec("table", 4, compacted=True)


@pytest.mark.parametrize(
    ("spec", "setting", "value"),
    [
        (QUEUE, "cleanup.policy", "compact"),
        (QUEUE, "retention.ms", "60000"),
        (QUEUE, "retention.bytes", "1000000"),
        (QUEUE, "min.insync.replicas", "1"),
        (QUEUE, "unclean.leader.election.enable", "true"),
        (QUEUE, "max.message.bytes", "1048588"),
        (TABLE, "cleanup.policy", "compact,delete"),
        (TABLE, "delete.retention.ms", "1000"),
    ],
)
def test_a_setting_that_would_lose_data_is_named(spec, setting, value):
    [fault] = spec.faults(4, 3, spec.config(3) | {setting: value})
    assert f"{setting}={value}" in fault


def test_a_longer_retention_is_no_fault():
    assert list(QUEUE.faults(4, 3, QUEUE.config(3) | {"retention.ms": "-1"})) == []


def test_start_up_refuses_a_changed_partition_count_or_cleanup_policy(deployment):
    deployment.prepare()
    assert admin.topic_faults(deployment.settings) == []

    entry = ConfigEntry("cleanup.policy", "delete", incremental_operation=AlterConfigOpType.SET)
    client = AdminClient({"bootstrap.servers": deployment.bootstrap})
    audit = ConfigResource("topic", deployment.settings.topics.audit, incremental_configs=[entry])
    client.incremental_alter_configs([audit])[audit].result()
    [fault] = wait_for(lambda: admin.topic_faults(deployment.settings))
    assert "audit has cleanup.policy=delete" in fault

    deployment.configure(partitions=3)
    with pytest.raises(Mistake, match="has 2 partitions, not 3"):
        deployment.prepare()
