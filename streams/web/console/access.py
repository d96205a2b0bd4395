"""Who is asking, and whether they may: passwords, sign-ins, roles and the defence against forged requests."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from aiohttp import BasicAuth, web

from streams.mistakes import Mistake
from streams.web.console.problems import Problem
from streams.web.console.settings import ConsoleSettings, Role

COOKIE = "gatecall_console"
MAX_FAILURES = 10
LOCKOUT_SECONDS = 60

T = TypeVar("T")


class User(NamedTuple):
    name: str
    role: Role
    form_token: str | None = None
    """Set if a cookie signed them in. Each form must send it back."""

    def require(self, role: Role) -> None:
        if not self.role.covers(role):
            raise Problem(403, f"This takes the {role} role, and yours is {self.role}.")


class Expiring(Generic[T]):
    """Keeps each value for a time, in memory. When it is full, the oldest makes room."""

    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic, capacity: int = 10_000) -> None:
        self._seconds, self._clock, self._capacity = seconds, clock, capacity
        self._values: dict[str, tuple[float, T]] = {}

    def put(self, key: str, value: T) -> None:
        self.drop(key)
        now = self._clock()
        while self._values:
            oldest, (until, _) = next(iter(self._values.items()))
            if until > now and len(self._values) < self._capacity:
                break
            self.drop(oldest)
        self._values[key] = (now + self._seconds, value)

    def add(self, value: T) -> str:
        """Keep it under a new key that cannot be guessed."""
        self.put(key := secrets.token_urlsafe(24), value)
        return key

    def get(self, key: str) -> T | None:
        until, value = self._values.get(key, (0, None))
        return value if until > self._clock() else None

    def drop(self, key: str) -> None:
        self._values.pop(key, None)


class Access:
    def __init__(self, settings: ConsoleSettings, clock: Callable[[], float] = time.monotonic) -> None:
        if not settings.users:
            raise Mistake("console.users is empty, and the console never serves without authentication; add a user")
        self._users = settings.users
        self._sessions = Expiring[User](settings.session_hours * 3600, clock)
        self._failures = Expiring[int](LOCKOUT_SECONDS, clock)

    def check(self, name: str, password: str, address: str | None) -> User:
        """Raises a `Problem` that does not say which of the two was wrong."""
        tries = _digest(f"{address} {name}").hex()
        failures = self._failures.get(tries) or 0
        if failures >= MAX_FAILURES:
            raise Problem(429, f"Too many wrong passwords. Wait {LOCKOUT_SECONDS} seconds, then try again.")
        known = self._users.get(name)
        if not _same(password, known.password.get_secret_value() if known else "") or not known:
            self._failures.put(tries, failures + 1)
            raise Problem(401, "The name or the password is wrong.")
        return User(name, known.role)

    def sign_in(self, user: User) -> str:
        """The value for the cookie."""
        return self._sessions.add(user._replace(form_token=secrets.token_urlsafe(24)))

    def sign_out(self, request: web.Request) -> None:
        self._sessions.drop(request.cookies.get(COOKIE, ""))

    def identify(self, request: web.Request) -> User | None:
        """By HTTP Basic or by cookie. None if the request has neither."""
        header = request.headers.get("Authorization")
        if header is None:
            return self._sessions.get(request.cookies.get(COOKIE, ""))
        try:
            credentials = BasicAuth.decode(header, "utf-8")
        except ValueError:
            raise Problem(401, "Use HTTP Basic authentication.") from None
        return self.check(credentials.login, credentials.password, request.remote)


def refuse_other_sites(headers: Mapping[str, str]) -> None:
    """Browsers say where a request comes from. A script sends neither header, and no page can trick it."""
    if site := headers.get("Sec-Fetch-Site"):
        ours = site in ("same-origin", "none")
    else:
        ours = "Origin" not in headers or headers["Origin"].partition("://")[2] == headers.get("Host")
    if not ours:
        raise Problem(403, "The request came from another site, so nothing was done.")


def check_form_token(user: User, token: object) -> None:
    if user.form_token and not (isinstance(token, str) and _same(token, user.form_token)):
        raise Problem(403, "The form is out of date, so nothing was done. Reload the page and try again.")


def local_path(target: str) -> str:
    """`target` if it is a page of this console, else the overview."""
    safe = target.startswith("/") and target.isascii() and target.isprintable() and target[1:2] not in ("/", "\\")
    return target if safe else "/"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(_digest(given), _digest(expected))
