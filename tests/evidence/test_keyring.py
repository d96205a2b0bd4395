import pytest
from pydantic import ValidationError

from streams.evidence.keyring import Keyring, Purpose, SealBroken, UnknownKey
from streams.evidence.settings import KeySettings, generate_keys

KEYS = generate_keys()
NEW_ROOT = generate_keys()["root"]


def keyring(**changes):
    return Keyring(KeySettings(**KEYS | changes))


def test_a_seal_opens_only_for_its_purpose_and_never_repeats():
    sealed = keyring().seal(Purpose.ROW, b"+12025550143")
    assert keyring().open(Purpose.ROW, sealed) == b"+12025550143"
    assert b"2025550143" not in sealed
    assert keyring().seal(Purpose.ROW, b"+12025550143") != sealed
    with pytest.raises(SealBroken):
        keyring().open(Purpose.INTAKE, sealed)


def test_no_cut_or_changed_seal_opens():
    ring = keyring()
    sealed = ring.seal(Purpose.ROW, b"words")
    for at in range(len(sealed)):
        with pytest.raises(SealBroken):
            ring.open(Purpose.ROW, sealed[:at])
        with pytest.raises((SealBroken, UnknownKey)):
            ring.open(Purpose.ROW, sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :])


def test_a_former_root_key_opens_while_it_is_configured():
    sealed = keyring().seal(Purpose.ROW, b"words")
    both = keyring(root=f"{NEW_ROOT}, {KEYS['root']}\n")
    assert both.open(Purpose.ROW, sealed) == b"words"
    assert not both.is_current(sealed)
    assert both.is_current(both.seal(Purpose.ROW, b"words"))
    with pytest.raises(UnknownKey, match=r"keys\.root"):
        keyring(root=NEW_ROOT).open(Purpose.ROW, sealed)


def test_several_keys_may_be_given_as_a_list():
    ring = keyring(root=[NEW_ROOT, KEYS["root"]])
    assert ring.open(Purpose.ROW, keyring().seal(Purpose.ROW, b"row")) == b"row"
    assert keyring(root=NEW_ROOT).is_current(ring.seal(Purpose.ROW, b"row"))


def test_lookups_and_macs_survive_a_rotation_and_depend_on_their_key():
    old, rotated, other = keyring(), keyring(root=NEW_ROOT), keyring(lookup=NEW_ROOT)
    assert old.lookup("booking", "abc123") == rotated.lookup("booking", " ABC123 ") != other.lookup("booking", "abc123")
    assert old.lookup("booking", "abc123") != old.lookup("email", "abc123")
    assert old.mac(b"link") == rotated.mac(b"link") != other.mac(b"link")


@pytest.mark.parametrize("name", ["root", "signing", "lookup", "retired_public"])
def test_a_malformed_key_is_refused_without_being_quoted(name):
    with pytest.raises(ValidationError, match="32 bytes in base64") as refusal:
        KeySettings(**KEYS | {name: "hunter2hunter2"})
    assert "hunter2" not in str(refusal.value)


def test_the_lookup_key_cannot_be_given_a_successor():
    with pytest.raises(ValidationError, match="does not rotate"):
        keyring(lookup=f"{NEW_ROOT},{KEYS['lookup']}")


def test_no_two_seals_share_a_key_and_a_nonce(monkeypatch):
    monkeypatch.setattr("streams.evidence.keyring._RUN", 3)
    keyring = Keyring(KeySettings(**generate_keys()))

    seals = [keyring.seal(Purpose.ROW, b"the same words") for _ in range(10)]

    assert (len(set(seals)), len({seal[:21] for seal in seals})) == (10, 4)
    assert {keyring.open(Purpose.ROW, seal) for seal in seals} == {b"the same words"}
