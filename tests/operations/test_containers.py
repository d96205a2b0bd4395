"""Runs what the chart and Compose would run, as plain processes, so that they cannot drift from the program."""

import re
from contextlib import ExitStack

import pytest
import yaml
from aiosmtpd.controller import Controller
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient

from streams.operations.starter import CONSOLE_PASSWORD, write_starter
from streams.sandbox.child import Child
from streams.sandbox.ports import LOOPBACK, free_port
from streams.sandbox.provider import ProviderControl
from streams.settings import load_settings
from tests.operations.observing import QUICK_POLLS, cancellation, get, metric, status
from tests.operations.tooling import PRODUCTION, alerts, compose, environment, pods, render, run
from tests.support.waiting import wait_for


class Container:
    """One container's paths and ports, moved to a folder and to free loopback ports."""

    def __init__(self, root, ports, hosts=None):
        self.root = root
        self.ports = {port: free_port() for port in ports}
        self._hosts = hosts or {}

    def moved(self, text):
        swaps = self._hosts | {"0.0.0.0": LOOPBACK} | {str(port): str(free) for port, free in self.ports.items()}
        pattern = "|".join([r"(?<![\w/])/(?:etc/gatecall|data)\b", *(rf"\b{re.escape(old)}\b" for old in swaps)])
        return re.sub(pattern, lambda found: swaps.get(found[0], f"{self.root}{found[0]}"), text)

    def mount(self, path, files):
        """As the kubelet lays out a volume: a dated folder, a link to it, and a link to each file."""
        folder = self.root / path.lstrip("/")
        (folder / "..2027_01_01").mkdir(parents=True)
        (folder / "..data").symlink_to("..2027_01_01")
        for name, content in files.items():
            (folder / "..data" / name).write_text(content)
            (folder / name).symlink_to(f"..data/{name}")

    def start(self, stack, command, env):
        env = environment(**{name: self.moved(value) for name, value in env.items()})
        child = Child(self.root.name, [self.moved(word) for word in command], self.root / "output.log", env)
        stack.callback(lambda: print(child.output()[-3000:]))
        stack.callback(child.kill)
        return child

    def url(self, port, path=""):
        return f"http://{LOOPBACK}:{self.ports[port]}{path}"


@pytest.fixture
def stack():
    with ExitStack() as exits:
        yield exits


@pytest.fixture
def init_secrets(tmp_path):
    write_starter(tmp_path / "init")
    return {file.name: file.read_text() for file in (tmp_path / "init/secrets").iterdir()}


def lay_out(root, pod, objects, secrets):
    """The pod's container with its volumes in place, its spec and its environment."""
    [spec] = pod["spec"]["containers"]
    container = Container(root, [port["containerPort"] for port in spec.get("ports", [])])
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    for mount in spec["volumeMounts"]:
        match volumes.get(mount["name"]):
            case {"configMap": {"name": name}}:
                files = {file: container.moved(text) for file, text in objects["ConfigMap", name]["data"].items()}
            case {"projected": {"sources": sources}}:
                files = {key: value for each in sources for key, value in secrets[each["secret"]["name"]].items()}
            case {"secret": {"secretName": name}}:
                files = secrets[name]
            case _:
                files = {}
        container.mount(mount["mountPath"], files)
    return container, spec, {variable["name"]: variable["value"] for variable in spec["env"]}


def test_the_charts_containers_deliver_a_text_and_pass_their_probes(
    tmp_path, stack, init_secrets, deployment, provider
):
    config = {key: value for key, value in deployment.values.items() if key not in ("keys", "console")}
    objects = render(
        config=config | {"policy": QUICK_POLLS}, autoscaling={"enabled": True}, prometheusRule={"enabled": True}
    )
    secrets = {"gatecall": init_secrets}
    laid_out = {role: lay_out(tmp_path / role, pod, objects, secrets) for role, pod in pods(objects).items()}

    container, spec, env = laid_out.pop("setup")
    assert container.start(stack, spec["command"] + spec["args"], env).wait(120) == 0
    running = {role: box.start(stack, s["command"] + s["args"], env) for role, (box, s, env) in laid_out.items()}
    urls = {}
    for role, (container, spec, _) in laid_out.items():
        urls[role] = {port["name"]: container.url(port["containerPort"]) for port in spec["ports"]}
        for probe in "startupProbe", "readinessProbe", "livenessProbe":
            url = urls[role][spec[probe]["httpGet"]["port"]] + spec[probe]["httpGet"]["path"]
            running[role].wait_until(lambda url=url: status(url) == 200)

    deployment.produce(cancellation("from-the-chart"))
    wait_for(lambda: provider.taken("+12025550101"))
    assert metric(urls["worker"]["monitoring"], "gatecall_owned_partitions") == [config["partitions"]]
    measured = [
        each for role in ("intake", "worker") for each in metric(urls[role]["monitoring"], "gatecall_backlog_records")
    ]
    assert alerts(objects["PrometheusRule", "gatecall"]["spec"])["GatecallTopicUnread"]["expr"].endswith(
        f" < {len(measured)}"
    )
    assert status(urls["ingress"]["http"] + "/healthz") == 200
    page = urls["console"]["http"] + "/itineraries/from-the-chart"
    wait_for(lambda: get(page, auth=("admin", init_secrets[CONSOLE_PASSWORD])).status_code == 200)
    trigger = objects["ScaledObject", "gatecall-worker"]["spec"]["triggers"][0]["metadata"]
    wait_for(lambda: committed_offsets(deployment, trigger["consumerGroup"]).get(trigger["topic"]))
    assert {role: child.stop() for role, child in running.items()} == dict.fromkeys(running, 0)


def committed_offsets(deployment, group):
    admin = AdminClient({"bootstrap.servers": deployment.bootstrap})
    found = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group].result()
    return {partition.topic: partition.offset for partition in found.topic_partitions if partition.offset > 0}


def test_the_production_example_gives_valid_settings_with_the_secrets_it_names(tmp_path, init_secrets, monkeypatch):
    accounts = dict.fromkeys(re.findall(r"\b\w+__\w+", PRODUCTION.read_text()), "c2VjcmV0\n")
    secrets = {"gatecall": init_secrets, "gatecall-accounts": accounts, "kafka-ca": {"ca.crt": ""}}
    objects = render(PRODUCTION, config={"shadow": True})
    container, spec, env = lay_out(tmp_path / "worker", pods(objects)["worker"], objects, secrets)
    for name, value in env.items():
        monkeypatch.setenv(name, container.moved(value))
    settings = load_settings(container.root / spec["args"][2].lstrip("/"))
    assert settings.shadow, "the example must not undo a first start in shadow mode"
    assert settings.kafka.librdkafka()["security.protocol"] == "SASL_SSL"
    assert settings.kafka.password.get_secret_value() == "c2VjcmV0"
    assert settings.canary.routes["us-sms"].phone.get_secret_value() == "+12025550142"


class Mailbox:
    def __init__(self):
        self.recipients = []

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        return "250 OK"


def test_composes_containers_text_then_fall_back_to_email(tmp_path, stack, deployment, registry):
    project = compose()
    services = project["services"]

    def start(container, name, **env):
        service = services[name]
        child = container.start(stack, service["entrypoint"] + service["command"], service.get("environment", {}) | env)
        if check := service.get("healthcheck"):
            command = [container.moved(word) for word in check["test"][1:]]
            [url] = re.findall(r"http://[^']+", command[-1])
            child.wait_until(lambda: status(url) == 200)
            run(*command)
        return child

    providers = Container(tmp_path / "providers", [8025])
    start(providers, "providers")
    ProviderControl(providers.url(8025)).script(rates={}, destinations={"+12025550101": ["invalid"]})
    mail = Controller(Mailbox(), hostname=LOOPBACK, port=free_port())
    mail.start()
    stack.callback(mail.stop)
    hosts = {
        "kafka:19092": deployment.bootstrap,
        "http://registry:8081": registry.url,
        "http://providers:8025": providers.url(8025),
        "mailpit": LOOPBACK,
        "1025": str(mail.port),
    }
    gatecall = Container(tmp_path / "gatecall", [port["target"] for port in services["gatecall"]["ports"]], hosts)
    settings = yaml.safe_load(gatecall.moved(project["configs"]["gatecall"]["content"]))
    settings |= {key: deployment.values[key] for key in ("prefix", "partitions", "upstream_topics")}
    gatecall.mount("/etc/gatecall", {"gatecall.yaml": yaml.safe_dump(settings)})

    assert start(gatecall, "setup").wait(120) == 0
    root_key = (gatecall.root / "data/starter/secrets/keys__root").read_text()
    assert start(gatecall, "setup").wait(120) == 0
    assert (gatecall.root / "data/starter/secrets/keys__root").read_text() == root_key
    start(gatecall, "gatecall")
    deployment.produce(cancellation("from-compose"))
    wait_for(lambda: mail.handler.recipients == ["traveller@example.com"])
    wait_for(lambda: ProviderControl(providers.url(8025)).taken("+12025550142"), what="the canary")
