"""The records on the send-commands and delayed-polls topics. They only wake us: the table is the truth."""

from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.json import Decoder, encode

from streams.core.effects import PollDue, SendDue
from streams.runtime.outbox import Record
from streams.topics import Topics

D = TypeVar("D", bound=SendDue | PollDue)


class Command(Struct, Generic[D], frozen=True, gc=False):
    itinerary_id: str
    due: D


read_send_command = Decoder(Command[SendDue]).decode
read_delayed_poll = Decoder(Command[PollDue]).decode


def command_record(topics: Topics, partition: int, itinerary_id: str, due: SendDue | PollDue) -> Record:
    topic = topics.send_commands if isinstance(due, SendDue) else topics.delayed_polls
    return Record(topic, partition, itinerary_id.encode(), encode(Command(itinerary_id, due)))
