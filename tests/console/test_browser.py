"""The pages in real Chromium."""

import csv
import time

import pytest
from playwright.sync_api import expect

from streams.evidence.records import evidence_path
from tests.console.cast import ANN, BOOKING, LEAVER, LOST, ODD_ID
from tests.console.serving import PASSWORD, browsing, sign_in
from tests.console.stage import change, person

expect.set_options(timeout=30_000)
FAULTS = """() => {
  const faults = [], all = (selector) => [...document.querySelectorAll(selector)];
  if (all("h1").length !== 1) faults.push("not one h1");
  if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
  const ids = all("[id]").map((each) => each.id);
  if (new Set(ids).size < ids.length) faults.push("repeated id");
  for (const each of all("input:not([type=hidden]), button:not([hidden]), a, svg[role=img]"))
    if (!(each.ariaLabel || each.labels?.length || each.textContent.trim())) faults.push(each.outerHTML);
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    with browsing() as chromium:
        yield chromium


@pytest.fixture
def page(browser, served, request):
    """It fails the test on a script error, a broken asset, a dialog, or a request to anywhere else."""
    with browser.new_context(java_script_enabled=getattr(request, "param", True)) as context:
        page, complaints = context.new_page(), []
        page.urls = []
        page.on("request", lambda sent: page.urls.append(sent.url))
        page.on("console", lambda message: "403" in message.text or complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        yield page
    assert complaints == []
    assert [url for url in page.urls if not url.startswith(served.url)] == []


def search(page, term):
    page.get_by_role("searchbox").fill(term)
    page.get_by_role("searchbox").press("Enter")


def test_an_evidence_link_leads_through_signing_in_to_the_three_states_side_by_side(scene, served, page):
    page.goto(served.url + evidence_path("late", scene.stage.notification_of("late")))
    page.get_by_label("Name").fill("viewer")
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    card = page.get_by_role("article")
    expect(card.get_by_role("columnheader")).to_have_text(
        ["Channel", "Provider acceptance", "Delivery", "Acknowledgement"]
    )
    expect(card.get_by_role("row").nth(1).get_by_role("cell")).to_contain_text(
        ["Accepted", "Pending", "Not acknowledged"]
    )
    expect(card.get_by_role("row").nth(2).get_by_role("cell")).to_contain_text(["Accepted", "Delivered"])
    expect(card).to_contain_text("because the text was not delivered by the fallback deadline")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize("page", [False], ids=["without JavaScript"], indirect=True)
def test_an_operator_finds_a_traveller_and_reveals_them_with_nothing_personal_in_any_address(served, page):
    sign_in(page, served, "operator")
    search(page, ANN["phone"])
    page.get_by_role("link", name="family").click()
    expect(page.get_by_role("main")).to_contain_text("it repeats a change that was already received")
    expect(page.get_by_role("main")).not_to_contain_text(BOOKING)
    page.get_by_role("button", name="Reveal").first.click()
    expect(page.get_by_role("main")).to_contain_text(BOOKING)
    expect(page.get_by_role("figure")).to_contain_text([f"SMS to {ANN['phone']}"])
    page.get_by_role("link", name="Hide it").click()
    expect(page.get_by_role("main")).not_to_contain_text(BOOKING)
    assert [url for url in page.urls if ANN["phone"][2:] in url or BOOKING in url] == []


def test_an_operator_works_the_call_list_where_event_text_stays_text(served, page):
    sign_in(page, served, "operator", "/calls")
    page.get_by_role("button", name="Reveal c1").click()
    expect(page.get_by_role("link", name=LOST["phone"])).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["itinerary_id"] for row in csv.DictReader(file)] == ["lost", f"'{ODD_ID}"]
    page.get_by_role("link", name=ODD_ID).click()
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_text("Personal data is showing")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Itinerary {ODD_ID}")
    page.get_by_role("button", name="Mark as reached by phone").click()
    expect(page.get_by_role("status")).to_contain_text("as soon as a worker has carried it out")


def test_a_paused_channel_is_announced_until_it_is_resumed(served, page):
    sign_in(page, served, "operator", "/operations")
    page.get_by_role("button", name="Pause SMS").click()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("SMS is paused.")).to_be_visible()
    page.get_by_role("link", name="resumed").click()
    page.get_by_role("button", name="Resume SMS").click()
    expect(page.get_by_role("button", name="Pause SMS")).to_be_visible()
    expect(page.get_by_text("SMS is paused.")).to_have_count(0)


def test_an_auditor_exports_and_then_erases_after_seeing_who_fits(served, page):
    sign_in(page, served, "auditor", "/compliance")
    page.get_by_label("Email address").fill(LEAVER["email"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Printable report").click()
    assert LEAVER["phone"] in download.value.path().read_text(encoding="utf-8")
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_role("cell")).to_have_text(["leaver", "c1", "To be erased"])
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The person was erased")
    search(page, LEAVER["email"])
    expect(page.get_by_text("Nothing was found.")).to_be_visible()


def test_the_overview_plots_the_objectives_and_keeps_itself_up_to_date(scene, served, page):
    sign_in(page, served, "viewer")
    expect(page.get_by_role("img", name="Reached within 60 s over the last hour: 5 met, 2 missed")).to_be_visible()
    expect(page.locator(".plot .line")).to_have_count(3)
    scene.stage.announce(change("newcomer", time.time() - 5, person(40), flight="ZZ9"))
    scene.stage.run(time.time()).publish()
    expect(page.get_by_role("link", name="ZZ9")).to_be_visible()


def test_a_group_is_paged_with_nobody_left_out_and_a_search_or_a_reveal_stays_with_its_traveller(scene, served, page):
    choir = [person(100 + number, f"c&{number}") for number in range(23)]
    scene.stage.fates[choir[20]["phone"]] = scene.stage.fates[choir[20]["email"]] = "reject"
    scene.stage.announce(change("choir", time.time() - 60, *choir, flight="BA9"))
    scene.stage.run(time.time()).publish()
    served.catch_up()
    sign_in(page, served, "operator", "/itineraries/choir")
    contacts, records = [], set()
    for number, heading in enumerate(["1 to 10", "11 to 20", "21 to 23"]):
        if number:
            page.get_by_role("link", name="Next").click()
        expect(page.get_by_role("heading", name=f"Contacts {heading} of 23")).to_be_visible()
        own = [text.split()[0] for text in page.locator("#contacts h3").all_inner_texts()]
        assert page.locator("article.notification").count() == len(own)
        contacts += own
        records.update(page.locator("#events dt:text-is('hash') + dd").all_text_contents())
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    assert contacts == [who["contact_id"] for who in choir]
    assert records == {event["hash"] for event in served.get("itineraries/choir")["events"]}

    search(page, choir[14]["phone"])
    page.get_by_role("link", name="choir").click()
    expect(page.get_by_role("heading", name="Only c&14, of 23 contacts")).to_be_visible()
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator("#contacts")).to_contain_text(choir[14]["email"])
    page.get_by_role("link", name="See the 1 to call").click()
    expect(page.locator("#contacts h3")).to_have_text("c&20 Sealed")
    page.locator("article.notification h3 a").click()
    expect(page.get_by_text("One notification is shown")).to_be_visible()
    expect(page.locator("#contacts h3")).to_have_text("c&20 Sealed")
    page.goto(served.url + "/itineraries/choir?to_call&page=2")
    expect(page.get_by_text("Nobody on this page is left to call.")).to_be_visible()
    assert served.ask("viewer", "GET", "/itineraries/choir?page=4", headers={"Accept": "text/html"}).status_code == 404


def test_every_page_is_labelled_and_fits_a_phone(served, page):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, served, "auditor")
    for path in "/", "/calls", "/completeness", "/operations", "/compliance", "/flights/DL7", evidence_path(ODD_ID):
        page.goto(served.url + path)
        assert (path, page.evaluate(FAULTS)) == (path, [])
