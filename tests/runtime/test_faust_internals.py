"""Fails when an upgrade of Faust or aiokafka moves a private part that streams/runtime/faust_internals.py uses."""

import inspect

import faust
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.consumer.group_coordinator import GroupCoordinator
from faust.stores.rocksdb import Store
from faust.tables import TableManager

import streams.runtime.faust_internals  # noqa: F401  (importing it mends aiokafka)
from streams.runtime.cursor import Batch, Cursor


@pytest.mark.parametrize(
    ("owner", "part"),
    [
        (faust.App, "def _new_transport"),
        (faust.App, "def _new_producer_transport"),
        (faust.App, "on_error=self._on_agent_error"),
        (TableManager, "self._recovery ="),
        (TableManager, "def _update_channels"),
        (Store, "def _db_for_partition"),
        (Store, "self._dbs ="),
        (AIOKafkaConsumer, "self._coordinator ="),
        (AIOKafkaConsumer, "self._fetcher ="),
        (Fetcher, "self._proc_fetch_request(assignment, node_id, request)"),
        (GroupCoordinator, "def request_rejoin"),
        (PartitionRecords, "self._contains_abort_marker("),
    ],
)
def test_the_part_is_where_we_expect_it(owner, part):
    assert part in inspect.getsource(owner)


def test_an_empty_control_batch_is_no_abort_marker():
    assert PartitionRecords._contains_abort_marker(None, iter(())) is False


def test_a_batch_that_follows_a_dropped_one_is_refused():
    cursor = Cursor("changes", 0, fetched=20, done=5, end=20)
    with pytest.raises(RuntimeError, match="skipped from offset 5 to 10"):
        Batch(cursor, 10, 20, ()).check_order()
