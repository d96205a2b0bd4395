"""Evidence from the running service, through compaction, erasure and a rotation of both keys."""

import json

from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from connectors.vocabulary import Channel, Delivery, Receipt, Trace
from schemas.evidence import OPERATIONS
from streams.core.inputs import Reported
from streams.evidence import custody
from streams.evidence.entries import decode_entry
from streams.evidence.keyring import Keyring, Purpose
from streams.evidence.settings import generate_keys
from streams.runtime.progress import PROGRESS_KEY
from tests.evidence.support import cancellation, documents, exported, found_in, recorded, run
from tests.support.waiting import wait_for

ANA = {"contact_id": "ana", "phone": "+12025550143", "email": "ana@example.com", "sms_consent": "booking"}
BEN = {"contact_id": "ben", "phone": "+12025550144", "email": "ben@example.com", "sms_consent": "booking"}
EAGER = {
    "segment.ms": "100",
    "max.compaction.lag.ms": "100",
    "min.cleanable.dirty.ratio": "0",
    "file.delete.delay.ms": "0",
}


def compact_eagerly(deployment, *topics):
    admin = AdminClient({"bootstrap.servers": deployment.bootstrap})
    entries = [ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET) for name, value in EAGER.items()]
    resources = [ConfigResource("topic", topic, incremental_configs=entries) for topic in topics]
    for done in admin.incremental_alter_configs(resources).values():
        done.result()


def start(deployment, *roles, **options):
    deployment.configure(partitions=1, policy={"poll_after": 0.2})
    return deployment.run("intake", "worker", *roles, **options)


def test_compaction_loses_no_evidence_and_an_export_is_the_same_after_it(deployment):
    start(deployment)
    topics = deployment.settings.topics
    compact_eagerly(deployment, topics.audit)
    deployment.produce(cancellation("trip", ANA, BEN))
    recorded(deployment, 2, type="notification_closed")
    before = exported(deployment, "--itinerary", "trip")
    assert ANA["phone"].encode() in before
    [note] = recorded(deployment, 1, itinerary_id=OPERATIONS, reason="export")
    assert json.loads(note.details["itineraries"]) == ["trip"]

    # A twin of the last record shows when the cleaner has passed: of two records with one key, it keeps the later.
    *_, last = written = deployment.read(topics.audit)
    deployment.produce(last.value(), topic=topics.audit, key=last.key(), partition=0)
    clerk = custody.Clerk(deployment.settings, "dana")

    def cleaned():
        clerk.write([clerk.note(OPERATIONS, "reveal", {})])
        return last.offset() not in [each.offset() for each in deployment.read(topics.audit)]

    wait_for(cleaned)
    assert [each.value() for each in deployment.read(topics.audit)][: len(written)] == [
        each.value() for each in written
    ]
    assert exported(deployment, "--itinerary", "trip") == before
    assert run(deployment, "verify", "--topic").code == 0


def test_an_erased_key_leaves_topics_and_disks_and_a_late_receipt_brings_nothing_back(deployment, kafka):
    data_dir = deployment.directory / "data"
    service = start(deployment, "console", data_dir=data_dir)
    settings = deployment.settings
    topics, keyring, clerk = settings.topics, Keyring(settings.keys), custody.Clerk(settings, "dana")
    deployment.produce(event := cancellation("trip", ANA, BEN))
    recorded(deployment, 2, type="notification_closed")
    [answer] = recorded(deployment, 1, type="send_answered", contact_id="ana")

    keys = {
        key.contact_id: key
        for key in (decode_entry(each.value()).key for each in deployment.read(topics.keys) if each.value())
    }
    secret = keyring.open(Purpose.CONTACT_KEY, keys["ana"].wrapped)

    def copies():
        """The sealed values, in any topic, from which the root key would get Ana's key or her phone."""
        rows = [
            each.value() for each in deployment.read(topics.changelog) if each.value() and each.key() != PROGRESS_KEY
        ]
        opened = {row: keyring.open(Purpose.ROW, row[1:]) for row in rows}
        entries = [decode_entry(each.value()).key for each in deployment.read(topics.keys) if each.value()]
        return {row[-24:] for row, plain in opened.items() if secret in plain or ANA["phone"].encode() in plain} | {
            key.wrapped[-24:] for key in entries if key and key.contact_id == "ana"
        }

    needles = copies()
    # A container's disk is out of reach, so there the topics are only read through Kafka.
    logs = [
        broker.data / f"{topic}-0"
        for broker in getattr(kafka, "brokers", [])
        for topic in (topics.keys, topics.changelog)
    ]
    assert len(needles) > 2
    for folders in filter(None, ([data_dir], logs)):
        wait_for(lambda folders=folders: found_in(folders, needles))

    compact_eagerly(deployment, topics.keys, topics.changelog)
    assert run(deployment, "erase", "--email", ANA["email"]).code == 0
    recorded(deployment, 1, type="contact_erased", contact_id="ana")
    bounce = Receipt(
        Delivery.FAILED, provider_message_id=answer.provider_message_id, trace=Trace(raw=ANA["phone"].encode())
    )
    clerk.write([clerk.tell("trip", Reported(answer.notification_id, Channel.SMS, answer.provider, bounce))])
    deployment.produce(event)
    [late] = recorded(deployment, 1, type="delivery_observed", status="failed")
    assert late.answer is None or late.answer.sealed is None
    recorded(deployment, 2, type="change_received")

    def gone():
        custody.sweep(settings)
        clerk.write([clerk.note(OPERATIONS, "reveal", {})])
        return not copies() and not found_in([data_dir, *logs], needles | {secret})

    wait_for(lambda: service.events("table purged"))
    wait_for(gone)
    bundle = exported(deployment, "--itinerary", "trip")
    assert ANA["phone"].encode() not in bundle
    assert ANA["email"].encode() not in bundle
    opened = {
        each["contact_id"]: "unsealed" in each["message"] for each in documents(bundle, "record") if "message" in each
    }
    assert opened == {"ana": False, "ben": True}
    assert run(deployment, "verify", "--topic").code == 0


def test_a_chain_goes_on_under_new_root_and_signing_keys_and_the_old_ones_can_go(deployment):
    service = start(deployment)
    deployment.produce(cancellation("trip", ANA))
    recorded(deployment, 1, type="notification_closed")
    old_public, new = run(deployment, "public-key").out.strip(), generate_keys()
    service.stop()

    both = f"{new['root']},{deployment.values['keys']['root']}"
    deployment.configure(keys={"root": both, "signing": new["signing"], "retired_public": old_public})
    service = start(deployment)
    assert run(deployment, "rotate").code == 0
    recorded(deployment, 1, reason="rotate")
    wait_for(lambda: service.events("rows resealed"))
    service.stop()

    deployment.configure(keys={"root": new["root"]})
    start(deployment)
    deployment.produce(cancellation("trip", ANA, BEN).replace(b'"itinerary_version": 1', b'"itinerary_version": 2'))
    closures = recorded(deployment, 2, type="notification_closed")
    assert closures[0].signed_by != closures[1].signed_by
    records = documents(exported(deployment, "--itinerary", "trip"), "record")
    assert [each["message"]["unsealed"]["to"] for each in records if "message" in each] == [ANA["phone"], BEN["phone"]]
    assert run(deployment, "verify", "--topic").code == 0
    assert "signed by key" in run(deployment, "verify", "--topic", "--public-key", old_public).err
