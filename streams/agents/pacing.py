"""When a provider may be called: its rate limit, and a rest after it has failed. Time is passed in."""

from connectors.vocabulary import Answer, Verdict

BURST = 0.1
"""Seconds' worth of turns that may be taken at once."""
STRIKES = 5
REST = 30.0


class Turns:
    """This worker's share of an account's rate limit."""

    def __init__(self, rate: float | None) -> None:
        self._rate = rate
        self._gap = 0.0
        self._next = 0.0

    def share(self, fraction: float) -> None:
        if self._rate and fraction:
            self._gap = 1 / (self._rate * fraction)

    def wait(self, now: float, ahead: int = 0) -> float:
        """Seconds until a request gets its turn, with this many before it."""
        return max(0.0, self._next - now) + ahead * self._gap

    def take(self, now: float) -> None:
        self._next = max(self._next, now - BURST) + self._gap


class Breaker:
    """Sets a provider aside when it refuses our account, or fails several times in a row."""

    def __init__(self) -> None:
        self._strikes = 0
        self._until = 0.0

    def is_open(self, now: float) -> bool:
        return now < self._until

    def note(self, answer: Answer, now: float) -> bool:
        """True if this answer sets it aside. Until a request succeeds, one more failure is enough."""
        if answer.account_fault:
            self._strikes = STRIKES
        elif answer.verdict in (Verdict.NEVER_LEFT, Verdict.UNKNOWN):
            self._strikes += 1
        else:
            self._strikes = 0
        if self._strikes < STRIKES or self.is_open(now):
            return False
        self._until = now + REST
        return True
