"""Follows the shared topic, outside the consumer group, so that every worker knows every opt-out and pause."""

import asyncio
from collections.abc import Callable

import msgspec
import structlog
from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message, TopicPartition

from streams.mistakes import Mistake
from streams.runtime.connection import FORBIDDEN, KafkaSettings
from streams.runtime.reader import open_reader, take
from streams.switches import Switch

log = structlog.get_logger()


class Switchboard:
    def __init__(self, kafka: KafkaSettings, topic: str, on_switches: Callable[[list[Switch]], None]) -> None:
        self._reader = open_reader(kafka)
        self._reader.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        self._on_switches = on_switches
        self.caught_up = asyncio.Event()

    async def follow_forever(self) -> None:
        while True:
            messages = await asyncio.to_thread(take, self._reader, 0.5)
            if switches := [switch for message in messages if (switch := _switch_in(message))]:
                self._on_switches(switches)
            if any((error := message.error()) and error.code() == KafkaError._PARTITION_EOF for message in messages):
                self.caught_up.set()


def _switch_in(message: Message) -> Switch | None:
    if error := message.error():
        if error.code() in FORBIDDEN:
            raise Mistake(f"cannot read the opt-outs in {message.topic()}: {error.str()}")
        if error.code() != KafkaError._PARTITION_EOF:
            log.warning("cannot read the shared topic", cause=error.str())
        return None
    if not (value := message.value()):
        return None
    try:
        return msgspec.json.decode(value, type=Switch)
    except msgspec.DecodeError:
        log.error("unreadable record on the shared topic", offset=message.offset())
        return None
