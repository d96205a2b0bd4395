"""Gives a running Gatecall something to do, and reads its metrics."""

import json
from datetime import UTC, datetime

import httpx
from prometheus_client.parser import text_string_to_metric_families

from streams.evidence.records import decode_evidence
from tests.operations.tooling import ROOT

QUICK_POLLS = {"poll_after": 0.1}


def cancellation(itinerary_id, phone="+12025550101"):
    event = json.loads((ROOT / "examples/cancellation.json").read_text())
    event |= {"event_id": itinerary_id, "itinerary_id": itinerary_id, "occurred_at": datetime.now(UTC).isoformat()}
    event["contacts"][0]["phone"] = phone
    return json.dumps(event).encode()


def get(url, **options):
    return httpx.get(url, trust_env=False, verify=False, timeout=30, **options)


def status(url):
    try:
        return get(url).status_code
    except httpx.ConnectError:
        return None


def metric(monitoring_url, name, **labels):
    """The values of the samples that have these labels."""
    return [
        sample.value
        for family in text_string_to_metric_families(get(f"{monitoring_url}/metrics").text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]


def evidence(deployment, itinerary_id):
    records = [decode_evidence(message.value()) for message in deployment.read(deployment.settings.topics.audit)]
    return [record for record in records if record.itinerary_id == itinerary_id]


def closing_statuses(deployment, itinerary_id):
    return [record.status for record in evidence(deployment, itinerary_id) if record.type == "notification_closed"]
