import json

from confluent_kafka.admin import AdminClient

from streams.evidence.keyring import Keyring, Purpose
from streams.evidence.settings import generate_keys
from streams.operations.doctor import examine
from streams.sandbox.kafka import create_topic
from streams.sandbox.ports import LOOPBACK, free_port
from tests.operations.tooling import attempt


async def advice(deployment, level):
    """What the doctor says at one level, by check."""
    said = {}
    for finding in await examine(deployment.settings, timeout=10):
        if finding.level == level:
            said[finding.check] = f"{said.get(finding.check, '')} {finding.detail} {finding.fix or ''}"
    return said


def test_a_sound_deployment_passes_and_no_message_is_sent(deployment, provider):
    deployment.prepare()
    result = attempt("gatecall", "doctor", "--config", deployment.config, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert {finding["check"]: finding["level"] for finding in json.loads(result.stdout)} == dict.fromkeys(
        ["kafka", "topics", "keys", "schemas", "providers.sms", "providers.email", "policy", "messages"], "ok"
    )
    assert provider.ledger() == []


def test_everything_down_is_reported_at_once_with_a_fix_for_each(deployment, registry, provider):
    deployment.configure(kafka={"bootstrap": f"{LOOPBACK}:{free_port()}"})
    registry.stop()
    provider.stop()
    result = attempt("gatecall", "doctor", "--config", deployment.config, "--timeout=1")
    assert (result.returncode, result.stderr) == (1, "")
    lines = result.stdout.splitlines()
    fixes = {line.split()[1]: lines[number + 1] for number, line in enumerate(lines) if line.startswith("fault")}
    assert fixes.keys() == {"kafka:", "schemas:", "providers.sms:", "providers.email:"}
    assert "kafka.bootstrap" in fixes["kafka:"]
    assert "skipped  topics: needs Kafka" in lines


async def test_before_setup_it_says_to_run_setup_and_makes_nothing_itself(deployment, registry):
    faults = await advice(deployment, "fault")
    assert faults.keys() == {"topics", "schemas"}
    assert all("gatecall setup" in said for said in faults.values())
    topics = AdminClient({"bootstrap.servers": deployment.bootstrap}).list_topics(timeout=30).topics
    assert [topic for topic in topics if topic.startswith(deployment.prefix)] == [deployment.upstream]
    assert not [request for request in registry.requests if request.endswith("/versions")]


async def test_a_topic_that_would_lose_evidence_and_a_misspelt_upstream_are_named(deployment):
    create_topic(deployment.bootstrap, deployment.settings.topics.audit, 2, {"cleanup.policy": "delete"})
    deployment.configure(upstream_topics=["itinerary.chnaged"])
    said = (await advice(deployment, "fault"))["topics"]
    assert "cleanup.policy=delete" in said
    assert said.count("itinerary.chnaged") == 1


async def test_a_replaced_root_key_is_a_fault_and_a_rotated_one_is_not(deployment):
    deployment.prepare()
    settings = deployment.settings
    deployment.produce(Keyring(settings.keys).seal(Purpose.INTAKE, b"{}"), topic=settings.topics.changes)
    old, new = deployment.values["keys"]["root"], generate_keys()["root"]
    deployment.configure(keys={"root": new})
    assert "keys.root" in (await advice(deployment, "fault"))["keys"]
    deployment.configure(keys={"root": f"{new},{old}"})
    assert "opens" in (await advice(deployment, "ok"))["keys"]


async def test_refused_credentials_and_unusable_canary_routes_are_faults(deployment, provider):
    deployment.prepare()
    provider.script(token="the-right-token")
    deployment.configure(
        providers={"sms": {"token": "a-wrong-token"}, "email": {"token": "the-right-token"}},
        canary={"routes": {"us": {"phone": "2025550142"}}},
    )
    faults = await advice(deployment, "fault")
    assert faults.keys() == {"providers.sms", "canary"}
    assert "a-wrong-token" not in faults["providers.sms"]
    assert "2025550142 " not in faults["canary"]


async def test_settings_that_run_but_defeat_the_purpose_are_warnings(deployment):
    deployment.prepare()
    deployment.configure(
        shadow=True,
        console=None,
        providers={"email": None, "sms": {"polling": False}},
        policy={"fallback_after": 120},
    )
    warnings = await advice(deployment, "warning")
    assert warnings.keys() == {"shadow", "console", "providers", "providers.sms", "policy"}
    assert "60 s objective" in warnings["policy"]
    assert "none sends email" in warnings["providers"]
