"""The index and the figures, over evidence that the real core decided."""

import os
import re
import sqlite3
from collections import Counter
from datetime import UTC, datetime

import msgspec
import pytest

from schemas.evidence import StepType
from streams.core.effects import Decision, Step
from streams.core.inputs import Acknowledged, Erased, Noted, ReachedByPhone
from streams.evidence.completeness import unsettled
from streams.evidence.entries import decode_entry
from streams.evidence.keyring import Keyring
from streams.evidence.records import decode_evidence
from streams.web.console.answers import PAGE, Answers
from streams.web.console.database import Database
from streams.web.console.follower import Fetched
from streams.web.console.key_index import STALE_AFTER, KeyIndex
from streams.web.console.problems import Problem
from streams.web.console.timelines import View
from tests.console.cast import ANN, BEN, BOOKING, PERSONAL, play
from tests.console.stage import Stage, change, person, storm

T = datetime(2027, 3, 1, 18, tzinfo=UTC).timestamp()
WILD = {"deliver": 4, "late": 1, "reject": 2, "bounce": 2, "silent": 1, "unknown": 1, "invalid": 1}


@pytest.fixture
def stage(offline):
    return Stage(offline)


@pytest.fixture
def index(offline, tmp_path):
    made = []

    def build(stage, batch=10_000, keep=lambda _: True):
        made.append(answers := Answers(tmp_path / str(len(made)), Keyring(offline.keys), 60))
        for sink, topic in (answers.audit, offline.topics.audit), (answers.keys, offline.topics.keys):
            sink.open("source")
            sink.writer.execute("PRAGMA secure_delete = OFF")  # Some builds of SQLite have it on, which would flatter.
            records = [each for each in stage.fetched(topic) if sink is answers.keys or keep(each)]
            for start in range(0, len(records), batch):
                sink.apply(records[start : start + batch], {})
        return answers

    yield build
    for answers in made:
        answers.audit.close()
        answers.keys.close()


@pytest.fixture(scope="module")
def wild(offline):
    """Every fate on both channels, with newer news and acknowledgements cutting in."""
    stage = Stage(offline)
    email = {fate: weight for fate, weight in WILD.items() if fate != "late"}
    storm(stage, T, ["UA1", "UA2"], 60, WILD, email)
    for number, name in enumerate(list(stage.historian.itineraries)):
        if number % 7 == 0:
            stage.at(T + 1, name, Acknowledged(stage.notification_of(name)))
        elif number % 5 == 0:
            stage.announce(change(name, T + 1, person(number), kind="reinstated", version=2))
    return stage.run(T + 700)


def found(answers, term):
    return [match.itinerary_id for match in answers.search(answers.query(term)).matches]


def everything(answers, stage, now):
    timelines = []
    for name in stage.historian.itineraries:
        try:
            timelines.append(answers.timeline(name))
        except Problem:
            timelines.append(None)
    lists = (
        answers.calls(size=1000),
        answers.completeness(size=1000),
        *(answers.search(answers.query(flight)) for flight in ("UA1", "UA2")),
    )
    return msgspec.to_builtins([answers.overview("24h", now), lists, timelines])


def test_the_console_agrees_with_the_core_on_who_was_reached_and_who_needs_a_call(wild, index):
    answers = index(wild)
    shown = {n.notification_id: n for name in wild.historian.itineraries for n in answers.timeline(name).notifications}
    assert shown.keys() == wild.standings.keys()
    for name, decided in wild.standings.items():
        assert bool(shown[name].reached_at) == bool(decided.reached_at)
        assert shown[name].fallback_reason == decided.fallback_reason
        assert not decided.closed or shown[name].outcome == decided.outcome
    to_call = {name for name, decided in wild.standings.items() if decided.needs_call}
    assert {call.notification_id for call in answers.calls(size=1000).calls} == to_call
    assert len(to_call) > 5
    assert {each.outcome for each in shown.values()} >= {"reached", "unreached", "unconfirmed", "superseded"}


def test_a_contacts_part_of_an_itinerary_tells_what_the_whole_does(stage, index):
    people = [person(number // 2, f"c{number}") for number in range(14)]  # Pairs share a phone.
    for who, fate in zip(people[::2], ["deliver", "reject", "silent", "unknown", "invalid", "bounce"], strict=False):
        stage.fates[who["phone"]] = stage.fates[who["email"]] = fate
    stage.announce(change("group", T, *people))
    stage.announce(change("group", T + 50, *people, kind="reinstated", version=2))
    answers = index(stage.run(T + 700))
    whole = answers.timeline("group")
    assert [contact.contact_id for contact in whole.contacts] == [who["contact_id"] for who in people]
    assert whole.calls
    for name in (who["contact_id"] for who in people):
        part = answers.excerpt("group", None, View(contacts=[name])).timeline
        assert part.notifications == [each for each in whole.notifications if each.contact_id == name]
        assert part.calls == [each for each in whole.calls if each.contact_id == name]
        assert part.events == [each for each in whole.events if each.contact_id in (name, None)]
    for each in whole.notifications:
        assert answers.timeline("group", each.notification_id).notifications == [each]
    [match] = answers.search(answers.query("group")).matches
    assert match.outcomes == Counter(each.outcome or "open" for each in whole.notifications)
    assert match.to_call == len(whole.calls)


def test_the_completeness_report_is_the_one_that_the_command_gives(wild, index):
    expected = unsettled(decode_evidence(each.value) for each in wild.fetched(wild.settings.topics.audit))
    report = index(wild).completeness(size=1000)
    assert report.messages == sorted(expected, key=lambda message: (message.requested_at, message.itinerary_id))
    assert report.by_state == Counter(message.state for message in expected)
    assert len(report.by_state) > 1


def test_an_index_gives_the_same_answers_however_the_records_were_batched(wild, index):
    assert everything(index(wild, batch=1), wild, T + 700) == everything(index(wild), wild, T + 700)


def test_what_retention_removed_from_kafka_leaves_the_index_as_if_it_had_been_rebuilt(wild, index):
    pruned = index(wild)
    pruned.audit.tend(dict.fromkeys(range(3), 150), caught_up=True)
    old, new = (everything(each, wild, T + 700) for each in (pruned, index(wild, keep=lambda r: r.offset >= 150)))
    for overview, *_ in old, new:  # Past waits stay plotted, and a flight keeps the time of its last news.
        del overview["oldest_pending"]
        overview["flights"] = [flight | {"latest": None} for flight in overview["flights"]]
    assert old == new
    assert None in old[2]


def test_reach_counts_urgent_news_when_it_is_decided_and_leaves_out_canaries(stage, index):
    slow, lost = person(2), person(3)
    stage.delays[slow["phone"]] = stage.delays[slow["email"]] = 70
    stage.fates[lost["phone"]] = stage.fates[lost["email"]] = "reject"
    stage.announce(change("quick", T, person(1)))
    stage.announce(change("slow", T, slow))
    stage.announce(change("no-contact", T, {"contact_id": "c1"}))
    stage.announce(change("not-urgent", T, lost, kind="seat", current="4A"))
    stage.announce(change("gatecall-canary-1", T, lost))
    early = index(stage.run(T + 30)).overview("1h", T + 30).reach
    assert (early.met, early.missed, early.ratio) == (1, 0, 1)

    answers = index(stage.run(T + 200))
    late = answers.overview("1h", T + 200).reach
    assert (late.met, late.missed, late.ratio) == (1, 2, 1 / 3)
    assert answers.ratio("reach", "1h", T + 200) == 1 / 3
    assert answers.ratio("reach", "1h", T + 4000) is None
    assert [call.itinerary_id for call in answers.calls().calls] == ["no-contact", "not-urgent"]
    assert found(answers, "gatecall-canary-1") == ["gatecall-canary-1"]


def test_news_that_is_replaced_in_time_is_judged_by_its_replacement(stage, index):
    stage.delays[ANN["phone"]] = 20
    stage.announce(change("trip", T, ANN, kind="gate", current="B1"))
    stage.announce(change("trip", T + 5, ANN, kind="gate", current="B2", version=2))
    stage.fates[ANN["phone"]] = "silent"
    reach = index(stage.run(T + 200)).overview("1h", T + 200).reach
    assert (reach.met, reach.missed) == (1, 0)


def test_shadow_mode_misses_no_objective(offline, index):
    stage = Stage(offline.model_copy(update={"shadow": True}))
    stage.announce(change("trip", T, ANN, kind="gate", current="B1"))
    stage.announce(change("trip", T + 100, ANN, kind="gate", current="B2", version=2))
    assert index(stage.run(T + 300)).overview("1h", T + 300).reach.ratio is None


def test_a_message_with_no_final_state_is_a_miss_only_after_a_day_and_a_shared_text_counts_once(stage, index):
    stage.fates[ANN["phone"]] = "silent"
    stage.announce(change("trip", T, ANN, BEN | {"phone": ANN["phone"]}))
    answers = index(stage.run(T + 100))
    today, tomorrow = (answers.overview("24h", now).final_state for now in (T + 100, T + 86_420))
    assert [(today.met, today.missed), (tomorrow.met, tomorrow.missed)] == [(2, 0), (2, 1)]


def test_the_oldest_pending_age_rises_until_the_receipt_and_is_plotted_afterwards_too(stage, index):
    stage.delays[ANN["phone"]] = 125
    stage.announce(change("trip", T, ANN))
    assert index(stage.run(T + 100)).overview("15m", T + 100).oldest_pending_seconds == 99.625
    after = index(stage.run(T + 300)).overview("15m", T + 300)
    ages = {age.at.timestamp() - T: age.seconds for age in after.oldest_pending}
    assert after.oldest_pending_seconds == 0
    assert [ages[second] for second in (-10, 0, 50, 120, 130)] == [0, 9.625, 59.625, 125, 0]


@pytest.mark.parametrize(
    "ending",
    [
        lambda name: ReachedByPhone(name, "olga"),
        lambda name: Noted(StepType.OPERATOR_ACTED, "olga", "c1", name, "dismiss_call"),
        lambda _: Erased("c1", "olga", "request"),
    ],
)
def test_a_traveller_leaves_the_call_list_when_reached_dismissed_or_erased(stage, index, ending):
    play(stage, T)
    assert "lost" in [call.itinerary_id for call in index(stage).calls().calls]
    stage.at(T, "lost", ending(stage.notification_of("lost")))
    assert "lost" not in [call.itinerary_id for call in index(stage.run(T + 1)).calls().calls]


def test_a_failed_decision_is_on_the_call_list_until_an_operator_deals_with_it(stage, index):
    stage.records += stage.historian.decide("broken", Decision([Step(type=StepType.DECISION_FAILED)]), T)
    assert [(call.itinerary_id, call.reason) for call in index(stage).calls().calls] == [("broken", "decision_failed")]
    stage.at(T, "broken", Noted(StepType.OPERATOR_ACTED, "olga", reason="reached_by_phone"))
    assert index(stage.run(T)).calls().total == 0


def test_search_takes_terms_as_people_type_them(stage, index):
    answers = index(play(stage, T))
    digits = ANN["phone"][2:]
    spellings = [BOOKING, f" {BOOKING.lower()}\n", "family", ANN["phone"], f"1{digits}", f"001{digits}"]
    spellings += [
        f"\u202a+1 ({digits[:3]}) {digits[3:6]}-{digits[6:]}\u202c",
        BEN["email"].upper(),
        f"<{BEN['email']}>",
    ]
    assert {term: found(answers, term) for term in spellings} == {term: ["family"] for term in spellings}
    for flight in "UA1018", "ua 1018", "UA1018 2027-03-01":
        assert found(answers, flight) == ["family", "late"]
    for absent in "UA1018 2027-03-02", "UA101", "fam", "%", "' OR 1=1 --", "\ud800x":
        assert found(answers, absent) == []
    assert "country code" in answers.search(answers.query(digits)).hint
    assert answers.search(answers.query(BEN["email"])).matches[0].contact_ids == ["c2"]


def test_pages_of_results_hold_every_itinerary_once(wild, index):
    answers = index(wild)
    first, second = (answers.search(answers.query("UA1"), page) for page in (1, 2))
    assert (len(first.matches), first.more, second.more) == (PAGE, True, False)
    assert len({match.itinerary_id for match in first.matches + second.matches}) == 60


def test_a_search_and_a_timeline_never_scan_a_table(stage, index, monkeypatch):
    answers, statements, connect = index(play(stage, T)), [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    for term in BOOKING, ANN["phone"], "UA1018":
        found(answers, term)
    answers.timeline("family")
    answers.excerpt("family", None, View(contacts=["c2"]))
    plans = set()
    for statement in filter(lambda text: text.startswith("SELECT"), list(statements)):
        sink = answers.keys if re.search("FROM (keys|lookups|holds)", statement) else answers.audit
        plans |= {row[3] for row in sink.writer.execute(f"EXPLAIN QUERY PLAN {statement}")}
    assert {plan.split()[1] for plan in plans if plan.startswith("SEARCH")} >= {"events", "lookups", "passengers"}
    assert not [plan for plan in plans if plan.startswith("SCAN") and "json_each" not in plan]
    assert any("(itinerary=? AND contact=?)" in plan for plan in plans)


def on_disk(answers):
    return b"".join(path.read_bytes() for path in answers.keys.path.parent.iterdir())


def test_the_index_holds_no_personal_data_no_key_and_nothing_sealed(stage, index):
    disk = on_disk(index(play(stage, T)))
    records = [decode_evidence(each.value) for each in stage.fetched(stage.settings.topics.audit)]
    sealed = [part.sealed for each in records for part in (each.message, each.answer) if part and part.sealed]
    keys = [decode_entry(each.value).key for each in stage.fetched(stage.settings.topics.keys)]
    assert b"family" in disk
    assert sealed
    for secret in [*map(str.encode, PERSONAL), *sealed, *(key.wrapped for key in keys), *(key.sealed for key in keys)]:
        assert secret not in disk


def test_erased_lookup_hashes_are_gone_from_the_files_even_after_pages_were_split(offline, index):
    stage, keyring = Stage(offline), Keyring(offline.keys)
    for number in range(600):
        stage.announce(change(f"trip-{number}", T, person(number)))
    stage.run(T + 0.25)
    for number in range(0, 600, 2):
        stage.at(T + 0.25, f"trip-{number}", Erased("c1", "ada", "request"))
    answers = index(stage.run(T + 0.25), batch=50, keep=lambda _: False)
    answers.keys.tend({}, caught_up=True)
    disk = on_disk(answers)
    present = [n for n in range(600) if bytes.fromhex(keyring.lookup("phone", person(n)["phone"])) in disk]
    assert present == list(range(1, 600, 2))
    assert (found(answers, person(0)["phone"]), found(answers, person(1)["phone"])) == ([], ["trip-1"])


def test_an_index_of_keys_that_may_have_missed_a_tombstone_starts_again(tmp_path):
    now = T
    keys = KeyIndex(tmp_path / "keys.sqlite", lambda: now)
    keys.open("source")
    keys.apply([], {0: 7})
    now += STALE_AFTER - 1
    assert keys.open("source") == {0: 7}
    now += 2
    assert keys.open("source") == {}
    keys.close()


@pytest.mark.parametrize("harm", ["source", "schema", "damage"])
def test_a_file_from_elsewhere_or_a_damaged_one_is_started_afresh(tmp_path, harm):
    first = Database(tmp_path / "index.sqlite", "")
    first.open("here")
    with first.writer:
        first.advance({0: 7})
    assert first.open("here") == {0: 7}
    first.close()
    if harm == "damage":
        first.path.write_bytes(os.urandom(9000))
    second = Database(first.path, "CREATE TABLE new (a);" if harm == "schema" else "")
    assert second.open("there" if harm == "source" else "here") == {}
    second.close()


def test_a_record_that_is_not_evidence_is_counted_and_stops_nothing(stage, index):
    answers = index(play(stage, T))
    answers.audit.apply([Fetched(0, 9000, b"k", b"rubbish"), Fetched(0, 9001, b"k", None)], {0: 9002})
    assert (answers.completeness().unreadable_records, answers.audit.offsets()) == (2, {0: 9002})
