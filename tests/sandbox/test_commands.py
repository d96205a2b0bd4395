import json
import os
import re
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest

from streams.mistakes import Mistake
from streams.publishing import publish
from streams.sandbox.cases import CASES
from streams.sandbox.child import Child, PartFailed
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.config import write_config
from streams.sandbox.sandbox import Sandbox
from streams.sandbox.service import Service
from streams.sandbox.workspace import workspace
from streams.settings import load_settings
from tests.support.processes import is_gone
from tests.support.waiting import wait_for

GATECALL = [sys.executable, "-m", "streams"]


@contextmanager
def sandbox_command(tmp_path, *options, env=None):
    """Yield the running command and its JSON line. Once it has ended, so must all that it started."""
    command = Child("sandbox", [*GATECALL, "sandbox", "--json", *options], tmp_path / "out", os.environ | (env or {}))
    try:
        command.wait_until(lambda: command.output().endswith("}\n"))
        parts = [part.pid for part in psutil.Process(command.pid).children(recursive=True)]
        yield command, json.loads(command.output().splitlines()[-1])
    finally:
        command.stop()
    wait_for(lambda: all(map(is_gone, parts)))


def test_the_demo_shows_each_case_with_the_messages_that_left():
    demo = subprocess.run([*GATECALL, "demo"], capture_output=True, text=True, env=os.environ | {"COLUMNS": "400"})
    assert demo.returncode == 0, demo.stderr
    introduction, delivered, rejected, silent, repeated, late = re.split(r"\n\d\. ", demo.stdout)
    assert "shortens the deadlines" in introduction
    assert "The text was delivered" in delivered
    assert "Fell back to email: the text could not be delivered" in rejected
    assert "To traveller1@example.com" in rejected
    assert "Fell back to email: the text was not delivered by the fallback deadline" in silent
    assert "repeats a change" in repeated
    assert "newer news had already arrived" in late
    assert re.search(r"To \+1\d+: .*C90", late)
    for case in delivered, rejected, silent, repeated, late:
        assert case.count("To +1") == 1
        assert "the traveller was reached" in case


def test_a_sandbox_has_a_console_ignores_a_production_shell_and_clears_up_after_ctrl_c(tmp_path):
    with sandbox_command(tmp_path, env={"GATECALL_PREFIX": "not a valid prefix"}) as (command, ready):
        assert list(ready) == ["bootstrap", "registry", "config"]
        assert stat.S_IMODE(Path(ready["config"]).stat().st_mode) == 0o600
        console, user, password = re.search(r"Console +(\S+)\n.*user (\w+), password (\S+)", command.output()).groups()
        assert httpx.get(f"{console}/api/openapi.json", auth=(user, password)).status_code == 200
        assert "gatecall.audit-value" in httpx.get(f"{ready['registry']}/subjects").json()
        command.signal(signal.SIGINT)
        assert command.wait(60) == 0
    assert not Path(ready["config"]).parent.exists()


def test_ctrl_c_while_kafka_is_being_formatted_leaves_no_process_to_write_afterwards(tmp_path, monkeypatch):
    tools, wait = [], Child.wait

    def interrupted(tool, timeout=None):
        if not tools:
            tools.append(tool)
            raise KeyboardInterrupt
        return wait(tool, timeout)

    monkeypatch.setattr(Child, "wait", interrupted)
    with pytest.raises(KeyboardInterrupt), KafkaCluster(tmp_path):
        pass
    assert tools[0].exit_code == -signal.SIGKILL


def test_several_workers_share_the_config_and_poll_a_gateway_of_ones_own(tmp_path, provider):
    write_config(tmp_path / "sandbox.yaml", {"policy": {"poll_after": 0.1}})
    options = "--no-run", "--partitions=2", f"--dir={tmp_path}", f"--gateway={provider.url}"
    with sandbox_command(tmp_path, *options) as (command, ready):
        config = Path(ready["config"])
        services = [Service(config, tmp_path / name, tmp_path / f"{name}.log", ["intake", "worker"]) for name in "ab"]
        try:
            for service in services:
                service.wait_ready()
            publish(load_settings(config), CASES[0].events(datetime.now(UTC)))
            wait_for(lambda: provider.counts().polls)
        finally:
            for service in services:
                service.kill()
        assert [entry.message.to for entry in provider.taken()] == [CASES[0].contact["phone"]]
        command.kill()
    kept = load_settings(config)
    assert (kept.partitions, kept.policy.poll_after) == (2, 0.1)


def test_a_gateway_that_is_no_url_is_refused_in_one_line():
    refused = subprocess.run([*GATECALL, "sandbox", "--gateway=localhost:8080"], capture_output=True, text=True)
    assert refused.returncode == 2
    assert refused.stderr == "gatecall: --gateway: must be a URL that starts with https:// or http://\n"


def test_a_used_folder_keeps_its_partition_count(tmp_path):
    write_config(tmp_path / "sandbox.yaml", {"partitions": 2})
    with pytest.raises(Mistake, match="has 2 partitions"):
        Sandbox(tmp_path, partitions=3)


def test_two_sandboxes_cannot_share_a_folder(tmp_path):
    with workspace(tmp_path), pytest.raises(Mistake, match="another sandbox"), workspace(tmp_path):
        pass


def test_a_temporary_folder_is_kept_when_its_logs_explain_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(PartFailed, match=r"status 3\. It last said: no luck"), workspace(None) as folder:
        Child("part", ["sh", "-c", "echo no luck; exit 3"], folder / "part.log").wait_until(lambda: False)
    assert (folder / "part.log").exists()
