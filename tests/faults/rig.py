"""A whole deployment under load, on brokers of its own, with the handles that faults pull."""

import os
import random
import sys
import time
from contextlib import ExitStack, closing
from itertools import count
from signal import SIGCONT

from confluent_kafka import Consumer, KafkaError, TopicPartition, murmur2

from streams.sandbox.child import Child
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.config import gateway_providers, web_settings
from streams.sandbox.provider import ProviderProcess, new_webhook_secret
from streams.sandbox.registry import RegistryStandIn
from streams.sandbox.service import Service
from tests.faults.load import UPSTREAM_PARTITIONS, Load
from tests.faults.observed import SCHEMAS, Change, Request, read_step
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

PARTITIONS = 4
SESSION_TIMEOUT = 3
"""Shorter than the default, to fit more faults into a run."""
PATIENCE = 120
STEADY_LEADERS = {"auto.leader.rebalance.enable": "false"}
"""Kafka would hand a restarted broker its partitions back minutes later, in the middle of another fault."""
POLICY = {
    "fallback_after": 3,
    "attempts": [0, 1, 2],
    "request_timeout": 5,
    "throttle_wait": 0.3,
    "throttle_wait_max": 1,
    "poll_after": 1,
    "poll_gap_max": 2,
    "poll_for": 4,
    "call_after": 5,
    "attention_wait": 0,
}
EVERYDAY = {
    "sms": {"reject": 0.04, "silent": 0.03, "throttle": 0.03, "expire": 0.01, "bounce": 0.01, "invalid": 0.01},
    "email": {"reject": 0.05, "throttle": 0.03, "silent": 0.02},
}
"""None of these leaves an outcome unknown, so every unknown outcome is some fault's doing."""


class Process(Service):
    """One role, started through the launcher."""

    def __init__(self, role, config, folder, disk, session_timeout):
        self.folder, self.data_dir = folder, disk
        folder.mkdir()
        (folder / "in-flight").write_bytes(bytes(4))
        env = os.environ | {"PYTHONPATH": str(SCHEMAS.parent)}
        if session_timeout:
            env["GATECALL_KAFKA__SESSION_TIMEOUT"] = str(session_timeout)
        run = ["run", f"--config={config}", f"--data-dir={disk}", f"--role={role}"]
        command = [sys.executable, "-m", "tests.faults.launcher", folder, *run]
        Child.__init__(self, folder.name, command, folder / "log", env)

    def trap(self, name, number):
        """Return once the process has sent itself this signal at that boundary."""
        arming = self.folder / "arming"
        arming.write_text(str(int(number)))
        trap = arming.replace(self.folder / name)
        wait_for(lambda: not trap.exists(), PATIENCE, f"{self.name} to reach {name}")

    @property
    def in_flight(self):
        return int.from_bytes((self.folder / "in-flight").read_bytes())


class Rig:
    """A context manager: brokers, a registry, a provider that does not deduplicate, an ingress, an intake, workers."""

    def __init__(self, directory, *, rate, seed=0, brokers=1, workers=2, broker_properties=None):
        """`broker_properties` is read again each time Kafka starts."""
        self.directory, self.luck = directory, random.Random(seed)
        self.kafka = KafkaCluster(
            directory / "kafka", brokers, properties=lambda _: STEADY_LEADERS | (broker_properties or {})
        )
        self.processes = {"ingress": [], "intake": [], "worker": []}
        """Those that should be running."""
        self.workers = self.processes["worker"]
        self.old_disks = []
        self.ledger = []
        self._rate, self._seed, self._worker_count = rate, seed, workers
        self._numbers = count(1)

    def __enter__(self):
        with ExitStack() as stack:
            self._stack, secret = stack, new_webhook_secret()
            stack.enter_context(self.kafka)
            self.registry = stack.enter_context(RegistryStandIn())
            script = {"latency": 0.1, "delivery_delay": 0.2, "rates": EVERYDAY, "webhook_secret": secret}
            self.provider = ProviderProcess(self.directory / "provider.log", seed=self._seed, **script)
            stack.enter_context(self.provider)
            self.deployment = Deployment(
                self.directory,
                self.kafka.bootstrap,
                self.registry.url,
                self.provider.url,
                partitions=PARTITIONS,
                policy=POLICY,
                # Texts are reported on by webhook and by poll, and emails by poll alone.
                providers={"sms": gateway_providers(self.provider.url, webhook_secret=secret)["sms"]},
                **web_settings(),
            )
            stack.enter_context(self.deployment).prepare()
            self.topics = self.deployment.settings.topics
            for process in [self.start(role) for role in ("ingress", "intake", *["worker"] * self._worker_count)]:
                process.wait_ready()
            self.load = Load(self.kafka.bootstrap, self.deployment.upstream, self.registry.url, self._rate, self._seed)
            stack.callback(self.load.stop, patience=0)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, role, disk=None, session_timeout=SESSION_TIMEOUT):
        """On a new disk unless one is given. A `session_timeout` of None is the product's default."""
        folder = self.directory / f"{role}-{next(self._numbers)}"
        process = Process(role, self.deployment.config, folder, disk or folder / "disk", session_timeout)
        self._stack.callback(process.kill)
        self.processes[role].append(process)
        return process

    def pick(self, role):
        """A process that is about to be ended, and so is no longer expected to run."""
        return self.processes[role].pop(self.luck.randrange(len(self.processes[role])))

    def wait(self, condition, what):
        """Fails at once if a process ends unasked."""

        def holds():
            for process in (each for group in self.processes.values() for each in group):
                if not process.running:
                    raise process.failure(f"ended unasked with status {process.exit_code}")
            return condition()

        return wait_for(holds, PATIENCE, what)

    def let_load_run(self, seconds):
        """A fault that has to last, such as an outage, lasts for this much of the load."""
        enough = self.load.news + seconds * self._rate
        self.wait(lambda: self.load.news >= enough, "the load")

    def read_ledger(self):
        for entry in self.provider.ledger(len(self.ledger)):
            delivered = any(status == "delivered" for _, status in entry.history)
            tells = Change.told_in(entry.message.text)
            self.ledger.append(Request(entry.at, entry.key, entry.message.channel, tells, entry.taken, delivered))
        return self.ledger

    def wait_sending(self, since=None):
        """Return the time by which every partition had sent news that was published after `since`, or after now.

        From each upstream partition, since intake can be level with one while it is far behind with another.
        """
        since, first, unread = since or time.time(), {}, len(self.ledger)

        def all_have_sent():
            nonlocal unread
            for request in self.read_ledger()[unread:]:
                if self.load.published_at[request.tells] > since:
                    partition = murmur2(request.tells.itinerary_id.encode(), PARTITIONS)
                    first.setdefault((request.tells.trip % UPSTREAM_PARTITIONS, partition), request.at)
            unread = len(self.ledger)
            return len(first) == UPSTREAM_PARTITIONS * PARTITIONS

        self.wait(all_have_sent, "every partition to send")
        return max(first.values())

    def wait_recovered(self):
        for group in self.processes.values():
            for process in group:
                process.wait_ready(PATIENCE)
        self.wait_sending()

    def mend(self):
        """Undo whatever a fault that failed halfway has left."""
        for broker in self.kafka.brokers:
            broker.start(wait=False)
        self.registry.available = True
        self.provider.script(rates=EVERYDAY)
        for role, group in self.processes.items():
            group[:] = [process for process in group if process.running]
            for process in group:
                process.signal(SIGCONT)
            if not group:
                self.start(role)

    def calm(self):
        """Stop the load, let all work finish, stop the workers, and return the whole audit topic."""
        assert self.load.stop(), "Kafka did not take all of the load"
        audit, still_open = [], set()
        unseen = {change.event_id for change in self.load.changes if not change.poisoned}
        with closing(Tail(self.kafka.bootstrap, self.topics.audit)) as tail:

            def read_on():
                before = len(audit)
                for message in tail.read():
                    audit.append(step := read_step(message.partition(), message.value()))
                    unseen.discard(step.event_id)
                    if step.type in ("notification_opened", "fallback_started", "send_requested"):
                        still_open.add(step.notification_id)
                    elif step.type == "notification_closed":
                        still_open.discard(step.notification_id)
                return len(audit) == before and not unseen and not still_open

            read_on()
            deadline = time.monotonic() + 60  # What is unfinished by then is for the checker to name.
            self.wait(lambda: read_on() or time.monotonic() > deadline, "calm")
            for worker in self.workers:
                worker.stop()
            read_on()
        self.read_ledger()
        return audit

    def count_dead_letters(self):
        with closing(Tail(self.kafka.bootstrap, self.topics.dead_letters)) as tail:
            return sum(1 for _ in tail.read())


class Tail:
    """Reads a topic's committed records from its start, with none of the product's readers."""

    def __init__(self, bootstrap, topic, partitions=PARTITIONS):
        self._topic = topic
        self._next = dict.fromkeys(range(partitions), 0)
        options = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
        quick = {"fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10, "log_level": 0}
        self._consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": "checker", **options, **quick})

    def read(self):
        """What is new since the last call, up to each partition's end."""
        self._consumer.assign([TopicPartition(self._topic, *place) for place in self._next.items()])
        unfinished, heard = set(self._next), time.monotonic()
        while unfinished:
            assert time.monotonic() - heard < PATIENCE, f"{self._topic} cannot be read"
            for message in self._consumer.consume(5000, 0.05):
                heard = time.monotonic()
                if not message.error():
                    self._next[message.partition()] = message.offset() + 1
                    yield message
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())

    def close(self):
        self._consumer.close()
