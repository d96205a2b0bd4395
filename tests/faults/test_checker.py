"""A checker that cannot fail proves nothing. Each test spoils a sound run in one way."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tests.faults.checker import PROMISES, check
from tests.faults.drill import Incident, excuses
from tests.faults.faults import Harm
from tests.faults.observed import SCHEMAS, Change, Request, Run, Step, read_step
from tests.faults.simulation import Simulation

FIRST, SECOND = Change(1, 1), Change(1, 2)
LEDGER = [
    Request(0.2, "a-sms", "sms", FIRST, taken=True, delivered=True),
    Request(10.2, "b-sms", "sms", SECOND, taken=True, delivered=False),
    Request(55.2, "b-email", "email", SECOND, taken=True, delivered=True),
]
STORY = [
    # When, what, the notification and its channel, the status.
    (0, "change_received", "a", None),
    (0, "notification_opened", "a", None),
    (0.1, "send_requested", "a-sms", None),
    (0.3, "send_answered", "a-sms", "accepted"),
    (5, "delivery_observed", "a-sms", "delivered"),
    (5, "notification_closed", "a", "reached"),
    (10, "change_received", "b", None),
    (10, "notification_opened", "b", None),
    (10.1, "send_requested", "b-sms", None),
    (10.3, "send_answered", "b-sms", "accepted"),
    (55.1, "send_requested", "b-email", None),
    (55.3, "send_answered", "b-email", "accepted"),
    (60, "delivery_observed", "b-email", "delivered"),
    (60, "notification_closed", "b", "reached"),
]


def chained(story):
    for number, (at, kind, subject, status) in enumerate(story, 1):
        notification, _, channel = subject.partition("-")
        change, received = FIRST if notification == "a" else SECOND, kind == "change_received"
        yield Step(
            partition=0,
            partition_sequence=number,
            itinerary_id=change.itinerary_id,
            sequence=number,
            previous_hash=f"hash {number - 1}" if number > 1 else None,
            hash=f"hash {number}",
            intact=True,
            at=at,
            type=kind,
            event_id=change.event_id if received else None,
            version=change.version,
            notification_id=None if received else notification,
            channel=channel or None,
            key=subject if channel else None,
            status=status,
            reason=None,
            route="sms_first" if kind == "notification_opened" else None,
        )


def run_of(story=STORY, ledger=LEDGER, **changes):
    return replace(Run([FIRST, SECOND], ledger, list(chained(story)), 0, fallback_after=45, grace=1), **changes)


def without(*places):
    return [line for place, line in enumerate(STORY) if place not in places]


def changed(items, place, **fields):
    return [*items[:place], items[place]._replace(**fields), *items[place + 1 :]]


AUDIT = run_of().audit
NO_EMAIL = without(10, 11, 12)
LATE_EMAIL = run_of(fallback_after=30)
OVERTAKEN = [LEDGER[1], LEDGER[0]._replace(at=10.25), LEDGER[2]]
TEXT_FAILS = [*STORY[:10], (12, "delivery_observed", "b-sms", "failed"), *STORY[10:]]
PLANTED = {
    "a change leaves no evidence": (run_of(without(0)), "unaccounted"),
    "a change that nobody published": (run_of(changes=[SECOND]), "unaccounted"),
    "a dead letter with no cause": (run_of(dead_letters=1), "unaccounted"),
    "a poisoned change vanishes": (run_of(changes=[FIRST, SECOND, Change(1, 3, poisoned=True)]), "unaccounted"),
    "the newest change opens nothing": (run_of(STORY[:7], LEDGER[:1]), "lost"),
    "nothing arrives and nobody calls": (run_of(without(12), changed(LEDGER, 2, delivered=False)), "lost"),
    "a send with no attempt": (run_of(without(2)), "sent_without_attempt"),
    "a send before its attempt": (run_of(ledger=changed(LEDGER, 0, at=0.05)), "sent_without_attempt"),
    "a text is retried and taken again": (
        run_of([*STORY[:4], *STORY[2:]], [LEDGER[0], *LEDGER]),
        "sent_twice",
    ),
    "an old gate is attempted after a new one is known": (run_of([STORY[6], *without(6)]), "out_of_order"),
    "a text tells an older gate than its evidence": (
        run_of(ledger=changed(LEDGER, 1, tells=Change(1, 0))),
        "out_of_order",
    ),
    "an answered text turns up after a newer one": (run_of(ledger=OVERTAKEN), "out_of_order"),
    "no email follows a silent text": (
        run_of([*NO_EMAIL, (60, "call_needed", "b", None)], LEDGER[:2]),
        "fallback_missing",
    ),
    "the email misses the deadline": (LATE_EMAIL, "fallback_overdue"),
    "the email is later than an outage explains": (replace(LATE_EMAIL, outages=[(0, 45)]), "fallback_overdue"),
    "the email waits though the text has failed": (run_of(TEXT_FAILS), "fallback_overdue"),
    "an answer to a request that was never made": (run_of(ledger=[LEDGER[0], LEDGER[2]]), "false_evidence"),
    "a delivery that never was": (run_of(ledger=changed(LEDGER, 0, delivered=False)), "false_evidence"),
    "a taken text is called unsent": (run_of(audit=changed(AUDIT, 9, status="never_left")), "false_evidence"),
    "a record is altered": (run_of(audit=changed(AUDIT, 3, intact=False)), "broken_chain"),
    "a record is removed": (run_of(audit=AUDIT[:12] + AUDIT[13:]), "broken_chain"),
    "a link is wrong": (run_of(audit=changed(AUDIT, 3, previous_hash="other")), "broken_chain"),
    "a chain forks": (
        run_of(audit=[*AUDIT, AUDIT[-1]._replace(partition_sequence=15, hash="other")]),
        "broken_chain",
    ),
    "a whole chain is missing": (run_of(audit=changed(AUDIT, 13, partition_sequence=20)), "broken_chain"),
    "a notification never closes": (run_of(without(13)), "left_open"),
    "an attempt has no result": (run_of(without(9)), "left_open"),
}


def test_a_sound_run_passes():
    assert check(run_of()) == {}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_caught_and_nothing_else_is_blamed(name):
    run, promise = PLANTED[name]
    assert list(check(run)) == [promise]


def test_every_promise_has_a_planted_fault():
    assert {promise for _, promise in PLANTED.values()} == {promise.__name__ for promise in PROMISES}


def test_a_second_text_under_another_key_is_still_a_second_text():
    assert "sent_twice" in check(run_of(ledger=[*LEDGER, LEDGER[1]._replace(key="c-sms")]))


def test_an_outage_excuses_a_late_email():
    assert check(replace(LATE_EMAIL, outages=[(39, 55)])) == {}


def test_a_fault_is_an_outage_only_while_a_partition_is_silent_or_if_it_leaves_a_backlog():
    times = {0: [0, 0.5, 5, 5.5, 6, 9, 20], 1: [0, 3, 3.5, 4, 5, 6, 7, 8, 9]}
    audit = [AUDIT[0]._replace(partition=number, at=at) for number in times for at in times[number]]
    assert list(excuses(audit, [Incident("kill worker", 1, 8, Harm())])) == [(1, 3), (3, 5), (6, 8)]
    assert list(excuses(audit, [Incident("broker restart", 0, 8, Harm())])) == [(0, 3), (3, 8)]


def test_a_request_that_is_still_open_may_be_overtaken():
    story = [*STORY[:3], *STORY[6:9], *STORY[3:6], *STORY[9:]]
    assert check(run_of(story, OVERTAKEN)) == {}


def test_one_changed_letter_in_a_real_record_breaks_its_hash():
    simulation = Simulation(0)
    simulation.play()
    value = simulation.values[0]
    assert read_step(0, value).intact
    assert not read_step(0, value.replace(b"trip-", b"trap-", 1)).intact


def test_the_checker_imports_none_of_the_product():
    program = "import sys, tests.faults.checker, tests.faults.observed; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=SCHEMAS.parent, text=True).split()
    assert not {"streams", "schemas", "connectors"} & set(modules)
