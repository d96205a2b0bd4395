import pytest

from connectors.vocabulary import Answer, Verdict
from streams.agents.pacing import REST, STRIKES, Breaker, Turns


@pytest.mark.parametrize(("share", "expected"), [(1, 300), (1 / 3, 100)])
def test_a_worker_takes_its_share_of_the_rate(share, expected):
    turns, taken = Turns(rate=30), 0
    turns.share(share)
    for now in (100 + tick / 1000 for tick in range(10_000)):
        while not turns.wait(now):
            turns.take(now)
            taken += 1
    assert expected <= taken <= expected + 4


def test_the_wait_for_a_turn_counts_those_ahead():
    turns = Turns(rate=30)
    turns.share(1)
    assert turns.wait(100, ahead=1500) == pytest.approx(50)


def test_without_a_rate_nobody_waits():
    turns = Turns(rate=None)
    turns.share(1)
    turns.take(100)
    assert turns.wait(100, ahead=10**6) == 0


def test_refused_credentials_set_a_provider_aside_at_once_and_only_for_a_while():
    breaker = Breaker()
    assert breaker.note(Answer(Verdict.REFUSED, account_fault=True), 100)
    assert breaker.is_open(100 + REST - 1)
    assert not breaker.is_open(100 + REST)


def test_only_failures_in_a_row_set_a_provider_aside():
    breaker = Breaker()
    almost = [Verdict.NEVER_LEFT] * (STRIKES - 1)
    assert not any(breaker.note(Answer(verdict), 100) for verdict in [*almost, Verdict.INVALID_DESTINATION, *almost])
    assert breaker.note(Answer(Verdict.UNKNOWN), 100)
    assert breaker.note(Answer(Verdict.UNKNOWN), 101 + REST)
