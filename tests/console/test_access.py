import pytest

from streams.mistakes import Mistake
from streams.web.console.access import LOCKOUT_SECONDS, MAX_FAILURES, Access, Expiring, local_path
from streams.web.console.app import make_app
from streams.web.console.problems import Problem
from streams.web.console.settings import ConsoleSettings
from tests.console.serving import PASSWORD, USERS


def test_the_console_listens_on_loopback_and_does_not_start_without_a_user(offline, tmp_path):
    assert offline.console.host == "127.0.0.1"
    with pytest.raises(Mistake, match=r"console\.users is empty"):
        make_app(offline, tmp_path)


def test_a_short_password_is_refused_without_being_quoted():
    with pytest.raises(ValueError, match="at least 12") as refusal:
        ConsoleSettings(users={"ada": {"password": "hunter2"}})
    assert "hunter2" not in str(refusal.value)


def test_a_role_is_read_in_any_case_and_an_unknown_one_is_refused():
    assert ConsoleSettings(users={"ada": {"password": PASSWORD, "role": "Auditor"}}).users["ada"].role == "auditor"
    with pytest.raises(ValueError, match="'viewer', 'operator' or 'auditor'"):
        ConsoleSettings(users={"ada": {"password": PASSWORD, "role": "admin"}})


def test_guessing_locks_that_name_out_from_that_address_for_a_while():
    now = 0
    access = Access(ConsoleSettings(users=USERS), lambda: now)
    for _ in range(MAX_FAILURES):
        with pytest.raises(Problem, match="is wrong"):
            access.check("auditor", "guess", "first")
    with pytest.raises(Problem, match="Too many"):
        access.check("auditor", PASSWORD, "first")
    assert access.check("auditor", PASSWORD, "second").role == "auditor"
    now += LOCKOUT_SECONDS
    assert access.check("auditor", PASSWORD, "first").role == "auditor"


def test_an_unknown_name_with_an_empty_password_is_refused():
    with pytest.raises(Problem, match="is wrong"):
        Access(ConsoleSettings(users=USERS)).check("nobody", "", None)


def test_what_is_kept_in_memory_expires_and_is_bounded():
    now = 0
    kept = Expiring(10, lambda: now, capacity=2)
    keys = [kept.add(value) for value in "abc"]
    assert [kept.get(key) for key in keys] == [None, "b", "c"]
    now += 10
    assert kept.get(keys[2]) is None


@pytest.mark.parametrize("target", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com", ""])
def test_signing_in_leads_only_to_a_page_of_the_console(target):
    assert (local_path(target), local_path("/calls?page=2")) == ("/", "/calls?page=2")
