"""Why a request was refused."""

from msgspec import Struct


class Problem(Exception):
    """Shown as a page, or as RFC 9457 JSON. Its text names the cause and quotes nothing personal."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail


class ProblemDetails(Struct):
    """RFC 9457."""

    status: int
    title: str
    detail: str
