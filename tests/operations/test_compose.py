import re
from pathlib import Path

import pytest

from tests.operations.tooling import CHART, ROOT, compose, run


@pytest.fixture(scope="module")
def stack():
    return compose()


def test_every_published_port_is_on_loopback_and_used_once(stack):
    ports = [port for service in stack["services"].values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)


def test_every_service_that_stays_up_has_a_health_check(stack):
    assert {name for name, service in stack["services"].items() if "healthcheck" not in service} == {
        "setup",
        "upstream",
    }


def test_every_mounted_file_exists(stack):
    volumes = [volume for service in stack["services"].values() for volume in service.get("volumes", [])]
    sources = {Path(volume["source"]) for volume in volumes if volume["type"] == "bind"}
    assert sources > {CHART / "files/alerts.yaml", CHART / "files/dashboard.json"}
    assert all(source.exists() for source in sources)


def test_prometheus_accepts_its_configuration_and_the_charts_rules(stack, tmp_path):
    (tmp_path / "prometheus.yml").write_text(stack["configs"]["prometheus"]["content"])
    (tmp_path / "alerts.yaml").symlink_to(CHART / "files/alerts.yaml")
    assert "rules found" in run("promtool", "check", "config", tmp_path / "prometheus.yml")


def test_the_image_copies_exactly_what_the_build_context_admits():
    copies = re.findall(r"^COPY ([^-].*) \S+$", (ROOT / "Dockerfile").read_text(), re.M)
    copied = {source for sources in copies for source in sources.split()}
    assert copied == set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / source).exists() for source in copied)
