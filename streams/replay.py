"""Finds dead letters, and gives their records another try."""

from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import aclosing, closing
from datetime import datetime
from itertools import islice

import msgspec

from schemas.registry import Registry, RegistryUnavailable
from streams.admission import Admission, Refused
from streams.dead_letters import TIMER, DeadLetter, Source, open_original, read_dead_letter
from streams.evidence.keyring import Keyring, SealBroken, UnknownKey
from streams.mistakes import Mistake
from streams.runtime.outbox import KafkaUnavailable, Outbox, Record
from streams.runtime.reader import read_topic
from streams.settings import Settings
from streams.topics import Topics

_BATCH = 100
_WRITE_SECONDS = 30


def find(settings: Settings, sources: Collection[str] = (), since: datetime | None = None) -> Iterator[DeadLetter]:
    """Each source's dead letter once, though intake may have written it again after a crash."""
    seen: dict[str, str] = {}
    for message in read_topic(settings.kafka, settings.topics.dead_letters):
        try:
            letter = read_dead_letter(message.value() or b"")
        except (msgspec.DecodeError, UnicodeDecodeError):
            source = Source(settings.topics.dead_letters, message.partition() or 0, message.offset() or 0)
            written = datetime.fromtimestamp(message.timestamp()[1] / 1000).astimezone()
            letter = DeadLetter(source, "this record on the topic is not a dead letter", written, None)
        name = str(letter.source)
        is_repeat = seen.get(name) == letter.reason
        if not is_repeat and (not sources or name in sources) and (since is None or letter.recorded_at >= since):
            seen[name] = letter.reason
            yield letter
    if missing := [source for source in sources if source not in seen]:
        raise Mistake(f"no dead letter from {', '.join(missing)}; `gatecall dead-letters list` shows their sources")


async def replay(
    settings: Settings, letters: Iterable[DeadLetter], *, dry_run: bool = False
) -> AsyncIterator[tuple[DeadLetter, str | None]]:
    """Each letter with why it is still dead, or with None once Kafka has its record. No new letter is written."""
    keyring = Keyring(settings.keys)
    try:
        async with aclosing(Registry(settings.registry)) as registry:
            admission = Admission(settings, keyring, registry)
            with closing(Outbox(settings.kafka, _WRITE_SECONDS)) as outbox:
                remaining = iter(letters)
                while batch := list(islice(remaining, _BATCH)):
                    results = [await _revive(settings.topics, keyring, admission, letter) for letter in batch]
                    if not dry_run:
                        await outbox.write([result for result in results if isinstance(result, Record)])
                    for letter, result in zip(batch, results, strict=True):
                        yield letter, result if isinstance(result, str) else None
    except (RegistryUnavailable, KafkaUnavailable) as error:
        raise Mistake(f"the replay stopped: {error}. It is safe to run it again") from None


async def _revive(topics: Topics, keyring: Keyring, admission: Admission, letter: DeadLetter) -> Record | str:
    """The record to write, or why there is none."""
    source = letter.source
    if source.topic in (TIMER, topics.send_commands, topics.delayed_polls, topics.dead_letters):
        return "it holds no input, so there is nothing to replay"
    if letter.sealed is None:
        return "the record was too large to keep"
    try:
        original = open_original(keyring, letter.sealed)
        if source.topic in (topics.changes, topics.observations):
            return Record(source.topic, source.partition, original.key, original.value, [*original.headers])
        return await admission.change(original.value, original.headers)
    except (Refused, SealBroken, UnknownKey) as error:
        return str(error)
