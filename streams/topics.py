"""Our topics' names, and where an itinerary's records go."""

from functools import lru_cache
from hashlib import sha256

from confluent_kafka import murmur2

HANDLE_BYTES = 10


@lru_cache(maxsize=8192)
def handle_of(itinerary_id: str) -> bytes:
    """A short, fixed-length name for an itinerary. It starts its row keys and fits in a link."""
    return sha256(itinerary_id.encode()).digest()[:HANDLE_BYTES]


class Topics:
    def __init__(self, prefix: str, partitions: int) -> None:
        self.partitions = partitions
        self.changes = f"{prefix}.changes"
        self.observations = f"{prefix}.observations"
        self.send_commands = f"{prefix}.send-commands"
        self.delayed_polls = f"{prefix}.delayed-polls"
        self.changelog = f"{prefix}.changelog"
        self.audit = f"{prefix}.audit"
        self.outcomes = f"{prefix}.outcomes"
        self.keys = f"{prefix}.keys"
        self.dead_letters = f"{prefix}.dead-letters"
        self.shared = f"{prefix}.shared"
        """The only one with a single partition."""

    def partition_of(self, itinerary_id: str) -> int:
        """As Java's producer would place the id."""
        return murmur2(itinerary_id.encode(), self.partitions)
