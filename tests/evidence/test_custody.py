"""Erasure, holds, retention and rotation, on a real broker. No worker runs, as when the rows have expired."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Producer

from benchmarks.history import START, traveller
from streams.core.inputs import Erased
from streams.evidence import custody, rotation
from streams.evidence.entries import decode_entry
from streams.evidence.keyring import Keyring
from streams.evidence.selection import Selection
from streams.evidence.settings import generate_keys
from streams.mistakes import Mistake
from streams.observations import open_observation
from tests.evidence.support import exported, run

YEAR = 365 * 86400
ANA = traveller(1)
BEN = ANA._replace(contact_id="c2", phone="+12025550144", email="ben@example.com")
ANA_AGAIN = ANA._replace(itinerary_id="trip-later")


def living(deployment):
    """Whose keys a compacted topic would keep."""
    latest = {message.key(): message.value() for message in deployment.read(deployment.settings.topics.keys)}
    entries = [decode_entry(value) for value in latest.values() if value]
    return sorted((entry.itinerary_id, entry.key.contact_id) for entry in entries if entry.key)


def told(deployment):
    settings = deployment.settings
    messages = deployment.read(settings.topics.observations)
    return [open_observation(Keyring(settings.keys), message.value()).observation for message in messages]


def test_erasure_takes_one_person_from_every_chain_and_leaves_their_companion(deployment, owner):
    records = owner.notify(ANA) + owner.notify(BEN) + owner.notify(ANA_AGAIN)
    owner.forget(ANA.itinerary_id)
    owner.publish(records + owner.notify(ANA._replace(phone="+12025550199"), START + YEAR))

    assert run(deployment, "erase", "--phone", ANA.phone, "--dry-run").out.count("Would erase") == 2
    assert (len(living(deployment)), told(deployment)) == (4, [])
    assert run(deployment, "erase", "--phone", ANA.phone, "--actor", "dana").code == 0
    assert living(deployment) == [("trip-1", "c2")]
    assert told(deployment) == [Erased("c1", "dana", "request")] * 2
    bundle = exported(deployment, "--itinerary", "trip-1").decode()
    assert ANA.phone not in bundle
    assert f'"to":"{BEN.phone}"' in bundle
    assert "already erased" in run(deployment, "erase", "--phone", ANA.phone).err


def test_a_damaged_entry_of_the_itinerary_stops_an_erasure_since_it_may_be_a_hold(deployment, owner):
    records = owner.notify(ANA)
    entry = next(record for record in records if record.topic.endswith(".keys"))
    owner.publish([*records, entry._replace(key=b"hold/damaged", value=entry.value[:16])])
    for person in ["--phone", ANA.phone], ["--itinerary", ANA.itinerary_id, "--contact", ANA.contact_id]:
        result = run(deployment, "erase", *person)
        assert (result.code, "offset 1 is not a key or a hold" in result.err) == (2, True), result


def test_an_erasure_that_could_mean_two_people_erases_neither(deployment, owner):
    owner.publish(owner.notify(ANA) + owner.notify(BEN._replace(phone=ANA.phone)))
    assert "may be different people" in run(deployment, "erase", "--phone", ANA.phone).err
    assert "name one person" in run(deployment, "erase", "--itinerary", "trip-1").err
    assert len(living(deployment)) == 2


def test_a_refusal_names_everyone_who_shares_the_phone(deployment, owner):
    third = BEN._replace(contact_id="c3", phone=ANA.phone)
    owner.publish(owner.notify(ANA) + owner.notify(BEN._replace(phone=ANA.phone)) + owner.notify(third))
    assert "contacts 'c1', 'c2' and 'c3'" in run(deployment, "erase", "--phone", ANA.phone).err


@pytest.mark.parametrize("by", ["request", "retention"])
def test_a_shared_phone_does_not_come_to_mean_the_companion_of_someone_erased(deployment, owner, by):
    records = owner.notify(ANA)
    owner.forget(ANA.itinerary_id)
    later = owner.notify(BEN._replace(phone=ANA.phone), START + YEAR) + owner.notify(ANA_AGAIN, START + YEAR)
    owner.publish(records + later)
    assert "contact 'c1' of itinerary 'trip-later' fits too" in run(deployment, "erase", "--phone", ANA.phone).err
    if by == "request":
        assert run(deployment, "erase", "--itinerary", "trip-1", "--contact", "c1").code == 0
    else:
        assert custody.sweep(deployment.settings, datetime.fromtimestamp(START + 4.5 * YEAR, UTC)) == 1
    add_root_key(deployment)
    assert run(deployment, "rotate").code == 0

    for command in ["erase"], ["show", "--reveal"], ["export", "--out", deployment.directory / "out"]:
        result = run(deployment, *command, "--phone", ANA.phone)
        assert (result.code, "so did a companion who has been erased" in result.err) == (2, True), result
    assert living(deployment) == [("trip-1", "c2"), ("trip-later", "c1")]
    for ben in ["--email", BEN.email], ["--phone", ANA.phone, "--itinerary", "trip-1", "--contact", "c2"]:
        assert BEN.email in run(deployment, "show", "--reveal", *ben).out

    assert run(deployment, "erase", "--phone", ANA.phone, "--email", BEN.email).code == 0
    assert run(deployment, "erase", "--phone", ANA.phone).code == 0
    assert not any({each.key(): each.value() for each in deployment.read(deployment.settings.topics.keys)}.values())


def test_a_hold_stops_erasure_and_retention_until_every_case_is_released(deployment, owner):
    owner.publish(owner.notify(ANA) + owner.notify(ANA_AGAIN))
    far = datetime(2100, 1, 1, tzinfo=UTC)
    for case in ("claim 7", "claim 8"):
        assert run(deployment, "hold", "--itinerary", "trip-1", "--case", case).code == 0
    partly = run(deployment, "erase", "--email", ANA.email)
    assert (partly.code, "held for claim 7, claim 8" in partly.out) == (1, True)
    assert run(deployment, "release", "--case", "claim 7").code == 0
    assert "under legal hold (claim 8)" in run(deployment, "erase", "--email", ANA.email).err
    assert "claim 8: itinerary 'trip-1'" in run(deployment, "holds").out
    assert (custody.sweep(deployment.settings, far), living(deployment)) == (0, [("trip-1", "c1")])

    assert "no hold has the case" in run(deployment, "release", "--case", "claim 7").err
    assert run(deployment, "release", "--case", "claim 8").code == 0
    assert (custody.sweep(deployment.settings, far), living(deployment)) == (1, [])
    assert sorted(each.reason for each in told(deployment)) == [
        "hold",
        "hold",
        "release",
        "release",
        "request",
        "retention",
    ]


def test_a_hold_behind_an_open_transaction_still_stops_an_erasure(deployment, owner):
    owner.publish(owner.notify(ANA))
    settings, ana = deployment.settings, Selection(itinerary="trip-1", contact="c1")
    topic, partition = settings.topics.keys, settings.topics.partition_of("trip-1")
    custody.hold(settings, Selection(itinerary="trip-1"), "claim 7", "dana")
    placed = deployment.read(topic)[-1]
    custody.release(settings, "claim 7", "dana")
    worker = Producer(settings.kafka.librdkafka() | {"transactional.id": settings.prefix})
    worker.init_transactions()
    worker.begin_transaction()
    worker.produce(topic, None, b"key/other", partition)
    worker.flush()
    deployment.produce(placed.value(), topic=topic, key=placed.key(), partition=partition)
    with ThreadPoolExecutor(1) as pool:
        erasure = pool.submit(custody.erase, settings, ana, "dana")
        with pytest.raises(TimeoutError):
            erasure.result(1)
        worker.abort_transaction()
        with pytest.raises(Mistake, match="under legal hold"):
            erasure.result()


def test_the_sweep_takes_only_what_is_due_and_spares_an_id_that_is_in_use_again(deployment, owner, monkeypatch):
    monkeypatch.setattr(custody, "_BATCH", 2)
    records = list(owner.history(5))
    owner.publish(records + owner.notify(ANA, START + 2 * YEAR))
    start = datetime.fromtimestamp(START, UTC)
    assert custody.sweep(deployment.settings, start + timedelta(days=1460)) == 0
    assert custody.sweep(deployment.settings, start + timedelta(days=1500)) == 5
    assert living(deployment) == [("trip-1", "c1")]
    assert sorted(each.reason for each in told(deployment)) == ["expire_key", *["retention"] * 4]


def add_root_key(deployment):
    new = generate_keys()["root"]
    deployment.configure(keys={"root": f"{new},{deployment.values['keys']['root']}"})
    return new


def test_after_a_rotation_the_new_root_key_alone_opens_everything(deployment, owner, monkeypatch):
    monkeypatch.setattr(rotation, "_BATCH", 2)
    owner.publish(owner.history(7))
    before = exported(deployment, "--flight", "UA1")
    new = add_root_key(deployment)
    assert [run(deployment, "rotate").out.split()[-1] for _ in range(2)] == ["7.", "0."]
    deployment.configure(keys={"root": new})
    assert exported(deployment, "--flight", "UA1") == before


def test_a_rotation_does_not_bring_back_a_key_erased_while_it_ran(deployment, owner, monkeypatch):
    owner.publish(owner.notify(ANA) + owner.notify(BEN))
    new = add_root_key(deployment)
    write = rotation._Writer.write_untouched

    def erase_first(writer, batch):
        custody.erase(deployment.settings, Selection(phone=ANA.phone), "dana")
        return write(writer, batch)

    monkeypatch.setattr(rotation._Writer, "write_untouched", erase_first)
    assert rotation.rotate(deployment.settings, "dana") == rotation.Rotation(rewrapped=1, passed_over=1)
    deployment.configure(keys={"root": new})
    assert BEN.phone.encode() in exported(deployment, "--itinerary", "trip-1")
    assert living(deployment) == [("trip-1", "c2")]
