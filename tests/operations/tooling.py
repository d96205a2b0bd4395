"""Runs helm, docker-compose, promtool and gatecall as a user would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"
MINIMAL = CHART / "ci/minimal-values.yaml"
PRODUCTION = CHART / "ci/production-values.yaml"


def environment(**extra):
    """With this interpreter's commands and the downloaded tools first on the path."""
    path = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"]])
    return os.environ | {"PATH": path} | extra


def attempt(program, *arguments, stdin=None, cwd=ROOT, **env):
    env = environment(**env)
    assert shutil.which(program, path=env["PATH"]), f"{program} is missing; `make test` installs it"
    return subprocess.run([program, *arguments], input=stdin, capture_output=True, text=True, cwd=cwd, env=env)


def run(program, *arguments, **options):
    result = attempt(program, *arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def template(values=MINIMAL, release="gatecall", **overrides):
    command = ["template", release, CHART, "--namespace=travel", f"--values={values}", "--values=-"]
    return attempt("helm", *command, stdin=json.dumps(overrides))


def render(values=MINIMAL, release="gatecall", **overrides):
    """The chart's objects, by kind and name."""
    result = template(values, release, **overrides)
    assert result.returncode == 0, result.stderr
    objects = [found for found in yaml.load_all(result.stdout, yaml.CSafeLoader) if found]
    named = {(found["kind"], found["metadata"]["name"]): found for found in objects}
    assert len(named) == len(objects)
    return named


def pods(objects):
    """Each workload's pod template, by role."""
    templates = [found["spec"]["template"] for found in objects.values() if "template" in found.get("spec", {})]
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in templates}


def alerts(rule_file):
    return {rule["alert"]: rule for group in rule_file["groups"] for rule in group["rules"]}


def compose():
    return json.loads(run("docker-compose", "config", "--format=json"))
