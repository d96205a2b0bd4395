"""A delivered text proves both clients: aiokafka reads every input, and confluent-kafka writes every output."""

import pytest

from streams.operations.kafka_checks import check_kafka
from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.registry import RegistryStandIn
from tests.operations.certificates import Authority
from tests.operations.observing import QUICK_POLLS, cancellation, closing_statuses
from tests.operations.tooling import attempt
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

PASSWORD = "kafka-pass-7391"
REGISTRY_PASSWORD = "registry-pass-2207"
LOGIN = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls") / "trusted")


@pytest.fixture(scope="module")
def broker(tmp_path_factory, authority):
    certificate, key = authority.issue("broker")
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.certificate.chain": certificate.read_text(),
        "ssl.keystore.key": key.read_text(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(authority.file),
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": f'{LOGIN}.plain.PlainLoginModule required user_app="{PASSWORD}";',
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": f"{LOGIN}.scram.ScramLoginModule required;",
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": f"{LOGIN}.scram.ScramLoginModule required;",
    }
    with KafkaCluster(
        tmp_path_factory.mktemp("secured"),
        properties=properties,
        listeners={"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL"},
        format_options=[f"--add-scram=SCRAM-SHA-{bits}=[name=app,password={PASSWORD}]" for bits in (256, 512)],
    ) as cluster:
        yield cluster


@pytest.fixture
def secured(tmp_path, broker, authority, provider):
    """`secured(listener, **kafka)` is a deployment on that listener, with a registry that wants a password."""
    with (
        RegistryStandIn(credentials=("app", REGISTRY_PASSWORD)) as registry,
        Deployment(tmp_path, broker.bootstrap, registry.url, provider.url, policy=QUICK_POLLS) as deployment,
    ):

        def connect(listener, **kafka):
            deployment.configure(
                kafka={"bootstrap": broker.address(listener), "ca_file": str(authority.file), **kafka},
                registry={"username": "app", "password": REGISTRY_PASSWORD},
            )
            return deployment

        yield connect


def login(mechanism, password=PASSWORD):
    return {"sasl_mechanism": mechanism, "username": "app", "password": password}


def assert_delivers(deployment):
    deployment.produce(cancellation("secured"))
    service = deployment.run("intake", "worker")
    assert wait_for(lambda: closing_statuses(deployment, "secured")) == ["reached"]
    assert PASSWORD not in service.output()
    assert REGISTRY_PASSWORD not in service.output()


def test_a_text_goes_out_over_tls(secured):
    assert_delivers(secured("TLS"))


def test_a_text_goes_out_with_a_client_certificate(secured, authority):
    certificate, key = authority.issue("gatecall")
    assert_delivers(secured("MUTUAL", certificate_file=str(certificate), key_file=str(key)))


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_a_text_goes_out_over_sasl(secured, mechanism):
    assert_delivers(secured("SASL", **login(mechanism)))


def test_secrets_in_files_outrank_the_settings_file_and_the_environment_outranks_both(secured, tmp_path, monkeypatch):
    deployment = secured("SASL", **login("SCRAM-SHA-512", "outranked"))
    deployment.configure(registry={"password": "outranked"})
    (folder := tmp_path / "mounted").mkdir()
    (folder / "kafka__password").write_text(f"{PASSWORD}\n")
    (folder / "registry__password").write_text("outranked too")
    env = {"GATECALL_SECRETS_DIR": str(folder), "GATECALL_REGISTRY__PASSWORD": REGISTRY_PASSWORD}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    deployment.produce(cancellation("secured"))
    deployment.run("intake", "worker", env=env)
    assert wait_for(lambda: closing_statuses(deployment, "secured")) == ["reached"]


def connection_fault(deployment):
    finding = next(check_kafka(deployment.settings, timeout=2))
    assert (finding.check, finding.level) == ("kafka", "fault")
    return finding


def test_the_doctor_names_a_wrong_password_without_showing_it(secured):
    finding = connection_fault(secured("SASL", **login("SCRAM-SHA-512", "not-the-password")))
    assert "kafka.password" in finding.fix
    assert "not-the-password" not in finding.detail


def test_a_broker_from_another_authority_is_refused(secured, tmp_path):
    assert "kafka.ca_file" in connection_fault(secured("TLS", ca_file=str(Authority(tmp_path / "other").file))).fix


def test_the_doctor_names_a_missing_client_certificate(secured):
    assert "kafka.certificate_file" in connection_fault(secured("MUTUAL")).fix


def test_the_doctor_points_at_tls_when_the_listener_expects_it(secured):
    assert "kafka.tls" in connection_fault(secured("TLS", ca_file=None)).fix


def test_a_wrong_registry_password_stops_setup_with_one_line(secured):
    deployment = secured("TLS")
    deployment.configure(registry={"password": "not-the-password"})
    result = attempt("gatecall", "setup", "--config", deployment.config)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert "registry.password" in line
    assert "not-the-password" not in line
