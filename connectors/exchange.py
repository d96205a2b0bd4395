"""One exchange with a provider, as a connector sees it."""

from collections.abc import Mapping
from typing import Self

import msgspec
from msgspec import Struct

from connectors.vocabulary import Answer, Trace, Verdict


class Post(Struct, frozen=True):
    path: str
    """Percent-encoded, and added to the base URL."""
    body: bytes
    headers: Mapping[str, str] | None = None

    @classmethod
    def json(cls, path: str, fields: Mapping[str, object], headers: Mapping[str, str] | None = None) -> Self:
        """Empty fields are left out."""
        return cls(path, msgspec.json.encode({name: value for name, value in fields.items() if value}), headers)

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
    """The exchange failed or could not begin. `answer` says what that proves."""

    def __init__(self, verdict: Verdict, code: str, *, account_fault: bool = False) -> None:
        super().__init__(code)
        self.answer = Answer(verdict, account_fault=account_fault, trace=Trace(error_code=code))


def unsendable(error: Exception) -> Answer:
    """The answer for a message that could not be turned into a request."""
    if isinstance(error, NoResponse):
        return error.answer
    return Answer(Verdict.REFUSED, trace=Trace(error_code="unsendable"))
