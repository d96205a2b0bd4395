"""How many signed callbacks one ingress process takes a second, on real Kafka.

    python -m benchmarks.callbacks --callbacks 60000

Each is a Twilio status callback in a request of its own. The broker and the load share the machine with the ingress.
It exits 1 if a callback is refused or missing from Kafka, or if the rate is below the target.
"""

import argparse
import asyncio
import json
import sys
import time
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import aiohttp
import psutil
import uvloop
from twilio.request_validator import RequestValidator  # type: ignore[import-untyped]

from streams.evidence.keyring import Keyring
from streams.evidence.settings import generate_keys
from streams.references import References
from streams.runtime.reader import read_topic
from streams.sandbox.config import write_config
from streams.sandbox.kafka import local_kafka
from streams.sandbox.registry import RegistryStandIn
from streams.sandbox.service import Service
from streams.settings import Settings, load_settings

TARGET = 2000
WARM_UP = 2000
PUBLIC_URL = "https://notify.example.com"
TWILIO = {"type": "twilio", "account_sid": "AC" + "0" * 32, "auth_token": "0" * 32, "sender": "+12025550100"}

SignedCallback = tuple[str, dict[str, str], bytes]


def sign_callbacks(settings: Settings, count: int) -> list[SignedCallback]:
    references = References(settings, Keyring(settings.keys))
    signer = RequestValidator(TWILIO["auth_token"])
    callbacks = []
    for number in range(count):
        url = str(references.callback_url("twilio", references.reference(f"IT-{number}", f"{number:032x}")))
        form = {
            "AccountSid": TWILIO["account_sid"],
            "ApiVersion": "2010-04-01",
            "From": TWILIO["sender"],
            "MessageSid": f"SM{number:032x}",
            "MessageStatus": "delivered",
            "To": "+12025550101",
        }
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Twilio-Signature": signer.compute_signature(url, form),
        }
        callbacks.append((url.removeprefix(PUBLIC_URL), headers, urlencode(form).encode()))
    return callbacks


async def post_all(ingress: str, callbacks: list[SignedCallback], connections: int) -> list[float]:
    """The seconds that each answer took. A connection sends its next callback once the last is answered."""
    waiting, latencies = iter(callbacks), []

    async def post_in_turn(session: aiohttp.ClientSession) -> None:
        for path, headers, body in waiting:
            began = time.perf_counter()
            async with session.post(path, headers=headers, data=body, raise_for_status=True):
                latencies.append(time.perf_counter() - began)

    async with aiohttp.ClientSession(ingress, connector=aiohttp.TCPConnector(limit=connections)) as session:
        await asyncio.gather(*(post_in_turn(session) for _ in range(connections)))
    return latencies


def measure(settings: Settings, service: Service, count: int, connections: int) -> dict[str, float]:
    callbacks, url, process = sign_callbacks(settings, count), service.url("ingress"), psutil.Process(service.pid)
    warmed = len(uvloop.run(post_all(url, callbacks[:WARM_UP], connections)))
    cpu_before, began = sum(process.cpu_times()[:2]), time.perf_counter()
    latencies = uvloop.run(post_all(url, callbacks, connections))
    seconds, cpu = time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu_before
    percentiles = quantiles(latencies, n=100)
    return {
        "callbacks": count,
        "in_kafka": sum(1 for _ in read_topic(settings.kafka, settings.topics.observations)) - warmed,
        "connections": connections,
        "per_second": round(count / seconds),
        "p50_ms": round(percentiles[49] * 1000, 1),
        "p99_ms": round(percentiles[98] * 1000, 1),
        "ingress_cpu_us_each": round(cpu / count * 1e6),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--callbacks", type=int, default=60_000)
    parser.add_argument("--connections", type=int, default=200)
    options = parser.parse_args()
    with TemporaryDirectory() as name, local_kafka(Path(name, "kafka")) as kafka, RegistryStandIn() as registry:
        values = {
            "kafka": {"bootstrap": kafka.bootstrap},
            "registry": {"url": registry.url},
            "keys": generate_keys(),
            "providers": {"twilio": TWILIO},
            # A new broker's first write can take seconds. A slow answer later shows in the latencies, not as a 503.
            "ingress": {"public_url": PUBLIC_URL, "kafka_timeout": 60},
        }
        config = write_config(Path(name, "gatecall.yaml"), values)
        service = Service(config, Path(name, "data"), Path(name, "ingress.log"), ["ingress"])
        try:
            service.wait_ready()
            figures = measure(load_settings(config), service, options.callbacks, options.connections)
        finally:
            service.kill()
    print(json.dumps(figures))
    return int(figures["in_kafka"] != options.callbacks or figures["per_second"] < TARGET)


if __name__ == "__main__":
    sys.exit(main())
