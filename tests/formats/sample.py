"""One release's sample: `topics.jsonl`, with every topic's committed records in order, and `bundle.jsonl`."""

from pathlib import Path

import msgspec
from msgspec import Struct

FOLDER = Path(__file__).parent
PREFIX = "sample"
KEYS = {
    "root": "TestOnlyRootKeyTestOnlyRootKeyTestOnlyRoot0=",
    "signing": "TestOnlySigningKeyTestOnlySigningKeyTestOn0=",
    "lookup": "TestOnlyLookupKeyTestOnlyLookupKeyTestOnly0=",
}
"""Public, so for nothing but these samples. Every sample is sealed under them: never change them."""


class Stored(Struct, frozen=True):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


class Sample:
    def __init__(self, folder):
        self.topics, self.bundle = folder / "topics.jsonl", folder / "bundle.jsonl"

    def save(self, records):
        self.topics.write_bytes(msgspec.json.Encoder().encode_lines(records))

    def records(self):
        return msgspec.json.Decoder(Stored).decode_lines(self.topics.read_bytes())

    def values(self, topic):
        return [record.value for record in self.records() if record.topic == topic and record.value is not None]
