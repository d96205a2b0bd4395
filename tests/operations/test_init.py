from stat import S_IMODE

import pytest

from streams.mistakes import Mistake
from streams.operations.starter import write_starter
from streams.settings import load_settings
from tests.operations.tooling import attempt, run


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_the_starter_file_finds_its_keys_from_anywhere_and_sends_nothing(tmp_path):
    output = run("gatecall", "init", "new/folder", cwd=tmp_path)
    settings = load_settings(tmp_path / "new/folder/gatecall.yaml")
    assert settings.shadow
    for secret in settings.keys.root, settings.keys.signing, settings.console.users["admin"].password:
        assert secret.get_secret_value() not in output + (tmp_path / "new/folder/gatecall.yaml").read_text()


def test_secrets_are_new_each_time_and_only_their_owner_can_read_them(tmp_path):
    for name in "a", "b":
        write_starter(tmp_path / name)
    secrets = list(tmp_path.glob("*/secrets/*"))
    assert len({path.read_text() for path in secrets}) == len(secrets) == 8
    assert {S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}
    assert S_IMODE((tmp_path / "a/secrets").stat().st_mode) == 0o700


def test_the_commented_examples_are_valid_too(tmp_path):
    write_starter(tmp_path)
    file = tmp_path / "gatecall.yaml"
    file.write_text(
        file.read_text().replace("# messages", "messages").replace("# canary", "canary").replace("#  ", " ")
    )
    settings = load_settings(file)
    assert settings.messages.brand == "Example Air"
    assert settings.canary.routes.keys() == {"us-sms", "email"}


def test_a_second_init_changes_nothing(tmp_path):
    write_starter(tmp_path)
    before = contents(tmp_path)
    result = attempt("gatecall", "init", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr == "gatecall: gatecall.yaml exists, and init replaces nothing; give another folder\n"
    assert contents(tmp_path) == before


def test_new_keys_are_never_put_beside_an_existing_settings_file(tmp_path):
    (tmp_path / "gatecall.yaml").write_text("keys: {root: in use}")
    with pytest.raises(Mistake, match="exists"):
        write_starter(tmp_path)
    assert not (tmp_path / "secrets").exists()


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(Mistake, match=r"cannot write .*taken"):
        write_starter(tmp_path / "taken")
