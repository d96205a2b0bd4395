"""What only time does to a broker: it forgets an idle transactional id, and empties that producer's last marker."""

import struct
from contextlib import closing

import pytest

from tests.faults.drill import drill
from tests.faults.faults import restart_one_worker
from tests.faults.rig import PARTITIONS, Rig, Tail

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
        restart_one_worker(rig)  # Each id's last transaction is now a bare barrier, which the next one replaces.
        rig.workers[0].wait_ready()
        wait_until_forgotten(rig)
        rig.load.start()
        rig.wait_sending()
        properties.clear()  # Or ids would go on expiring during every recovery.
        rig.kafka.stop()
        rig.kafka.start()
        report = drill(rig, ["compacted changelog"])
    assert report.broken == {}
    assert report.notifications > 0
    assert empty_markers(rig) > 0
