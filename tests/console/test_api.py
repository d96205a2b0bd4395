"""The API, over real Kafka."""

import csv
import io
import json
import re

import httpx
import jsonschema
import pytest
from openapi_spec_validator import validate
from prometheus_client import REGISTRY

from benchmarks.history import START
from schemas.evidence import OPERATIONS
from streams.core.inputs import EmailOrdered, Noted, ReachedByPhone
from streams.evidence.bundle import verify_bundle
from streams.evidence.export import export
from streams.evidence.records import decode_evidence
from streams.evidence.selection import Selection
from streams.evidence.signing import TrustedKeys, public_keys
from streams.runtime.outbox import KafkaUnavailable
from streams.web.console import api, compliance, timeline_page
from streams.web.console.settings import Role
from tests.console.cast import ANN, BEN, BOOKING, LEAVER, LOST, ODD_ID, PERSONAL
from tests.console.serving import PASSWORD
from tests.console.stage import change, person

PAGES = ["/", "/?window=24h", "/calls", "/completeness", "/operations", "/flights/UA1018", "/itineraries/family"]
HTML = {"Accept": "text/html"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def examples(stage):
    lost = {"itinerary_id": "lost", "notification_id": stage.notification_of("lost")}
    return {
        "search": {"term": BOOKING},
        "itinerary": {"itinerary_id": "family"},
        "notification": lost,
        "overview": {"window": "15m"},
        "reveal": {"itinerary_id": "family"},
        "switch_channel": {"channel": "email", "paused": False},
        "email_now": lost,
        "mark_reached": lost,
        "dismiss_call": lost,
        "export": {"itinerary_id": "late"},
        "erase": {"phone": ANN["phone"]},
        "hold": {"itinerary_id": "late", "case": "example"},
        "release": {"case": "example"},
    }


def test_the_description_is_valid_openapi_and_true_of_every_route(scene, served):
    spec = served.get("/api/openapi.json")
    validate(spec)
    described = [(method.upper(), path, each) for path, item in spec["paths"].items() for method, each in item.items()]
    routed = {
        (route.method, route.resource.canonical) for route in served.app.router.routes() if route.method != "HEAD"
    }
    assert {(method, path) for method, path, _ in described} == {each for each in routed if "/api/v1/" in each[1]}

    def check(value, content):
        jsonschema.validate(value, content["schema"] | {"components": spec["components"]})

    for method, path, operation in described:
        example = examples(scene.stage).get(operation["operationId"], {})
        if "requestBody" in operation:
            check(example, operation["requestBody"]["content"]["application/json"])
        query = {p["name"]: example.get(p["name"], 1) for p in operation.get("parameters", []) if p["in"] == "query"}
        body = example if method == "POST" else None
        response = served.ask(operation["x-role"], method, path.format(**example), params=query, json=body)
        content = operation["responses"][str(response.status_code)]["content"]
        if shape := content[response.headers["Content-Type"].partition(";")[0]]:
            check(response.json(), shape)
        refused = served.http.request(method, path.format(**example))
        check(refused.json(), operation["responses"]["default"]["content"][refused.headers["Content-Type"]])


def test_nothing_but_the_sign_in_page_and_its_assets_is_served_without_a_password(served):
    open_to_all = set()
    for route in served.app.router.routes():
        path = re.sub(r"\{\w+\}", "x", route.resource.canonical).replace("/static", "/static/console.css")
        if served.http.request(route.method, path).status_code != 401:
            open_to_all.add(path)
    assert open_to_all == {"/sign-in", "/static/console.css"}
    assert served.http.get("/api/v1/status", auth=("viewer", "a wrong password")).status_code == 401
    assert served.http.get("/api/v1/status", headers={"Authorization": "Bearer x"}).status_code == 401


def test_a_weaker_role_is_refused_by_the_api_and_by_the_forms_and_nothing_is_written(scene, served, told):
    needs = {each.path.removeprefix("/api/v1/"): each for each in api.OPERATIONS if each.role is not Role.VIEWER}
    assert {name for name, each in needs.items() if each.role is Role.AUDITOR} == {"export", "erase", "hold", "release"}
    assert needs.keys() >= {"reveal", "calls.csv", "channel", "email-now", "reached", "dismiss"}
    for name, operation in needs.items():
        weaker = "viewer" if operation.role is Role.OPERATOR else "operator"
        example = examples(scene.stage).get(operation.run.__name__, {})
        assert served.post(weaker, name, **example).status_code == 403
        assert served.ask(weaker, "POST", f"/actions/{name}", data=example).status_code == 403
    assert told() == []


@pytest.mark.parametrize(
    "header", [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://example.com"}, {"Origin": "null"}]
)
def test_a_request_from_another_site_changes_nothing_even_with_the_password(served, header):
    response = served.ask("operator", "POST", "channel", json={"channel": "sms", "paused": True}, headers=header)
    assert (response.status_code, served.get("status")["paused"]) == (403, [])


def test_a_cookie_needs_its_forms_token_and_ends_with_signing_out(served):
    with httpx.Client(base_url=served.url, trust_env=False) as browser:
        cookie = browser.post("/sign-in", data={"name": "operator", "password": PASSWORD}).headers["Set-Cookie"]
        assert {"HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))
        order = {"channel": "sms", "paused": "true"}
        assert browser.post("/actions/channel", data=order | {"token": "stale"}).status_code == 403
        assert browser.post("/api/v1/channel", json=order).status_code == 403
        [token] = set(re.findall(r'name="token" value="(.+?)"', browser.get("/").text))
        assert browser.post("/sign-out", data={"token": token}).status_code == 303
        assert browser.get("/", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_every_evidence_uri_resolves_for_a_script_and_for_a_browser(scene, served):
    records = [decode_evidence(message.value()) for message in scene.deployment.read(scene.settings.topics.audit)]
    assert ODD_ID in {record.itinerary_id for record in records}
    for record in {record.evidence_uri: record for record in records}.values():
        assert record.hash in [event["hash"] for event in served.get(record.evidence_uri)["events"]]
        assert record.hash in served.ask("viewer", "GET", record.evidence_uri, headers=HTML).text


def test_an_evidence_uri_resolves_the_moment_that_kafka_has_its_record(scene, served):
    scene.stage.announce(change("fresh", START, person(20)))
    scene.stage.run(START + 1).publish()
    assert served.get("/itineraries/fresh")["itinerary_id"] == "fresh"


def test_a_viewer_sees_no_personal_data_anywhere(served):
    paths = [*PAGES, "/api/v1/itineraries/family", "/api/v1/calls", "/api/v1/calls.csv"]
    seen = "".join(served.ask("viewer", "GET", path, headers=HTML).raise_for_status().text for path in paths)
    seen += served.post("viewer", "search", term=ANN["phone"]).text
    assert "family" in seen
    assert [secret for secret in PERSONAL if secret in seen] == []


def test_a_reveal_shows_one_contacts_details_and_words_and_is_recorded(served, told):
    shown = served.post("operator", "reveal", itinerary_id="family", contact_id="c1")
    [who], [message], [answer] = (shown.json()[part] for part in ("people", "messages", "answers"))
    assert (who["phone"], who["email"], who["booking_reference"]) == (ANN["phone"], ANN["email"], BOOKING)
    assert (message["to"], json.loads(answer["body"])["status"]) == (ANN["phone"], "delivered")
    assert "UA1018" in message["text"]
    assert BEN["phone"] not in shown.text
    assert shown.headers["Cache-Control"] == "no-store"
    assert told() == [("family", Noted("operator_acted", "operator", "c1", None, "reveal", {"what": "messages"}))]


@pytest.mark.parametrize("name", ["reveal", "calls.csv", "export"])
def test_nothing_is_disclosed_unless_kafka_has_the_record_of_it(served, monkeypatch, name):
    async def unconfirmed(_):
        raise KafkaUnavailable("timed out")

    monkeypatch.setattr(served.console.outbox, "write", unconfirmed)
    response = served.post("auditor", name, itinerary_id="lost")
    assert response.status_code == 503
    assert LOST["phone"] not in response.text


def test_the_call_list_with_contact_details_is_a_reveal_of_everyone_on_it(served, told):
    sheet = served.post("operator", "calls.csv").content.decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(sheet))
    assert (first["itinerary_id"], first["phone"], first["booking_reference"]) == (
        "lost",
        f"'{LOST['phone']}",
        "LOST99",
    )
    assert (second["itinerary_id"], second["contact_id"]) == (f"'{ODD_ID}", "'=1+1")
    assert {(name, note.reason) for name, note in told()} == {("lost", "reveal"), (ODD_ID, "reveal")}


def test_each_action_is_written_with_who_did_it(scene, served, told):
    name = scene.stage.notification_of("lost")
    for action in "email-now", "reached", "dismiss":
        assert served.post("operator", action, itinerary_id="lost", notification_id=name).status_code == 202
    assert [observation for _, observation in told()] == [
        EmailOrdered(name, "operator"),
        ReachedByPhone(name, "operator"),
        Noted("operator_acted", "operator", "c1", name, "dismiss_call"),
    ]


def test_a_pause_and_a_resume_move_the_switch_and_are_recorded(served, told):
    for paused in True, False:
        served.post("operator", "channel", channel="sms", paused=paused).raise_for_status()
        assert served.get("status")["paused"] == ["sms"] * paused
    assert [(name, note.actor, note.reason, note.details) for name, note in told()] == [
        (OPERATIONS, "operator", action, {"channel": "sms"}) for action in ("pause", "resume")
    ]


def test_an_export_verifies_is_the_commands_own_and_is_recorded(scene, served, told, tmp_path):
    bundle = served.post("auditor", "export", itinerary_id="family").raise_for_status().content
    assert [(name, note.actor, note.reason) for name, note in told()] == [(OPERATIONS, "auditor", "export")]
    assert verify_bundle(io.BytesIO(bundle), TrustedKeys(public_keys(scene.settings.keys))).records > 10
    export(scene.settings, Selection(itinerary="family"), "ada", tmp_path / "bundle.jsonl")
    assert bundle == (tmp_path / "bundle.jsonl").read_bytes()


def test_a_long_timeline_does_not_refresh_itself(served, monkeypatch):
    def refreshes():
        page = served.ask("viewer", "GET", "/itineraries/family", headers={"Accept": "text/html"})
        return 'id="live"' in page.raise_for_status().text

    assert refreshes()
    monkeypatch.setattr(timeline_page, "MAX_LIVE_RECORDS", 3)
    assert not refreshes()


def test_an_export_past_the_limit_points_to_the_command(served, monkeypatch):
    monkeypatch.setattr(compliance, "MAX_EXPORT_BYTES", 1000)
    response = served.post("auditor", "export", itinerary_id="family")
    assert (response.status_code, "gatecall evidence export" in response.text) == (413, True)


def test_a_hold_stops_an_erasure_which_needs_confirming_and_spares_a_fellow_traveller(served):
    phone = LEAVER["phone"]
    served.post("auditor", "hold", itinerary_id="leaver", case="DOT-1").raise_for_status()
    assert [hold["case"] for hold in served.get("itineraries/leaver")["holds"]] == ["DOT-1"]
    assert "DOT-1" in served.post("auditor", "erase", phone=phone, confirmed=True).json()["detail"]
    served.post("auditor", "release", case="DOT-1").raise_for_status()
    assert not served.post("auditor", "erase", phone=phone).json()["done"]
    assert served.found(phone) == ["leaver"]

    assert served.post("auditor", "erase", phone=phone, confirmed=True).json()["done"]
    assert served.found(phone) == []
    shown = served.post("operator", "reveal", itinerary_id="leaver")
    assert [who["contact_id"] for who in shown.json()["people"]] == ["c2"]
    assert phone not in shown.text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "itineraries/nobody", None, 404, "no evidence for an itinerary"),
        ("GET", "itineraries/family/notifications/0", None, 404, "no notification"),
        ("GET", "calls?page=0", None, 400, "page"),
        ("GET", "overview?window=year", None, 400, "window"),
        ("POST", "search", b"{", 400, "not JSON"),
        ("POST", "search", b'{"term": "\xff"}', 400, "not JSON"),
        ("POST", "search", b'{"term": " "}', 400, "Type a booking reference"),
        ("POST", "search", b'{"term": "%s"}' % (b"x" * 321), 400, "at most 320"),
        ("POST", "search", b" " * 70_000, 413, "too large"),
        ("POST", "/search", b"term=\xff", 400, "UTF-8"),
        ("POST", "channel", b'{"channel": "fax", "paused": true}', 400, "channel"),
        ("POST", "reveal", b'{"itinerary_id": "family", "contact": "c1"}', 400, "unknown field"),
        ("POST", "reveal", b'{"itinerary_id": "family", "contact_id": "c9"}', 404, "unknown, or was erased"),
        ("POST", "dismiss", b'{"itinerary_id": "family"}', 409, "not on the call list"),
        ("POST", "export", b"{}", 400, "Name an itinerary"),
        ("POST", "erase", b'{"phone": "555"}', 400, "country code"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_its_cause(served, method, path, body, status, cause):
    response = served.ask("auditor", method, path, content=body, headers=FORM if path == "/search" else {})
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_the_gauges_show_the_call_list_and_both_objectives(served):
    served.wait(served.console.set_metrics())
    assert REGISTRY.get_sample_value("gatecall_call_list") == 2
    assert REGISTRY.get_sample_value("gatecall_objective_ratio", {"objective": "reach"}) == 5 / 7
    assert REGISTRY.get_sample_value("gatecall_objective_ratio", {"objective": "final_state"}) == 1
