"""To replay a failure, run `check(Simulation(seed).play())`."""

import pytest

from connectors.vocabulary import Verdict
from streams.core import answers
from streams.core.turn import Turn
from tests.faults.checker import check
from tests.faults.simulation import Simulation


@pytest.mark.parametrize("first", range(0, 500, 100))
def test_every_promise_holds_whatever_the_seed(first):
    seen = set()
    for seed in range(first, first + 100):
        run = Simulation(seed).play()
        assert check(run) == {}, f"seed {seed}"
        seen |= {word for step in run.audit for word in (step.type, step.status, step.reason)}
    assert seen >= {*Verdict, "withdrawn", "owner_lost", "duplicate", "stale", "superseded", "call_needed", "gave_up"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("commits", [False, True], ids=["before its commit", "after its commit"])
def test_every_promise_holds_with_a_crash_at_each_step(seed, commits):
    calm = Simulation(seed, crash_at=(0, commits))
    calm.play()
    for step in range(1, calm.steps + 1):
        run = Simulation(seed, crash_at=(step, commits)).play()
        assert len(run.outages) == 1
        assert check(run) == {}, f"step {step}"


def test_a_seed_reproduces_its_run():
    def played(seed):
        run = Simulation(seed).play()
        # Contact keys are random, so the sealed parts and their hashes differ.
        return run.ledger, run.outages, [step._replace(hash=None, previous_hash=None) for step in run.audit]

    assert played(7) == played(7) != played(8)


def retry_when_in_doubt(turn, holder, leg):
    answers._wait(leg, turn.now)


@pytest.mark.parametrize(
    ("owner", "name", "mistake", "promise"),
    [
        (answers, "_doubt", retry_when_in_doubt, "sent_twice"),
        (answers, "inherited", lambda *_: None, "left_open"),
        (Turn, "touch_itinerary", lambda _: None, "out_of_order"),
    ],
)
def test_a_mistake_planted_in_the_core_is_found(monkeypatch, owner, name, mistake, promise):
    monkeypatch.setattr(owner, name, mistake)
    assert any(promise in check(Simulation(seed).play()) for seed in range(50))
