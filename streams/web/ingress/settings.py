"""Where the ingress listens, and how the world reaches it."""

from pydantic import BaseModel, ConfigDict, Field

from connectors.fields import BaseUrl


class IngressSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """The address to listen on. The ingress speaks plain HTTP, so put a TLS proxy in front."""
    port: int = Field(default=0, ge=0, le=65535)
    """0 takes a free port, which is logged."""
    public_url: BaseUrl | None = None
    """Where providers and travellers reach the ingress. If unset, messages carry no callback URL and no link to it."""
    max_body_bytes: int = Field(default=2**20, gt=0)
    """A larger request gets 413."""
    kafka_timeout: float = Field(default=3, ge=0.1, le=60)
    """Seconds that Kafka has to confirm a write, or the answer is 503. A request may first wait for one other write."""
