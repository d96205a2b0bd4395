"""The runtime alone, on real Kafka, under a tenant that only counts its input."""

import asyncio
import secrets

import pytest
from confluent_kafka import Producer

from streams.runtime import table as table_module
from streams.runtime.app import add_agent, make_app
from streams.runtime.connection import KafkaSettings
from streams.runtime.health import Health
from streams.runtime.outbox import Record
from streams.runtime.ownership import Ownership
from streams.runtime.progress import last_progress
from streams.runtime.provisioning import DAY, Cluster, TopicSpec
from streams.runtime.reader import read_topic
from streams.runtime.writer import Writer, WriterLost
from tests.support.waiting import eventually


class Bench:
    def __init__(self, bootstrap, folder):
        self.kafka = KafkaSettings(bootstrap=bootstrap)
        self.group = f"toy-{secrets.token_hex(4)}"
        self.input, self.changelog, self.output = (f"{self.group}.{name}" for name in ("in", "log", "out"))
        self.folder, self.members = folder, []
        specs = [TopicSpec(self.input, 2, retention=DAY), TopicSpec(self.output, 2, retention=DAY)]
        Cluster(self.kafka).create([*specs, TopicSpec(self.changelog, 2, compacted=True)])

    def produce(self, count):
        producer = Producer(self.kafka.librdkafka())
        for number in range(count):
            producer.produce(self.input, b"x", partition=number % 2)
        assert producer.flush(30) == 0

    async def start(self, disk, changelog_id="one"):
        member = Member(self, self.folder / disk, changelog_id)
        self.members.append(member)
        await member.app.start()
        member.loops = [member.health.spawn(member.ownership.restore_forever())]
        member.loops.append(member.health.spawn(member.ownership.purge_forever()))
        await eventually(lambda: member.ownership.ready)
        return member

    async def counted(self, total):
        """Once `total` records are counted, each partition's output must run 1, 2, 3 and so on."""
        await eventually(lambda: sum(m.committed for m in self.members) >= total)
        output = await asyncio.to_thread(lambda: list(read_topic(self.kafka, self.output)))
        return [[int(m.value()) for m in output if m.partition() == p] for p in (0, 1)] == [
            list(range(1, total // 2 + 1))
        ] * 2


class Counter:
    def __init__(self, partition):
        self.partition = partition

    async def serve(self):
        await asyncio.Event().wait()

    async def drain(self): ...


class Member:
    def __init__(self, bench, folder, changelog_id):
        self.bench, self.health, self.committed, self.stopped = bench, Health(), 0, False
        self.app = make_app(bench.group, bench.kafka, folder, self.health, copartitioned=True)
        self.app.member = self.ownership = Ownership(
            self.app,
            bench.kafka,
            changelog=bench.changelog,
            changelog_id=changelog_id,
            partitions=2,
            inputs=[bench.input],
            wakers=[],
            tenant=Counter,
            on_assignment=lambda _: None,
        )
        add_agent(self.app, self.count, bench.input)

    async def count(self, stream):
        async for tenant, batch in self.ownership.batches(stream):
            partition = tenant.partition
            for record in batch.records if partition.open else ():
                count = b"%d" % (int(partition.get(b"count") or 0) + 1)
                partition.write({b"count": count}, [Record(self.bench.output, partition.number, None, count)])
                partition.advance(self.bench.input, record.offset + 1)
                partition.follow(self.note)

    def note(self, committed):
        self.committed += committed

    async def stop(self):
        if not self.stopped:
            self.stopped = True
            await self.ownership.retire()
            for loop in self.loops:
                loop.cancel()
            await self.app.stop()


@pytest.fixture
async def bench(kafka, tmp_path):
    bench = Bench(kafka.bootstrap, tmp_path)
    yield bench
    for member in bench.members:
        await member.stop()
        assert not member.health.fault.done()


async def test_state_and_position_move_together_between_members(bench):
    bench.produce(100)
    first = await bench.start("a")
    second = await bench.start("b")
    await eventually(lambda: len(first.ownership.tenants) == len(second.ownership.tenants) == 1)
    bench.produce(100)
    await first.stop()
    bench.produce(100)

    assert await bench.counted(300)
    assert last_progress(bench.kafka, bench.changelog, 0).positions == {bench.input: 150}


async def test_a_fenced_owner_commits_nothing_and_recovers_by_rejoining(bench):
    await bench.start("a")
    bench.produce(20)
    assert await bench.counted(20)
    intruder = Writer(bench.kafka, bench.group, bench.changelog, 0)
    await intruder.fence()

    bench.produce(20)

    assert await bench.counted(40)
    with pytest.raises(WriterLost):
        await intruder.commit({b"count": b"0"}, ())
    await intruder.close()


@pytest.mark.parametrize("why", ["too old", "another changelog"])
async def test_a_disk_that_the_changelog_cannot_vouch_for_is_wiped(bench, why, monkeypatch):
    first = await bench.start("a")
    bench.produce(20)
    assert await bench.counted(20)
    table = first.ownership.tenants[0].partition.table
    table.write([(b"deleted long ago", b"x")], table.next_offset() - 1)
    del table
    await first.stop()
    if why == "too old":
        monkeypatch.setattr(table_module, "TOMBSTONE_LIFE", 0)

    second = await bench.start("a", changelog_id="one" if why == "too old" else "two")

    partition = second.ownership.tenants[0].partition
    assert (partition.get(b"deleted long ago"), partition.get(b"count")) == (None, b"10")


async def test_a_purge_removes_old_values_from_the_owners_and_the_standbys_files(bench):
    members = [await bench.start("a"), await bench.start("b")]
    await eventually(lambda: all(len(member.ownership.tenants) == 1 for member in members))
    [partition] = [tenant.partition for tenant in members[0].ownership.tenants.values()]
    secret = secrets.token_bytes(32)

    def holders():
        try:
            files = [path for path in bench.folder.rglob("*") if path.is_file() and secret in path.read_bytes()]
        except FileNotFoundError:  # RocksDB is replacing its files.
            return holders()
        return {path.relative_to(bench.folder).parts[0] for path in files}

    partition.write({b"secret": secret})
    await eventually(lambda: holders() == {"a", "b"})
    partition.write({b"secret": None})
    partition.progress.purges += 1
    await eventually(lambda: not holders())
