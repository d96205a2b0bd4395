import re
from pathlib import Path

import pytest
import yaml

from streams.simulator.result import result
from streams.simulator.scenario import read_scenario
from streams.simulator.timeline import timeline
from streams.simulator.trial import Trial
from tests.core.harness import RENDERER, Played

HERE = Path(__file__).parent
EXPECTED = yaml.safe_load((HERE / "expected.yaml").read_text())


@pytest.mark.parametrize("name", sorted({*EXPECTED, *(path.stem for path in HERE.glob("scenarios/*.yaml"))}))
def test_a_worked_case_sends_what_is_expected_and_nothing_else(name):
    expected = EXPECTED[name]
    simulation = Played(read_scenario(HERE / "scenarios" / f"{name}.yaml"), Trial(), RENDERER)
    simulation.run()
    found = result(simulation)

    sent = [(f"{request['to']} @{request['at']:g}", request["text"]) for request in found["requests"]]
    assert sorted(label for label, _ in sent) == sorted(expected["requests"])
    for label, patterns in expected.get("says", {}).items():
        assert [each for each in patterns if not re.search(each, dict(sent)[label], re.IGNORECASE)] == []
    assert {each["fallback_reason"] for each in found["notifications"]} - {None} == set(expected.get("fallback", []))
    outcomes = {f"{each['itinerary_version']}/{each['contact_id']}": each["outcome"] for each in found["notifications"]}
    assert expected.get("outcomes", {}).items() <= outcomes.items()
    if "sms_polls" in expected:
        assert [poll["at"] for poll in found["polls"] if poll["channel"] == "sms"] == expected["sms_polls"]
    if "keys" in expected:
        assert len({request["idempotency_key"] for request in found["requests"]}) == expected["keys"]
    assert "None" not in "\n".join(timeline(simulation))
