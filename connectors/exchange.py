"""One HTTP exchange as a connector sees it."""

from collections.abc import Mapping

from msgspec import Struct

from connectors.vocabulary import Answer, Trace, Verdict


class Post(Struct, frozen=True):
    path: str
    """Percent-encoded, and added to the base URL."""
    body: bytes
    headers: Mapping[str, str] | None = None

    def __repr__(self) -> str:
        return "Post()"


class Response(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    """Names are matched whatever their case."""
    body: bytes

    def __repr__(self) -> str:
        return f"Response({self.status})"


class NoResponse(Exception):
    """The exchange failed. `answer` says what that proves."""

    def __init__(self, verdict: Verdict, code: str, *, account_fault: bool = False) -> None:
        super().__init__(code)
        self.answer = Answer(verdict, account_fault=account_fault, trace=Trace(error_code=code))
