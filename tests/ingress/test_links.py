import random
import re
from base64 import b64encode
from hashlib import sha256
from urllib.parse import quote

import aiohttp
import pytest

from streams.core.inputs import Acknowledged
from streams.documents import read_mapping
from streams.switches import Kind
from streams.topics import handle_of
from streams.web.ingress import pages
from tests.ingress.harness import NOTIFICATION


async def test_opening_a_link_changes_nothing(ingress):
    references = ingress.references
    for url in references.acknowledge_url("IT-1", NOTIFICATION, "en"), references.unsubscribe_url("a@b.example", "en"):
        assert (await ingress.request("HEAD", url)).status == 200
        response = await ingress.get(f"{url}?utm_source=mail")
        assert response.status == 200
        assert response.page.count('<form method="post"><button') == 1
    assert ingress.observed() == ingress.switches() == []


async def test_the_button_acknowledges_its_own_notification(ingress):
    response = await ingress.post(ingress.references.acknowledge_url("IT-1", NOTIFICATION, "de-AT"))
    assert response.status == 200
    assert "Vielen Dank" in response.page
    assert "<button" not in response.page
    [observed] = ingress.observed()
    assert (observed.address.handle, observed.observation) == (handle_of("IT-1"), Acknowledged(NOTIFICATION[:10]))
    assert ingress.counted() == {("", "acknowledged"): 1}


async def test_the_page_is_in_the_travellers_language_and_loads_and_leaks_nothing(ingress):
    for locale, language in {"es-MX": "es", "FR_ca": "fr", "de": "de", "ja": "en", "frr": "en", None: "en"}.items():
        response = await ingress.get(ingress.references.acknowledge_url("IT-1", NOTIFICATION, locale))
        assert f'<html lang="{language}">' in response.page
    assert not re.search("<script|src=|href=", response.page)
    style = re.search("<style>(.*)</style>", response.page, re.DOTALL)[1]
    assert b64encode(sha256(style.encode()).digest()).decode() in response.headers["Content-Security-Policy"]
    assert (response.headers["Cache-Control"], response.headers["Referrer-Policy"]) == ("no-store", "no-referrer")


def test_every_language_has_every_page():
    words = read_mapping(pages.TEMPLATES / "words.yaml")
    shapes = {language: {name: list(page) for name, page in book.items()} for language, book in words.items()}
    assert shapes == dict.fromkeys(["en", "es", "fr", "de"], shapes["en"])


@pytest.mark.parametrize("multipart", [True, False])
async def test_one_click_unsubscribes_in_either_encoding_with_no_redirect(ingress, multipart):
    form = aiohttp.FormData({"List-Unsubscribe": "One-Click"}, default_to_multipart=multipart)
    response = await ingress.post(ingress.references.unsubscribe_url("ana@example.com", "en"), data=form)
    assert response.status == 200
    [switch] = ingress.switches()
    subject = ingress.keyring.lookup("email", "ana@example.com")
    assert (switch.kind, switch.subject, switch.on) == (Kind.UNSUBSCRIBE, subject, True)


async def test_unsubscribing_again_and_again_leaves_compaction_one_record_to_keep(ingress):
    for _ in range(3):
        assert (await ingress.post(ingress.references.unsubscribe_url("ana@example.com", "en"))).status == 200
    assert len({switch.record(ingress.settings.topics).key for switch in ingress.switches()}) == 1


async def test_a_forged_or_mangled_link_gets_a_page_that_says_so_and_changes_nothing(ingress):
    chance = random.Random(4)
    real = {
        "a": ingress.references.acknowledge_url("IT-1", NOTIFICATION, "en").rpartition("/")[2],
        "u": ingress.references.unsubscribe_url("ana@example.com", "en").rpartition("/")[2],
    }
    paths = [f"/a/{real['u']}", f"/u/{real['a']}", f"/a/{ingress.reference}", "/a/", "/a/%ff%00", "/u/" + "A" * 4000]
    for _ in range(200):
        kind, at = chance.choice("au"), chance.randrange(30)
        junk = quote(chance.choice(["A", "é", "/", "<b>", "=", " ", "%"]), safe="")
        paths.append(f"/{kind}/{real[kind][:at]}{junk}{real[kind][at:]}")
    for path in paths:
        response = await ingress.post(path, headers={"Accept-Language": "fr-FR,fr;q=0.9"})
        assert response.status == 404
        assert "Ce lien ne fonctionne pas" in response.page
    assert ingress.observed() == ingress.switches() == []
