"""Every fault. Each one harms a running `Rig`, undoes the harm as an operator would, and says what it saw."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from signal import SIGCONT, SIGKILL, SIGSTOP

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from tests.faults.rig import EVERYDAY, PARTITIONS, PATIENCE, POLICY, SESSION_TIMEOUT

TRANSACTION_TIMEOUT = 30
LONG_OUTAGE = TRANSACTION_TIMEOUT + SESSION_TIMEOUT


@dataclass
class Harm:
    in_flight: int | None = None
    """The most unknown outcomes that it may cause. None if the fault sets no such bound."""
    takeover: float | None = None


HARMLESS = Harm(in_flight=0)


def _kill(process, boundary=None):
    if boundary:
        process.trap(boundary, SIGKILL)
        process.wait()
    process.kill()
    return process.in_flight


def _terminate(process):
    assert process.stop(PATIENCE) == 0, process.failure(f"met SIGTERM with status {process.exit_code}")


def kill(role, boundary, rig):
    victim = rig.pick(role)
    in_flight = _kill(victim, boundary)
    rig.start(role, victim.data_dir)
    return Harm(in_flight)


def takeover(rig):
    """At the default session timeout, and with no replacement until the survivor sends for every partition."""
    _terminate(leaver := rig.pick("worker"))
    victim = rig.start("worker", leaver.data_dir, session_timeout=None)
    rig.wait_recovered()
    rig.workers.remove(victim)
    killed_at = time.time()
    in_flight = _kill(victim)
    seconds = rig.wait_sending(since=time.time()) - killed_at
    rig.start("worker", victim.data_dir)
    return Harm(in_flight, seconds)


def freeze(boundary, rig):
    """The worker wakes up believing that it owns partitions which another has long been serving."""
    victim = rig.luck.choice(rig.workers)
    if boundary:
        victim.trap(boundary, SIGSTOP)
    else:
        victim.signal(SIGSTOP)
    rig.wait(lambda: psutil.Process(victim.pid).status() == psutil.STATUS_STOPPED, "the freeze")
    in_flight, assignments = victim.in_flight, len(victim.events("partitions assigned"))
    rig.wait_sending()
    victim.signal(SIGCONT)
    rig.wait(lambda: len(victim.events("partitions assigned")) > assignments, "the thawed worker to rejoin")
    return Harm(in_flight)


def freeze_intake(rig):
    """It wakes with records in hand, and writes them after its successor has written newer ones."""
    victim = rig.pick("intake")
    victim.trap("before_write", SIGSTOP)
    rig.start("intake")
    rig.wait_recovered()
    victim.signal(SIGCONT)
    rig.let_load_run(1)
    _terminate(victim)
    return HARMLESS


def scale_1_3_1(rig):
    usual = len(rig.workers)
    for wanted in (1, 3, 1):
        while len(rig.workers) > wanted:
            _terminate(leaver := rig.pick("worker"))
            rig.old_disks.append(leaver.data_dir)
        while len(rig.workers) < wanted:
            rig.start("worker")
        rig.wait_recovered()
    while len(rig.workers) < usual:
        rig.start("worker")
    return HARMLESS


def rolling_restart(rig):
    for role in ("worker", "intake"):
        for process in list(rig.processes[role]):
            rig.processes[role].remove(process)
            _terminate(process)
            rig.start(role, process.data_dir).wait_ready()
    return HARMLESS


def restart_one_worker(rig):
    _terminate(leaver := rig.pick("worker"))
    rig.start("worker", leaver.data_dir)
    return HARMLESS


def wiped_disk(rig):
    in_flight = _kill(victim := rig.pick("worker"))
    shutil.rmtree(victim.data_dir)
    rig.start("worker", victim.data_dir)
    return Harm(in_flight)


def stale_disk(rig):
    """Every other worker goes, so that the one on an old disk has to serve from it."""
    if not rig.old_disks:
        _terminate(leaver := rig.pick("worker"))
        rig.old_disks.append(leaver.data_dir)
        rig.start("worker")
        rig.wait_recovered()
    return _replace_all_workers(rig, rig.old_disks.pop(0))


def _replace_all_workers(rig, disk):
    victims = [rig.pick("worker") for _ in list(rig.workers)]
    in_flight = sum(map(_kill, victims))
    rig.start("worker", disk)
    rig.wait_recovered()
    for _ in victims[1:]:
        rig.start("worker")
    return Harm(in_flight)


def full_disk(rig):
    """No file can grow, the log included. The worker must end, and then start again on what the disk holds."""
    victim = rig.pick("worker")
    psutil.Process(victim.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    assert victim.wait(30) == 1, victim.failure(f"met a full disk with status {victim.exit_code}")
    rig.start("worker", victim.data_dir)
    return Harm()


def compacted_changelog(rig):
    """Kafka cleans the changelog until it has dropped markers and deletions. Then every copy of the table is lost."""
    eager = {"segment.ms": "1000", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "1"}
    usual = _configure_changelog(rig, eager)
    for _ in range(4):  # A marker takes three passes, and the first may have begun before the change.
        before = _cleaned_up_to(rig)
        rig.wait(lambda before=before: all(map(int.__gt__, _cleaned_up_to(rig), before)), "Kafka's cleaner")
    _configure_changelog(rig, usual)
    rig.old_disks.clear()  # They have missed deletions, which the real retention would not allow.
    return _replace_all_workers(rig, None)


def _configure_changelog(rig, settings):
    """Returns the values that were replaced."""
    admin = _admin(rig)
    entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in settings.items()]
    topic = ConfigResource("topic", rig.topics.changelog, incremental_configs=entries)
    before = admin.describe_configs([topic])[topic].result()
    admin.incremental_alter_configs([topic])[topic].result()
    return {name: before[name].value for name in settings}


def _cleaned_up_to(rig):
    """For each partition on each broker."""
    offsets = []
    for broker in rig.kafka.brokers:
        lines = map(str.split, (broker.data / "cleaner-offset-checkpoint").read_text().splitlines())
        cleaned = {int(line[1]): int(line[2]) for line in lines if line[0] == rig.topics.changelog}
        offsets += [cleaned.get(partition, 0) for partition in range(PARTITIONS)]
    return offsets


def broker_restart(rig):
    _coordinator(rig).restart()
    _wait_in_sync(rig)
    return Harm()


def broker_lost(rig):
    """One of three is killed, and sending must go on without it."""
    (broker := _coordinator(rig)).kill()
    rig.wait_sending()
    broker.start()
    _wait_in_sync(rig)
    return Harm()


def kafka_outage(seconds, rig):
    rig.kafka.stop()
    rig.let_load_run(seconds)
    rig.kafka.start()
    _wait_in_sync(rig)
    return Harm()


def _coordinator(rig):
    """The broker that coordinates the groups or the one that coordinates the transactions, whose loss hurts most."""
    topic = rig.luck.choice(["__consumer_offsets", "__transaction_state"])
    leader = _admin(rig).list_topics(topic, PATIENCE).topics[topic].partitions[0].leader
    return next(broker for broker in rig.kafka.brokers if broker.node_id == leader)


def _wait_in_sync(rig):
    """Or the next fault could take a second broker from a cluster that still lacks the first."""
    admin = _admin(rig)

    def in_sync():
        try:
            topics = admin.list_topics(timeout=5).topics.values()
        except KafkaException:
            return False
        sizes = {len(partition.isrs) for topic in topics for partition in topic.partitions.values()}
        return sizes == {len(rig.kafka.brokers)}

    rig.wait(in_sync, "every replica to be in sync")


def _admin(rig):
    return AdminClient({"bootstrap.servers": rig.kafka.bootstrap, "log_level": 0})


def registry_outage(rig):
    (intake,) = rig.processes["intake"]
    waits, schema = len(intake.events("waiting")), rig.load.register_new_schema()
    rig.registry.available = False
    rig.load.use(schema)
    rig.wait(lambda: len(intake.events("waiting")) > waits, "intake to miss the registry")
    rig.registry.available = True
    return HARMLESS


def provider_meets_everything_with(behaviour, seconds, rig):
    rig.provider.script(rates={channel: {behaviour: 1} for channel in EVERYDAY})
    rig.let_load_run(seconds)
    rig.provider.script(rates=EVERYDAY)
    if behaviour == "hang":  # Or the last of its unknown outcomes would be laid to the next fault.
        rig.let_load_run(POLICY["request_timeout"])
    return HARMLESS if behaviour == "throttle" else Harm()


def core_raises(rig):
    later = rig.load.poison()
    rig.wait(lambda: any(each.tells == later for each in reversed(rig.read_ledger())), "the trip's next change")
    return HARMLESS


@dataclass(frozen=True)
class Fault:
    inflict: Callable
    weight: int
    """How often a soak repeats it, once it has tried each fault. The quick ones come most often."""
    brokers: int = 1
    """The fewest that it needs."""
    backlog: bool = False
    """It stops Kafka or restores a whole table, so a fallback may also wait while the backlog is worked off."""


FAULTS = {
    "kill worker": Fault(partial(kill, "worker", None), 8),
    "kill worker before commit": Fault(partial(kill, "worker", "before_commit"), 4),
    "kill worker in mid-transaction": Fault(partial(kill, "worker", "mid_transaction"), 8),
    "kill worker after commit": Fault(partial(kill, "worker", "after_commit"), 8),
    "kill worker after provider took": Fault(partial(kill, "worker", "after_provider_took"), 8),
    "kill worker, default timeout": Fault(takeover, 2),
    "kill intake": Fault(partial(kill, "intake", None), 2),
    "kill intake before write": Fault(partial(kill, "intake", "before_write"), 2),
    "kill intake in mid-write": Fault(partial(kill, "intake", "mid_write"), 2),
    "kill intake after write": Fault(partial(kill, "intake", "after_write"), 2),
    "freeze worker": Fault(partial(freeze, None), 4),
    "freeze worker in mid-transaction": Fault(partial(freeze, "mid_transaction"), 4),
    "freeze worker after commit": Fault(partial(freeze, "after_commit"), 4),
    "freeze worker before request": Fault(partial(freeze, "before_request"), 4),
    "freeze intake": Fault(freeze_intake, 1),
    "restart one worker": Fault(restart_one_worker, 10),
    "rolling restart": Fault(rolling_restart, 2),
    "scale 1, 3, 1": Fault(scale_1_3_1, 1, backlog=True),
    "wiped disk": Fault(wiped_disk, 2, backlog=True),
    "stale disk": Fault(stale_disk, 1, backlog=True),
    "full disk": Fault(full_disk, 2),
    "compacted changelog": Fault(compacted_changelog, 0, backlog=True),
    "broker restart": Fault(broker_restart, 1, backlog=True),
    "one broker of three lost": Fault(broker_lost, 0, brokers=3, backlog=True),
    "Kafka down past transaction timeout": Fault(partial(kafka_outage, LONG_OUTAGE), 0, backlog=True),
    "registry outage": Fault(registry_outage, 6),
    "provider hangs": Fault(partial(provider_meets_everything_with, "hang", 1), 0),
    "provider resets": Fault(partial(provider_meets_everything_with, "reset", 1), 0),
    "provider answers 429": Fault(partial(provider_meets_everything_with, "throttle", POLICY["fallback_after"]), 4),
    "core raises": Fault(core_raises, 6),
}
