"""Puts our topics and schemas in place, and refuses settings that would lose data."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
import structlog
from confluent_kafka import KafkaError, KafkaException

from schemas import contracts
from schemas.registry import Registry, RegistryUnavailable, SchemaRejected
from streams.mistakes import Mistake
from streams.runtime.provisioning import DAY, Cluster, TopicSpec
from streams.settings import Settings

_OUTAGES = {KafkaError._TRANSPORT, KafkaError._TIMED_OUT, KafkaError._ALL_BROKERS_DOWN, KafkaError.REQUEST_TIMED_OUT}

T = TypeVar("T")
log = structlog.get_logger()


class Outage(Mistake):
    """Kafka or the registry does not answer. A service waits; a command says so and stops."""


def topic_specs(settings: Settings) -> list[TopicSpec]:
    topics, count = settings.topics, settings.partitions
    audit_days = settings.evidence.audit_days
    return [
        TopicSpec(topics.changes, count, retention=7 * DAY),
        TopicSpec(topics.observations, count, retention=7 * DAY),
        TopicSpec(topics.send_commands, count, retention=DAY),
        TopicSpec(topics.delayed_polls, count, retention=DAY),
        TopicSpec(topics.dead_letters, count, retention=30 * DAY),
        TopicSpec(topics.changelog, count, compacted=True),
        TopicSpec(topics.audit, count, compacted=True, retention=audit_days and audit_days * DAY),
        TopicSpec(topics.outcomes, count, compacted=True, retention=audit_days and audit_days * DAY),
        TopicSpec(topics.keys, count, compacted=True),
        TopicSpec(topics.shared, 1, compacted=True),
    ]


def _contracts(settings: Settings) -> dict[str, str]:
    topics = settings.topics
    return {topics.audit: "evidence", topics.outcomes: "outcome", topics.keys: "contact_key"}


def subjects(settings: Settings) -> dict[str, str]:
    """Each of our subjects, and the contract that it holds."""
    return {f"{topic}-value": name for topic, name in _contracts(settings).items()}


@contextmanager
def _cluster(settings: Settings) -> Iterator[Cluster]:
    try:
        yield Cluster(settings.kafka)
    except KafkaException as failure:
        error: KafkaError = failure.args[0]
        if error.code() in _OUTAGES:
            raise Outage(
                f"cannot reach Kafka at {settings.kafka.bootstrap}; check kafka.bootstrap and kafka.tls"
            ) from None
        raise Mistake(f"Kafka at {settings.kafka.bootstrap} refused us: {error.str()}") from None


def topic_faults(settings: Settings) -> list[str]:
    with _cluster(settings) as cluster:
        return cluster.faults(topic_specs(settings))


def require_upstream(settings: Settings) -> None:
    with _cluster(settings) as cluster:
        if missing := cluster.missing(settings.upstream_topics):
            raise Mistake(f"upstream topic {', '.join(missing)} does not exist; create it or correct upstream_topics")


def changelog_id(settings: Settings) -> str:
    with _cluster(settings) as cluster:
        return cluster.topic_id(settings.topics.changelog)


def prepare_topics(settings: Settings) -> None:
    with _cluster(settings) as cluster:
        cluster.create(specs := topic_specs(settings))
        if faults := cluster.faults(specs):
            raise Mistake(faults[0] + (f" (`gatecall doctor` lists {len(faults) - 1} more)" if faults[1:] else ""))


async def register_schemas(settings: Settings) -> dict[str, int]:
    """Returns the schema id for each topic."""
    async with aclosing(Registry(settings.registry)) as registry:
        try:
            return {
                topic: await registry.register(f"{topic}-value", contracts.text(name))
                for topic, name in _contracts(settings).items()
            }
        except RegistryUnavailable as error:
            raise Outage(str(error)) from None
        except SchemaRejected as error:
            raise Mistake(str(error)) from None


async def schema_ids(settings: Settings, folder: Path) -> dict[str, int]:
    """As `register_schemas`, but during an outage the last answer serves, so that a restarted worker keeps sending."""
    asked = repr((str(settings.registry.url), [(s, contracts.text(name)) for s, name in subjects(settings).items()]))
    memo = folder / f"schema-ids-{sha256(asked.encode()).hexdigest()[:16]}.json"
    try:
        ids = await register_schemas(settings)
    except Outage as outage:
        try:
            return msgspec.json.decode(memo.read_bytes(), type=dict[str, int])
        except (FileNotFoundError, msgspec.DecodeError):
            raise outage from None
    memo.write_bytes(msgspec.json.encode(ids))
    return ids


async def prepare(settings: Settings) -> dict[str, int]:
    await asyncio.to_thread(prepare_topics, settings)
    return await register_schemas(settings)


async def patiently(step: Callable[[], Awaitable[T]]) -> T:
    """Repeat `step` until there is no outage."""
    while True:
        try:
            return await step()
        except Outage as outage:
            log.warning("waiting", cause=str(outage))
            await asyncio.sleep(1)
