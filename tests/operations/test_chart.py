import json
import re

import pytest
import yaml
from kubernetes_validate import validate

from tests.operations.tooling import CHART, MINIMAL, PRODUCTION, ROOT, alerts, pods, render, run, template

CUSTOM_KINDS = {"ScaledObject", "ServiceMonitor", "PrometheusRule"}


@pytest.fixture(scope="module")
def minimal():
    return render(MINIMAL)


@pytest.fixture(scope="module")
def production():
    return render(PRODUCTION)


@pytest.mark.parametrize("values", sorted((CHART / "ci").iterdir()), ids=lambda path: path.stem)
def test_every_example_passes_strict_lint(values):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, f"--values={values}")


def test_every_object_follows_the_kubernetes_schema(minimal, production):
    assert {kind for kind, _ in production} > CUSTOM_KINDS
    for (kind, _), found in [*minimal.items(), *production.items()]:
        if kind not in CUSTOM_KINDS:
            validate(found, "1.32", strict=True)


def test_every_pod_meets_the_restricted_standard_as_the_images_user(production):
    [user] = re.findall(r"^USER (\d+):", (ROOT / "Dockerfile").read_text(), re.M)
    assert pods(production).keys() == {"worker", "intake", "ingress", "console", "setup"}
    for pod in pods(production).values():
        spec, [container] = pod["spec"], pod["spec"]["containers"]
        assert spec["securityContext"]["runAsUser"] == int(user) > 0
        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert spec["automountServiceAccountToken"] is False
        assert spec["enableServiceLinks"] is False


def test_each_service_and_budget_selects_only_its_own_role(production):
    def roles(selector):
        return {role for role, pod in pods(production).items() if selector.items() <= pod["metadata"]["labels"].items()}

    for role in "ingress", "console":
        assert roles(production["Service", f"gatecall-{role}"]["spec"]["selector"]) == {role}
    for role in "worker", "intake", "ingress":
        budget = production["PodDisruptionBudget", f"gatecall-{role}"]
        assert roles(budget["spec"]["selector"]["matchLabels"]) == {role}
    monitored = production["ServiceMonitor", "gatecall"]["spec"]["selector"]["matchLabels"]
    assert monitored.items() <= production["Service", "gatecall"]["metadata"]["labels"].items()


def test_the_console_is_closed_to_the_cluster_until_peers_are_named(minimal, production):
    def rules(objects):
        policy = objects["NetworkPolicy", "gatecall"]["spec"]
        return {rule["ports"][0]["port"]: rule.get("from", "anyone") for rule in policy["ingress"]}

    assert rules(minimal) == {8080: "anyone", 9464: [{"namespaceSelector": {}}]}
    assert rules(production)[8081] == yaml.safe_load(PRODUCTION.read_text())["networkPolicy"]["consoleFrom"]


def test_workers_never_outnumber_partitions():
    fixed = render(config={"partitions": 3}, worker={"replicas": 5})
    assert fixed["StatefulSet", "gatecall-worker"]["spec"]["replicas"] == 3
    scaled = render(config={"partitions": 3}, autoscaling={"enabled": True, "maxReplicas": 50})
    assert "replicas" not in scaled["StatefulSet", "gatecall-worker"]["spec"]
    limits = scaled["ScaledObject", "gatecall-worker"]["spec"]
    assert (limits["minReplicaCount"], limits["maxReplicaCount"]) == (2, 3)


def test_intake_can_be_held_at_zero_for_a_move_to_a_new_prefix():
    assert render(intake={"replicas": 0})["Deployment", "gatecall-intake"]["spec"]["replicas"] == 0


def test_a_changed_setting_restarts_the_pods(minimal):
    changed = pods(render(config={"shadow": True}))
    for role, pod in pods(minimal).items():
        assert pod["metadata"]["annotations"] != changed[role]["metadata"]["annotations"]


def test_the_longest_release_name_still_gives_valid_names():
    objects = render(PRODUCTION, release="a" * 53)
    assert max(len(name) for kind, name in objects if kind == "StatefulSet") <= 52
    assert max(len(name) for _, name in objects) <= 63


def test_the_rules_follow_the_release_and_its_settings(production, tmp_path):
    rule_file = production["PrometheusRule", "gatecall"]["spec"]
    (tmp_path / "rules.yaml").write_text(json.dumps(rule_file))
    run("promtool", "check", "rules", tmp_path / "rules.yaml")
    rules = alerts(rule_file)
    assert rules["GatecallPartitionsUnowned"]["expr"].endswith(" < 24")
    assert rules["GatecallCanarySilent"]["expr"].endswith(" > 1260")
    assert rules["GatecallUnknownOutcomes"]["expr"].endswith(" > 50")
    for rule in rules.values():
        assert rule["expr"].count("{") == rule["expr"].count('{job="gatecall", namespace="travel"') > 0
        assert rule["annotations"]["runbook_url"].startswith("https://docs.example.com/gatecall/runbook#")


def test_every_upstream_topic_must_have_a_reader():
    objects = render(config={"upstream_topics": ["a", "b", "c"]}, prometheusRule={"enabled": True})
    assert alerts(objects["PrometheusRule", "gatecall"]["spec"])["GatecallTopicUnread"]["expr"].endswith(" < 7")


def test_the_dashboard_reaches_its_config_map_unchanged(production):
    shipped = production["ConfigMap", "gatecall-dashboard"]["data"]["gatecall.json"]
    assert json.loads(shipped) == json.loads((CHART / "files/dashboard.json").read_text())


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ({"workers": {"replicas": 3}}, "workers"),
        ({"worker": {"replicas": 0}}, "replicas"),
        ({"console": {"replicas": 2}}, "replicas"),
        ({"config": {"keys": {"root": "in the clear"}}}, "keys"),
        ({"config": {"kafka": {"bootstrap": ""}}}, "config.kafka.bootstrap"),
        ({"config": {"kafka": {"tls": True}}, "autoscaling": {"enabled": True}}, "autoscaling.authentication"),
        ({"publicIngress": {"enabled": True}}, "config.ingress.public_url"),
        ({"prometheusRule": {"enabled": True, "thresholds": {"GatecallTypo": 1}}}, "GatecallTypo"),
    ],
)
def test_a_wrong_value_is_refused_by_name(overrides, named):
    result = template(**overrides)
    assert result.returncode != 0
    assert named in result.stderr
