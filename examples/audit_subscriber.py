"""Follows Gatecall's evidence with a stock client, and nothing of Gatecall's.

pip install 'confluent-kafka[avro,schemaregistry]'
python audit_subscriber.py BOOTSTRAP REGISTRY_URL [TOPIC]
"""

import sys
from contextlib import closing, suppress

from confluent_kafka import Consumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext


def follow(bootstrap: str, registry_url: str, topic: str = "gatecall.audit") -> None:
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": registry_url}))
    options = {
        "bootstrap.servers": bootstrap,
        "group.id": f"example-subscriber-of-{topic}",
        "auto.offset.reset": "earliest",
        # An aborted transaction holds steps that never happened.
        "isolation.level": "read_committed",
        # Move on only once a step is handled. After a crash it may come again, and its key will be the same.
        "enable.auto.offset.store": False,
    }
    with closing(Consumer(options)) as consumer:
        consumer.subscribe([topic])
        while True:
            if (message := consumer.poll(1)) is None:
                continue
            if message.error():
                print(message.error(), file=sys.stderr)
                continue
            step = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE))
            print(step["itinerary_id"], step["sequence"], step["type"], step["status"] or "", flush=True)
            consumer.store_offsets(message)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        follow(*sys.argv[1:])
