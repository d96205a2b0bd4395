"""A short selection of the soak, on real processes and a real broker. One drill serves every test."""

import pytest

from tests.faults.checker import PROMISES
from tests.faults.drill import drill
from tests.faults.rig import Rig

SELECTION = [
    "kill worker in mid-transaction",
    "core raises",
    "kill worker after provider took",
    "restart one worker",
    "freeze worker after commit",
    "registry outage",
    "kill intake in mid-write",
    "full disk",
    "provider resets",
]

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("drill"), rate=40) as rig:
        rig.load.start()
        return drill(rig, SELECTION)


@pytest.fixture
def incidents(report):
    return {incident.name: incident for incident in report.incidents}


def test_every_partition_sends_again_after_each_fault(report, incidents):
    assert report.broken.get("no_recovery") is None
    assert list(incidents) == SELECTION


@pytest.mark.parametrize("promise", [promise.__name__ for promise in PROMISES])
def test_the_checker_finds_nothing(report, promise):
    assert report.broken.get(promise) is None


def test_the_load_met_repeats_reordering_fallbacks_and_poison(report):
    seen = {word for step in report.run.audit for word in (step.type, step.reason)}
    assert seen >= {"duplicate", "stale", "superseded", "sms_rejected", "sms_deadline", "callback", "poll"}
    assert report.run.dead_letters > 0


def test_a_graceful_restart_leaves_no_outcome_unknown(incidents):
    assert incidents["restart one worker"].unknown == 0


def test_a_crash_or_freeze_leaves_no_more_unknown_than_were_in_flight(report, incidents):
    assert report.broken.get("too_many_unknown") is None
    assert incidents["kill worker after provider took"].harm.in_flight > 0
