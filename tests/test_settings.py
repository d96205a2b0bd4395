import json

import pytest
import yaml

from streams.evidence.settings import generate_keys
from streams.mistakes import Mistake
from streams.settings import load_settings

KEYS = generate_keys()
CLEAN = f"""\
kafka:
  bootstrap: broker:9092
registry:
  url: http://registry:8081
keys: {json.dumps(KEYS)}
providers:
  texts: {{type: gateway, channel: sms, url: "http://gateway"}}
policy:
  quiet_from: 22:00
  countries:
    NO: {{email_first: yes}}
"""


def load(tmp_path, content, name="gatecall.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(tmp_path / name)


def test_yaml_does_not_turn_norway_into_false_or_a_time_into_minutes(tmp_path):
    policy = load(tmp_path, CLEAN).policy
    assert (policy.quiet_from.hour, policy.rules("NO").email_first) == (22, True)


@pytest.mark.parametrize(
    "content",
    [CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN + "  jitter:\nconsole:\n"],
    ids=["crlf", "bom", "utf-16", "empty keys"],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


def test_json_indented_with_tabs_means_the_same(tmp_path):
    document = yaml.load(CLEAN, yaml.BaseLoader)
    assert load(tmp_path, json.dumps(document, indent="\t"), "gatecall.json") == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN + "kafka: {}\n", "line 12: the key kafka is repeated"),
        (CLEAN + "prefx: other\n", "prefx: Extra inputs are not permitted"),
        (CLEAN.replace("kafka:", "kafka:\xa0"), "no-break spaces"),
        (CLEAN.encode() + "# é".encode("latin-1"), "not UTF-8"),
        ("- a list\n", "must hold keys and values"),
    ],
)
def test_a_faulty_file_is_refused_by_cause(tmp_path, content, said):
    with pytest.raises(Mistake, match=said):
        load(tmp_path, content)


def test_the_environment_outranks_secret_files_which_outrank_the_file(tmp_path, monkeypatch):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "kafka__bootstrap").write_text("from-file:9092\n")
    assert load(tmp_path, CLEAN).kafka.bootstrap == "from-file:9092"
    monkeypatch.setenv("GATECALL_KAFKA__BOOTSTRAP", "from-environment:9092")
    assert load(tmp_path, CLEAN).kafka.bootstrap == "from-environment:9092"
