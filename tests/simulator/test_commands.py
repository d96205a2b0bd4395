import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from streams.cli import preview, simulate
from streams.mistakes import Mistake
from tests.core.harness import BEN, CANCELLED, DAYTIME, HOUR, NIGHT, PHONE, SILENT, event, instant, reply, seat

SCENARIO = {
    "start": DAYTIME.isoformat(),
    "jitter": False,
    "inputs": [event(0, 1, CANCELLED)],
    "sms": {"requests": [SILENT]},
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return str(tmp_path / name)

    return write


def run(module, *arguments):
    app = typer.Typer()
    app.command()(module.command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def times(outcome):
    return [request["at"] for request in json.loads(outcome.stdout)["requests"]]


def test_simulate_needs_no_kafka_library(write):
    arguments = [sys.executable, "-X", "importtime", "-m", "streams", "simulate", write("silent.json", SCENARIO)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "0:45  Fell back to email" in done.stdout
    assert f"Text to {PHONE}" in done.stdout
    assert "IT-1 v1, ana: reached at 0:48" in done.stdout
    assert not any(heavy in done.stderr for heavy in ("faust", "kafka", "aiohttp"))


@pytest.mark.parametrize(
    "config",
    [
        "fallback_after: 20",
        "policy: {fallback_after: 20}\nmessages:",
        "kafka: {}\nproviders: {a: {type: gateway}}\npolicy: {providers: {sms-gateway: {fallback_after: 20}}}",
        "prefix: mine\nproviders: {a: {type: gateway}}\ningress: {port: 1}\npolicy: {fallback_after: 20}",
    ],
)
def test_config_takes_whole_settings_some_of_them_or_a_bare_policy(write, config):
    assert times(run(simulate, write("s.json", SCENARIO), "--json", "--config", write("c.yaml", config))) == [0, 20]


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ("fallback_afer: 2", "fallback_afer"),
        ("policy: {jitter: 9}", "policy.jitter"),
        ("messages: {}\njitter: 0", "jitter"),
    ],
)
def test_a_mistake_in_the_config_names_its_key(write, config, key):
    with pytest.raises(Mistake, match=f"c.yaml: {key}: "):
        run(simulate, write("s.json", SCENARIO), "--config", write("c.yaml", config))


def test_a_policy_that_misses_the_objective_is_tried_with_a_warning(write):
    outcome = run(simulate, write("s.json", SCENARIO), "--json", "--config", write("c.yaml", "fallback_after: 90"))
    assert (times(outcome), "60 s objective" in outcome.stderr) == ([0, 90], True)


def test_overrides_for_a_provider_that_was_not_simulated_are_pointed_out(write):
    config = write("c.yaml", "providers: {texts: {fallback_after: 20}}")
    unnamed = run(simulate, write("s.json", SCENARIO), "--json", "--config", config)
    assert (times(unnamed), "policy.providers.texts was not tried" in unnamed.stderr) == ([0, 45], True)
    named = SCENARIO | {"sms": {"name": "texts", "requests": [SILENT]}}
    outcome = run(simulate, write("s.json", named), "--json", "--config", config)
    assert (times(outcome), outcome.stderr) == ([0, 20], "")
    previewed = run(preview, write("e.json", event(0, 1, CANCELLED)["event"]), "--config", config)
    assert "policy.providers.texts was not tried" in previewed.stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("inputs: [", "line"),
        ("inputs: []", "start: Field required"),
        (SCENARIO | {"start": "2027-03-01T19:00:00"}, "start: has no UTC offset"),
        (SCENARIO | {"sms": {"requests": [{"answer": "timout"}]}}, "sms.requests.0.answer: must be an HTTP status"),
        (SCENARIO | {"inputs": [{"at": 0}]}, "inputs.0: needs exactly one of"),
        (SCENARIO | {"inputs": [reply(-1, "STOP")]}, "inputs.0.at: "),
    ],
)
def test_a_bad_file_is_named_and_the_others_still_run(write, content, said):
    outcome = run(simulate, write("bad.yaml", content), write("good.json", SCENARIO), "--json")
    assert (outcome.exit_code, json.loads(outcome.stdout)["title"]) == (2, "good")
    assert "bad.yaml" in outcome.stderr
    assert said in outcome.stderr


def test_an_invalid_event_is_a_dead_letter_and_the_next_is_processed(write):
    inputs = [event(5, 1, CANCELLED), event(0, 0, CANCELLED)]
    outcome = run(simulate, write("s.json", SCENARIO | {"inputs": inputs}), "--json")
    assert times(outcome) == [5, 50]
    assert json.loads(outcome.stdout)["dead_letters"][0]["reason"].startswith("itinerary_version: ")


def test_a_title_cannot_steer_the_terminal(write):
    assert "\x07" not in run(simulate, write("s.json", SCENARIO | {"title": "bell\x07"})).stdout


def test_preview_shows_each_contacts_messages_and_why(write):
    contacts = [{}, BEN | {"phone": PHONE}, {"contact_id": "cy", "phone": "12", "email": None}]
    shown = run(preview, write("e.json", event(0, 1, CANCELLED, seat(), contacts=contacts)["event"])).stdout
    _, ana, ben, cy = shown.replace("\n\nana\n", "\0").replace("\n\nben\n", "\0").replace("\n\ncy\n", "\0").split("\0")
    assert "Urgent news: cancelled (major)" in ana
    assert f"At once: Text to {PHONE} (en, 2 segments)" in ana
    assert "After 0:45: Email to ana@example.com" in ana
    assert "Not sent (seat)" in ana
    assert "shares the one text" in ben
    assert "No text: the phone number is not valid" in cy
    assert "call list" in cy


def test_preview_points_out_a_change_to_a_segment_that_is_not_described(write):
    plain = event(0, 1, CANCELLED)["event"]
    mistyped = plain | {"changes": [plain["changes"][0] | {"segment_id": "oops"}]}
    assert "No segment has the id 'oops'" in run(preview, write("e.json", mistyped)).stdout
    assert "No segment" not in run(preview, write("e.json", plain)).stdout


def test_preview_can_be_asked_about_another_hour(write):
    path = write("e.json", event(0, 1, CANCELLED, departs=200 * HOUR)["event"])
    assert "After 6:00:00: Text" in run(preview, path, "--at", instant(NIGHT)).stdout
    with pytest.raises(Mistake, match="--at must be a time"):
        run(preview, path, "--at", "tonight")
