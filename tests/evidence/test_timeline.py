import re
from pathlib import Path

import pytest

from connectors.vocabulary import Channel, Trace
from schemas.evidence import StepType
from streams.core.effects import Decision, Step
from streams.evidence.completeness import unsettled
from streams.evidence.records import decode_evidence
from streams.evidence.timeline import describe, explain
from tests.evidence.support import values

POLICY = Path(__file__).parents[2] / "docs" / "policy.md"
TYPES = {
    "requested": StepType.SEND_REQUESTED,
    "answered": StepType.SEND_ANSWERED,
    "observed": StepType.DELIVERY_OBSERVED,
}


def recorded(historian, *steps):
    return list(map(decode_evidence, values(historian.decide("trip", Decision(list(steps)), 0), "audit")))


def test_a_fallback_is_told_with_its_reason(historian):
    records = recorded(
        historian,
        Step(type=StepType.SEND_ANSWERED, channel=Channel.SMS, provider="acme", status="accepted"),
        Step(
            type=TYPES["observed"],
            channel=Channel.SMS,
            provider="acme",
            status="failed",
            reason="callback",
            trace=Trace(error_code="30005"),
        ),
        Step(type=StepType.FALLBACK_STARTED, channel=Channel.EMAIL, reason="sms_rejected"),
    )
    assert list(map(describe, records)) == [
        "Provider acme accepted the text. That is not yet delivery.",
        "The text could not be delivered, reported provider acme. Error code 30005.",
        "Fell back to email: the text could not be delivered.",
    ]


def test_every_fallback_reason_in_the_manual_has_words():
    reasons = set(
        re.findall(r"`((?:sms|email)_[a-z_]+)`", POLICY.read_text().partition("## Fallback")[2].split("##")[0])
    )
    assert "sms_too_long" in reasons
    assert [reason for reason in reasons if explain(reason) == reason.replace("_", " ")] == []


def test_an_invalid_address_is_not_told_as_a_missing_one():
    assert explain("email_no_destination") == "there is no usable email address"


def test_every_type_has_a_sentence_even_with_codes_we_do_not_know(historian):
    odd = {"status": "{new}", "reason": "some_new_rule", "provider": "{0}", "details": {"flights": "{}"}}
    sentences = [
        describe(each) for each in recorded(historian, *(Step(type=type, **odd) for type in [*StepType, "to_come"]))
    ]
    assert len(set(sentences)) == len(StepType) + 1
    assert sentences[-1] == "To come ({new}): some new rule."
    assert explain(None) == "no reason was recorded"


@pytest.mark.parametrize(
    ("story", "state"),
    [
        ("requested", "unanswered"),
        ("requested answered:accepted", "pending"),
        ("requested answered:accepted observed:unknown", "gave_up"),
        ("requested answered:unknown requested answered:never_left", "outcome_unknown"),
        ("requested answered:throttled requested answered:accepted observed:pending", "pending"),
        ("requested answered:accepted observed:unmatched", "pending"),
        ("requested answered:refused", None),
        ("requested answered:withdrawn", None),
        ("requested answered:accepted observed:expired", None),
        ("requested observed:delivered answered:accepted observed:pending", None),
        ("requested answered:accepted observed:unknown observed:delivered", None),
    ],
)
def test_a_message_is_unsettled_while_it_may_have_left_and_has_no_final_state(historian, story, state):
    told = (word.partition(":") for word in story.split())
    steps = [
        Step(type=TYPES[type], status=status or None, notification_id="n", channel=Channel.SMS)
        for type, _, status in told
    ]
    assert [each.state for each in unsettled(recorded(historian, *steps))] == ([state] if state else [])
