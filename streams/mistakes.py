"""Errors that a user can mend."""

from pydantic import ValidationError


class Mistake(Exception):
    """Says what is wrong, where, and what to do. Commands print it as one line, with no traceback, and exit 2."""


def explain(error: ValidationError, *within: str) -> str:
    """Name each faulty key and its fault, without the value."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, (*within, *e["loc"]))), e["msg"].removeprefix("Value error, ")]))
        for e in error.errors(include_input=False, include_url=False)
    )
