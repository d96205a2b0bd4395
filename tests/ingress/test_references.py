import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from streams.evidence.keyring import Keyring
from streams.evidence.settings import KeySettings, generate_keys
from streams.observations import Address
from streams.references import BadToken, References
from streams.topics import handle_of
from streams.web.ingress.settings import IngressSettings
from tests.ingress.harness import NOTIFICATION, PUBLIC, make_settings

KEYS = generate_keys()
SETTINGS = make_settings(keys=KEYS, partitions=1024)
KEYRING = Keyring(SETTINGS.keys)
REFERENCES = References(SETTINGS, KEYRING)
TOKENS = {
    "read_reference": REFERENCES.reference("IT-1", NOTIFICATION),
    "read_acknowledgement": REFERENCES.acknowledge_url("IT-1", NOTIFICATION, "fr").rpartition("/")[2],
    "read_unsubscribe": REFERENCES.unsubscribe_url("ana@example.com", "fr").rpartition("/")[2],
}
seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(st.text(min_size=1), st.binary(min_size=16, max_size=16).map(bytes.hex), st.none() | st.text())
def test_a_token_is_short_and_leads_back_to_its_notification(itinerary, notification, locale):
    target = (Address(SETTINGS.topics.partition_of(itinerary), handle_of(itinerary)), notification[:10])
    reference = REFERENCES.reference(itinerary, notification)
    token = REFERENCES.acknowledge_url(itinerary, notification, locale).removeprefix(f"{PUBLIC}/a/")
    assert REFERENCES.read_reference(reference) == REFERENCES.read_acknowledgement(token)[0] == target
    assert re.fullmatch(r"[A-Za-z0-9_-]{35}", reference)
    assert re.fullmatch(r"[A-Za-z0-9_-]{37}[A-Za-z]", token)


def test_an_unsubscribe_token_carries_the_lookup_hash_and_the_language():
    assert REFERENCES.read_unsubscribe(TOKENS["read_unsubscribe"]) == (KEYRING.lookup("email", "ana@example.com"), "fr")


@pytest.mark.parametrize("reader", TOKENS)
def test_no_token_near_a_real_one_or_made_for_another_purpose_is_taken(reader):
    token = TOKENS[reader]
    near = {token[:at] + c + token[at + 1 :] for at in range(len(token)) for c in string.ascii_letters + "09-_+/"}
    near |= {token[:at] for at in range(len(token))} | {token + tail for tail in ("=", "A", "\n", ".", "é")}
    for forged in (near | set(TOKENS.values())) - {token}:
        with pytest.raises(BadToken):
            getattr(REFERENCES, reader)(forged)


@seeded
@given(st.sampled_from(list(TOKENS)), st.text(st.characters()) | st.text(string.ascii_letters, min_size=30))
def test_any_other_text_is_a_bad_token(reader, text):
    with pytest.raises(BadToken):
        getattr(REFERENCES, reader)(text)


def test_a_token_outlives_a_root_key_but_means_nothing_to_another_deployment():
    token = TOKENS["read_reference"]
    rotated = Keyring(KeySettings(**KEYS | {"root": generate_keys()["root"]}))
    assert References(SETTINGS, rotated).read_reference(token) == REFERENCES.read_reference(token)
    with pytest.raises(BadToken):
        References(make_settings(keys=KEYS), KEYRING).read_reference(token)


def test_there_are_no_urls_without_a_public_one():
    private = References(make_settings(ingress={}), KEYRING)
    assert private.callback_url("sms", "x") is None
    assert private.acknowledge_url("IT-1", NOTIFICATION, "en") is None
    assert private.unsubscribe_url("ana@example.com", "en") is None


def test_a_public_url_is_tidied_as_people_paste_it():
    assert IngressSettings(public_url=" https://Notify.example.com:443/ ").public_url == "https://notify.example.com"


@pytest.mark.parametrize(
    "url", ["notify.example.com", "ftp://example.com", "https://example.com/?a", "https://u:p@a.b"]
)
def test_a_public_url_that_cannot_start_a_link_is_refused(url):
    with pytest.raises(ValidationError, match="must"):
        IngressSettings(public_url=url)
