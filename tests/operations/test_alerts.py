import json
import re
from pathlib import Path

import yaml

from streams.operations.reference import all_metrics
from tests.operations.tooling import CHART, ROOT, alerts, run

CASES = Path(__file__).with_name("alert_cases.yaml")
RULES = alerts(yaml.safe_load((CHART / "files/alerts.yaml").read_text()))
PANELS = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]]


def test_the_alerts_fire_and_stay_quiet_as_their_cases_say():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)


def test_every_alert_has_a_case_where_it_fires_and_one_where_it_does_not():
    checks = [check for test in yaml.safe_load(CASES.read_text())["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == RULES.keys()
    assert {check["alertname"] for check in checks if not check.get("exp_alerts")} == RULES.keys()


def test_every_alert_links_to_a_runbook_section_that_names_it():
    sections = re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", (ROOT / "docs/runbook.md").read_text(), re.M)
    bodies = {f"docs/runbook.md#{title.lower().replace(' ', '-')}": body for title, body in sections}
    for name, rule in RULES.items():
        assert f"`{name}`" in bodies[rule["annotations"]["runbook_url"]]


def test_every_expression_ends_in_the_threshold_that_the_chart_replaces():
    assert all(re.search(r" [<>] [0-9.]+$", rule["expr"]) for rule in RULES.values())


def test_rules_and_dashboard_use_only_metrics_and_labels_that_exist():
    labels_of = {"up": set()}
    for metric in all_metrics():
        [family] = metric.describe()
        suffix = {"gauge": "", "counter": "_total", "histogram": "_bucket"}[family.type]
        labels_of[family.name + suffix] = {*metric._labelnames, *["le"] * (suffix == "_bucket")}
    for query in [*QUERIES, *(rule["expr"] for rule in RULES.values())]:
        selectors = re.findall(r"(\w+)\{(.*?)\}", query)
        assert {name for name, _ in selectors} >= set(re.findall(r"gatecall_\w+", query)), f"no job in {query}"
        grouped = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
        for name, matchers in selectors:
            assert grouped | set(re.findall(r"(\w+)=", matchers)) <= labels_of[name] | {"job"}, query


def test_every_dashboard_query_parses(tmp_path):
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "queries.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(QUERIES)} rules found" in run("promtool", "check", "rules", tmp_path / "queries.yaml")
