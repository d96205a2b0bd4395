"""Export and verify, on a real broker."""

import json
import stat

import pytest

from benchmarks.history import START, Historian, traveller
from schemas.evidence import OPERATIONS
from streams.evidence.custody import Clerk
from streams.evidence.keyring import Keyring
from streams.evidence.settings import generate_keys
from streams.observations import open_observation
from streams.runtime.outbox import Record
from tests.evidence.support import documents, exported, run

DAY = 86400
ANA = traveller(1)
BEN = ANA._replace(contact_id="c2", phone="+12025550144", email="ben@example.com")
ANA_AGAIN = ANA._replace(itinerary_id="trip-later", booking_reference="LATER1", flight="UA1 2026-03-09")
STRANGER = traveller(900)


def itineraries(bundle):
    return sorted(each["itinerary_id"] for each in documents(bundle, "itinerary"))


def test_an_export_holds_what_was_asked_for_and_is_recorded(deployment, owner):
    owner.publish(
        owner.notify(ANA) + owner.notify(STRANGER) + owner.notify(BEN) + owner.notify(ANA_AGAIN, START + 8 * DAY)
    )
    for selection, expected in [
        (["--booking", "later1"], ["trip-later"]),
        (["--flight", "ua 1"], ["trip-1", "trip-later"]),
        (["--flight", "UA1 2026-03-01"], ["trip-1"]),
        (["--since", "2026-03-01", "--until", "2026-03-01"], ["trip-1", "trip-900"]),
        (["--flight", "UA1", "--since", "2026-03-02"], ["trip-later"]),
        (["--flight", "UA5", "--until", "2026-03-02"], ["trip-900"]),
        (["--email", ANA.email.upper(), "--since", "2026-03-02"], ["trip-later"]),
    ]:
        assert itineraries(exported(deployment, *selection)) == expected, selection

    page = deployment.directory / "report.html"
    own = exported(deployment, "--phone", "+1 (202) 200-0001", "--actor", "dana", "--html", page)
    assert itineraries(own) == ["trip-1", "trip-later"]
    assert len(documents(own, "record")) == 18
    for disclosed in (own.decode(), page.read_text(encoding="utf-8")):
        assert ANA.phone in disclosed
        assert BEN.phone not in disclosed
        assert BEN.email not in disclosed
    assert stat.S_IMODE(page.stat().st_mode) == 0o600

    settings = deployment.settings
    last = open_observation(Keyring(settings.keys), deployment.read(settings.topics.observations)[-1].value())
    assert (last.address.itinerary_id, last.observation.actor, last.observation.reason) == (
        OPERATIONS,
        "dana",
        "export",
    )
    assert last.observation.details["sha256"] == documents(own, "manifest")[0]["sha256"]
    assert sorted(json.loads(last.observation.details["itineraries"])) == itineraries(own)
    assert "2000001" not in repr(last)


def test_a_shared_phone_unseals_nobody_until_it_is_clear_who_is_meant(deployment, owner):
    owner.publish(owner.notify(ANA) + owner.notify(BEN._replace(phone=ANA.phone)) + owner.notify(ANA_AGAIN))
    assert itineraries(exported(deployment, "--phone", ANA.phone, "--flight", ANA_AGAIN.flight)) == ["trip-later"]
    for command in ["export", "--out", deployment.directory / "out"], ["show", "--reveal"]:
        result = run(deployment, *command, "--phone", ANA.phone)
        assert (result.code, "may be different people" in result.err, result.out) == (2, True, "")
    assert "Itinerary trip-1" in run(deployment, "show", "--phone", ANA.phone).out
    own = exported(deployment, "--phone", ANA.phone, "--email", BEN.email).decode()
    assert (BEN.email in own, ANA.email in own) == (True, False)


def test_a_wrong_lookup_key_is_not_taken_for_an_unknown_person(deployment, owner):
    owner.publish(owner.notify(ANA))
    assert "the person is unknown" in run(deployment, "erase", "--phone", BEN.phone).err
    deployment.configure(keys={"lookup": generate_keys()["lookup"]})
    for command in ["erase"], ["show"], ["hold", "--case", "DOT-1"], ["export", "--out", deployment.directory / "out"]:
        result = run(deployment, *command, "--phone", ANA.phone)
        assert (result.code, "keys.lookup is not the key" in result.err) == (2, True), result


def test_a_file_that_appears_during_an_export_is_not_replaced(deployment, owner, monkeypatch):
    owner.publish(owner.notify(ANA))
    out = deployment.directory / "contested.jsonl"
    monkeypatch.setattr("streams.evidence.export._require_evidence", lambda _: out.write_text("another bundle"))
    result = run(deployment, "export", "--itinerary", "trip-1", "--out", out)
    assert (result.code, "already exists" in result.err, out.read_text()) == (2, True, "another bundle")


def test_a_failed_export_names_the_cause_and_leaves_the_file_as_it_was(deployment, owner):
    owner.publish(owner.notify(ANA))
    out = deployment.directory / "kept.jsonl"
    out.write_text("an earlier bundle")
    (loop := deployment.directory / "loop").symlink_to("loop")
    for files in ["--out", out], ["--out", out.with_name("new.jsonl"), "--html", out]:
        result = run(deployment, "export", "--itinerary", "trip-1", *files)
        assert (result.code, "kept.jsonl already exists" in result.err) == (2, True), result
    for arguments, cause in [
        (["--itinerary", "nobody"], "no evidence fits itinerary nobody"),
        ([], "say what to export"),
        (["--itinerary", "trip-1", "--html", out], "a file each"),
        (["--itinerary", "trip-1", "--html", out.parent / "absent" / "report.html"], "report.html: No such file"),
        (["--itinerary", "trip-1", "--html", out.parent], "not a plain file"),
        (["--itinerary", "trip-1", "--html", loop], "symbolic links"),
        (["--itinerary", "trip-1", "--html", out.with_name("x" * 300)], "name too long"),
    ]:
        result = run(deployment, "export", "--force", "--out", out, *arguments)
        assert (result.code, cause in result.err) == (2, True), result
    deployment.configure(keys={"root": generate_keys()["root"]})
    assert "not in keys.root" in run(deployment, "export", "--force", "--out", out, "--itinerary", "trip-1").err
    assert out.read_text() == "an earlier bundle"
    assert not list(out.parent.glob("*.part"))


def test_an_export_killed_before_it_is_recorded_would_leave_no_file(deployment, owner, tmp_path_factory, monkeypatch):
    owner.publish(owner.notify(ANA))
    folder, seen, write = tmp_path_factory.mktemp("claims"), [], Clerk.write

    def look_and_write(*arguments):
        seen.append(list(folder.iterdir()))
        write(*arguments)

    monkeypatch.setattr(Clerk, "write", look_and_write)
    result = run(
        deployment, "export", "--itinerary", "trip-1", "--out", folder / "a.jsonl", "--html", folder / "a.html"
    )
    assert (result.code, seen) == (0, [[]])
    assert sorted(each.name for each in folder.iterdir()) == ["a.html", "a.jsonl"]


def test_show_seals_by_default_and_marks_a_later_chain_and_completeness_finds_the_pending(deployment, owner):
    records = owner.notify(ANA)
    owner.forget(ANA.itinerary_id)
    owner.publish(records + owner.notify(ANA, START + 90 * DAY, delivery="pending"))
    sealed = run(deployment, "show", "--itinerary", "trip-1").out
    assert "The text was delivered" in sealed
    assert sealed.count("A later chain starts here") == 1
    assert ANA.phone not in sealed
    assert deployment.read(deployment.settings.topics.observations) == []

    assert run(deployment, "show", "--booking", ANA.booking_reference, "--reveal").out.count("is cancelled") == 2
    assert len(deployment.read(deployment.settings.topics.observations)) == 1
    [pending] = map(json.loads, run(deployment, "completeness", "--json").out.splitlines())
    assert (pending["itinerary_id"], pending["state"], pending["requested_at"][:10]) == (
        "trip-1",
        "pending",
        "2026-05-30",
    )
    assert "not yet signed: 1, the oldest since 2026-05-30" in run(deployment, "verify", "--topic").out


def test_topics_that_were_never_set_up_are_named(deployment):
    result = run(deployment, "show", "--itinerary", "trip-1")
    assert (result.code, "gatecall setup" in result.err) == (2, True)


DAMAGE = {
    "records 1 to 6 are missing": lambda audit: audit[6:],
    "records 7 to 12 are missing": lambda audit: audit[:6] + audit[12:],
    "its tail was cut": lambda audit: audit[:12],
    "a repeat or a fork": lambda audit: [*audit, audit[2]],
    "not an evidence record": lambda audit: [*audit, Record(audit[0].topic, 0, b"stranger", b"hello")],
    "do not match its hash": lambda audit: [
        each._replace(value=each.value.replace(b"urgent", b"urgant")) for each in audit
    ],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_to_the_topic_fails_its_check_and_marks_an_export(deployment, cause):
    deployment.configure(partitions=1)
    owner = Historian(deployment.settings, deployment.prepare())
    audit = [record for record in owner.history(3) if record.topic.endswith(".audit")]
    owner.publish(DAMAGE[cause](audit))
    out = deployment.directory / "bundle.jsonl"
    for command in (["verify", "--topic"], ["export", "--since", "2026-01-01", "--out", out], ["verify", out]):
        result = run(deployment, *command)
        assert (result.code, cause in result.err) == (1, True), result
