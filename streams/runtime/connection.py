"""How to reach Kafka, said once for both of its clients."""

import ssl
from typing import Any, Literal, Self

from confluent_kafka import KafkaError
from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

FORBIDDEN = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.MSG_SIZE_TOO_LARGE,
}
"""Errors that no amount of waiting mends."""


class KafkaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    bootstrap: str
    """Brokers as `host:port`, comma-separated."""
    replication_factor: int | None = Field(default=None, gt=0)
    """For topics that Gatecall creates. If unset, 3, or the number of brokers if that is lower."""
    session_timeout: float = Field(default=8, ge=1, le=60)
    """Seconds of silence after which a worker's partitions move to another."""
    skip_lost_input: bool = False
    """Go on from the oldest record left when Kafka has deleted input that was never read, instead of stopping."""
    tls: bool | None = None
    """If unset, TLS is on as soon as a certificate or a SASL mechanism is given."""
    ca_file: FilePath | None = None
    """The authority that signed the brokers' certificates. The system's are used if unset."""
    certificate_file: FilePath | None = None
    """A client certificate, in PEM."""
    key_file: FilePath | None = None
    """The client certificate's private key, in PEM."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """How to log in to the brokers."""
    username: str | None = None
    """For SASL."""
    password: SecretStr | None = None
    """For SASL."""

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if len({bool(self.sasl_mechanism), bool(self.username), bool(self.password)}) > 1:
            raise ValueError("sasl_mechanism, username and password go together")
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together")
        return self

    @property
    def encrypted(self) -> bool:
        return bool(self.ca_file or self.certificate_file or self.sasl_mechanism) if self.tls is None else self.tls

    @property
    def _protocol(self) -> str:
        return ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self.encrypted else "PLAINTEXT")

    def librdkafka(self) -> dict[str, Any]:
        """Settings that every confluent-kafka client starts from."""
        options = {
            "bootstrap.servers": self.bootstrap,
            "security.protocol": self._protocol,
            "ssl.ca.location": self.ca_file,
            "ssl.certificate.location": self.certificate_file,
            "ssl.key.location": self.key_file,
            "sasl.mechanism": self.sasl_mechanism,
            "sasl.username": self.username,
            "sasl.password": self.password and self.password.get_secret_value(),
            "socket.nagle.disable": "true",
        }
        return {name: str(value) for name, value in options.items() if value}

    def aiokafka(self) -> dict[str, Any]:
        """The same, for the consumer under Faust."""
        context = ssl.create_default_context(cafile=self.ca_file) if self.encrypted else None
        if context and self.certificate_file:
            context.load_cert_chain(self.certificate_file, self.key_file)
        return {
            "bootstrap_servers": [broker.strip() for broker in self.bootstrap.split(",")],
            "security_protocol": self._protocol,
            "ssl_context": context,
            "sasl_mechanism": self.sasl_mechanism or "PLAIN",
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password and self.password.get_secret_value(),
        }
