"""What only time does to a broker: it forgets an idle transactional id, and empties a producer's last marker."""

import struct
from contextlib import closing

import pytest
from confluent_kafka import Producer

from tests.faults.drill import drill
from tests.faults.rig import PARTITIONS, PATIENCE, Rig, Tail

FORGETFUL = {
    "transactional.id.expiration.ms": 2000,
    "transaction.remove.expired.transaction.cleanup.interval.ms": 200,
}
BATCH_HEADER = struct.Struct(">8xi9xh34xi")
"""Of a batch in Kafka's log: its length after that field, its attributes and its number of records."""
CONTROL = 0x20


def wait_until_forgotten(rig):
    known = {}
    with closing(Tail(rig.kafka.bootstrap, "__transaction_state", partitions=1)) as states:

        def all_forgotten():
            known.update((message.key(), message.value()) for message in states.read())
            return len(known) >= PARTITIONS and not any(known.values())

        rig.wait(all_forgotten, "Kafka to forget the transactional ids")


def abandon_transaction(rig):
    """The abort has a newer epoch than any record, so the cleaner keeps its marker, emptied, to remember that epoch."""
    options = {"bootstrap.servers": rig.kafka.bootstrap, "transactional.id": "departed", "log_level": 0}
    departed = Producer(options)
    departed.init_transactions(PATIENCE)
    departed.begin_transaction()
    for partition in range(PARTITIONS):
        departed.produce(rig.topics.changelog, b"never committed", b"abandoned", partition)
    assert departed.flush(PATIENCE) == 0
    Producer(options).init_transactions(PATIENCE)


def empty_markers(rig):
    found = 0
    for segment in rig.kafka.brokers[0].data.glob(f"{rig.topics.changelog}-*/*.log"):
        log, place = segment.read_bytes(), 0
        while place + BATCH_HEADER.size <= len(log):
            length, attributes, records = BATCH_HEADER.unpack_from(log, place)
            found += bool(attributes & CONTROL) and not records
            place += 12 + length
    return found


@pytest.mark.timeout(600)
def test_work_goes_on_past_an_expired_id_a_killed_broker_and_emptied_markers(tmp_path):
    properties = dict(FORGETFUL)
    with Rig(tmp_path, rate=40, workers=1, broker_properties=properties) as rig:
        wait_until_forgotten(rig)
        rig.load.start()
        rig.wait_sending()
        properties.clear()  # Or ids would go on expiring during every recovery.
        rig.kafka.stop()
        rig.kafka.start()
        abandon_transaction(rig)
        report = drill(rig, ["compacted changelog"])
    assert report.broken == {}
    assert report.notifications > 0
    assert empty_markers(rig) > 0
