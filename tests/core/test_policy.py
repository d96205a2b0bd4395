from datetime import time
from pathlib import Path

import pytest
from pydantic import ValidationError

from streams.core.machines import ACCEPTANCE, ACKNOWLEDGEMENT, DELIVERY, diagram
from streams.core.policy import Policy, Rules
from streams.mistakes import explain

PAGE = Path(__file__).parents[2] / "docs" / "policy.md"


def test_the_version_changes_with_any_setting_and_not_with_its_spelling():
    assert Policy(fallback_after="45", quiet_until="8:00").version == Policy().version
    others = Policy(fallback_after=44), Policy(countries={"DE": {"jitter": 0}}), Policy(providers={"DE": {"jitter": 0}})
    assert len({each.version for each in (Policy(), *others)}) == 4
    assert Policy(name="winter").version.startswith("winter-")


def test_an_override_changes_only_what_it_states_even_after_being_saved():
    policy = Policy(fallback_after=30, countries={"no": {"quiet_from": "22:00"}}, providers={"p": {"poll_after": 9}})
    for each in policy, Policy.model_validate(policy.model_dump(mode="json")):
        rules = each.rules("NO", "p")
        assert (rules.fallback_after, rules.quiet_from, rules.poll_after) == (30, time(22), 9)
        assert each.rules("SE").quiet_from == time(21)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"fallback_afer": 3}, "policy.fallback_afer: Extra"),
        ({"fallback_after": "nan"}, "policy.fallback_after: "),
        ({"attempts": [0, 30, 30]}, "policy.attempts: each attempt must be later"),
        ({"quiet_from": "21:00Z"}, "policy.quiet_from: give the traveller's local time"),
        ({"quiet_from": "2100"}, "policy.quiet_from: "),
        ({"quiet_from": 1260}, "policy.quiet_from: "),
        ({"countries": {"UK": {}}}, "policy.countries: UK is not an ISO country code"),
        ({"countries": {"de": {}, "DE": {}}}, "policy.countries: DE is given twice"),
        ({"providers": {"p": {"poll_after": 0}}}, "policy.providers.p.poll_after: "),
    ],
)
def test_a_mistake_is_reported_with_its_key(settings, said):
    with pytest.raises(ValidationError) as caught:
        Policy(**settings)
    assert explain(caught.value, "policy").startswith(said)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"fallback_after": 58, "countries": {"DE": {"jitter": 0}}}, "policy: fallback_after of 58 s leaves"),
        ({"countries": {"DE": {"fallback_after": 90}}}, "policy.countries.DE: fallback_after of 90 s"),
        (
            {"countries": {"DE": {"fallback_after": 20}}, "providers": {"p": {"poll_after": 30}}},
            "policy.countries.DE with policy.providers.p: fallback_after of 20 s ends before",
        ),
        ({"attempts": [20, 30]}, "policy: fallback_after of 45 s, with a first attempt after 20 s,"),
        ({"send_window": 60}, "policy: the attempt at 120 s is never made"),
        ({"attention_texts": 1}, "policy: attention_texts of 1"),
    ],
)
def test_a_combination_that_defeats_the_objective_is_pointed_out_once(settings, said):
    [warning] = Policy(**settings).warnings()
    assert warning.startswith(said)


def test_the_defaults_need_no_warning():
    assert Policy().warnings() == []


@pytest.mark.parametrize("machine", [ACCEPTANCE, DELIVERY, ACKNOWLEDGEMENT], ids=["acceptance", "delivery", "ack"])
def test_the_docs_show_each_machine_as_it_is(machine):
    assert f"```mermaid\n{diagram(machine)}\n```" in PAGE.read_text(), f"docs/policy.md needs:\n{diagram(machine)}"


def test_the_docs_name_every_rule():
    assert [name for name in Rules.model_fields if f"`{name}`" not in PAGE.read_text()] == []
