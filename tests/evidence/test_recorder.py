import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from benchmarks.history import START, Historian, notification_id, traveller
from connectors.vocabulary import Trace
from schemas import contracts
from schemas.evidence import StepType
from streams.core.effects import Decision, Step
from streams.evidence.entries import decode_entry
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Chain
from streams.evidence.records import decode_evidence
from streams.evidence.sealing import unwrap
from streams.evidence.settings import EvidenceSettings
from tests.evidence.support import offline_historian, values

ANA = traveller(1)
BEN = ANA._replace(contact_id="c2", phone="+12025550144", email="ben@example.com")


def audit(records):
    return list(map(decode_evidence, values(records, "audit")))


def step(historian, type, **fields):
    return historian.decide(ANA.itinerary_id, Decision([Step(type=type, **fields)]), START + 60)


def test_the_stock_deserializer_reads_every_topic(settings, registry):
    names = {
        settings.topics.audit: "evidence",
        settings.topics.outcomes: "outcome",
        settings.topics.keys: "contact_key",
    }
    client = SchemaRegistryClient({"url": registry.url})
    ids = {
        topic: client.register_schema(f"{topic}-value", Schema(contracts.text(n), "AVRO")) for topic, n in names.items()
    }
    read, deserialize = {name: [] for name in names.values()}, AvroDeserializer(client)
    for record in Historian(settings, ids).notify(ANA):
        read[names[record.topic]].append(
            deserialize(record.value, SerializationContext(record.topic, MessageField.VALUE))
        )
    assert [each["sequence"] for each in read["evidence"]] == [1, 2, 3, 4, 5, 6]
    assert read["evidence"][2]["requested_at"].timestamp() == START + 1
    assert read["outcome"][-1]["outcome"] == "reached"
    assert read["contact_key"][0]["key"]["contact_id"] == "c1"


def test_itineraries_have_a_chain_each_and_share_the_partitions_count(historian):
    records = audit(historian.notify(ANA) + historian.notify(traveller(2)) + historian.notify(ANA, START + 9))
    assert [record.partition_sequence for record in records] == list(range(1, 19))
    own = [record for record in records if record.itinerary_id == ANA.itinerary_id]
    assert [record.sequence for record in own] == list(range(1, 13))
    assert [record.previous_hash for record in own] == [None, *(record.hash for record in own[:-1])]


def test_a_chain_is_signed_when_a_notification_closes_or_it_comes_to_rest(historian):
    records = audit(historian.notify(ANA) + step(historian, StepType.OPERATOR_ACTED))
    assert [record.sequence for record in records if record.signature] == [6, 7]


def test_a_later_chain_has_its_own_id_and_does_not_replace_the_earlier_key(historian):
    first = historian.notify(ANA)
    historian.forget(ANA.itinerary_id)
    later = historian.notify(ANA)
    assert [(records[0].chain, records[0].sequence) for records in (audit(first), audit(later))] == [(1, 1), (7, 1)]
    names = [record.key for record in first + later if not record.topic.endswith("outcomes")]
    assert len(set(names)) == len(names) == 14


def test_the_two_sides_of_a_fork_have_different_keys(settings):
    one, other = (offline_historian(settings).notify(ANA, at)[1] for at in (START, START + 1))
    assert decode_evidence(one.value).sequence == decode_evidence(other.value).sequence
    assert one.key != other.key


def test_nothing_personal_is_in_the_clear_and_lookups_stay_out_of_the_audit_topic(historian):
    records = historian.notify(ANA)
    everything = b"".join(record.key + record.value for record in records) + repr(historian.chains).encode()
    for secret in (ANA.phone[2:], ANA.email, ANA.booking_reference, "is cancelled"):
        assert secret.encode() not in everything
    lookups = decode_entry(*values(records, "keys")).key.lookups
    assert len(lookups) == 3
    assert not any(lookup.encode() in value for lookup in lookups for value in values(records, "audit"))


def test_a_key_is_written_again_only_when_its_contact_changes_and_keeps_former_lookups(historian, settings):
    first = decode_entry(*values(historian.notify(ANA), "keys")).key
    assert values(historian.notify(ANA, START + 9), "keys") == []
    moved = decode_entry(*values(historian.notify(ANA._replace(phone=BEN.phone), START + 20), "keys")).key
    keyring = Keyring(settings.keys)
    assert moved.key_id == first.key_id
    assert moved.lookups == [*first.lookups, keyring.lookup("phone", BEN.phone)]
    assert unwrap(keyring, moved).particulars(moved.sealed).phone == BEN.phone


def test_a_later_event_puts_off_the_retention_period(historian):
    year = 365 * 86400
    historian.notify(ANA)
    assert (
        decode_entry(*values(historian.notify(ANA, START + year), "keys")).key.needed_until.timestamp() >= START + year
    )


def test_erasure_drops_one_key_and_nothing_late_brings_it_back(historian):
    [name] = [record.key for record in historian.notify(ANA) if record.topic.endswith("keys")]
    historian.notify(BEN)
    secret = historian.chains[ANA.itinerary_id].keys["c1"].secret
    contact = historian.itineraries[ANA.itinerary_id].contacts["c1"]
    contact.phone = contact.email = None

    erasure = step(historian, StepType.CONTACT_ERASED, contact_id="c1")
    assert [(record.key, record.value) for record in erasure if record.topic.endswith("keys")] == [(name, None)]
    stored = msgspec.msgpack.encode(historian.chains[ANA.itinerary_id])
    assert secret not in stored
    assert ANA.phone.encode() not in stored
    historian.chains[ANA.itinerary_id] = msgspec.msgpack.decode(stored, type=Chain)
    assert list(historian.chains[ANA.itinerary_id].keys) == ["c2"]

    late = step(historian, StepType.DELIVERY_OBSERVED, contact_id="c1", trace=Trace(status_code=200, raw=b"to Ana"))
    late += step(historian, StepType.CHANGE_RECEIVED)
    assert values(late, "keys") == []
    assert (audit(late)[0].answer.status_code, audit(late)[0].answer.sealed) == (200, None)


def test_the_evidence_uri_is_under_the_base_url_and_quotes_the_id(settings):
    based = settings.model_copy(update={"evidence": EvidenceSettings(base_url="https://ops.example/gatecall/")})
    who = ANA._replace(itinerary_id="a/b ü?")
    change, opened, *_ = audit(offline_historian(based).notify(who))
    assert change.evidence_uri == "https://ops.example/gatecall/itineraries/a%2Fb%20%C3%BC%3F"
    assert opened.evidence_uri == f"{change.evidence_uri}/notifications/{notification_id(who, START)}"
