import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import pytest

from benchmarks.history import Historian
from streams.cli import main
from streams.evidence.entries import decode_entry
from streams.evidence.history import History
from streams.evidence.records import decode_evidence
from tests.support.waiting import wait_for


class Result(NamedTuple):
    code: int
    out: str
    err: str


def gatecall_evidence(*arguments):
    """The real command, in this process."""
    out, err = StringIO(), StringIO()
    argv = ["gatecall", "evidence", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as end:
        main()
    return Result(end.value.code, out.getvalue(), err.getvalue())


def run(deployment, command, *arguments):
    return gatecall_evidence(command, "--config", deployment.config, *arguments)


def exported(deployment, *selection):
    out = deployment.directory / "bundle.jsonl"
    result = run(deployment, "export", "--force", "--out", out, *selection)
    assert result.code == 0, result.err
    assert run(deployment, "verify", out).code == 0
    return out.read_bytes()


def documents(bundle, kind):
    return [document for document in map(json.loads, bundle.splitlines()) if document["kind"] == kind]


def offline_historian(settings):
    topics = settings.topics
    return Historian(settings, {topics.audit: 1, topics.outcomes: 2, topics.keys: 3})


def values(records, topic):
    return [record.value for record in records if record.topic.endswith(f".{topic}")]


def histories(records):
    """What the topics would hold after these records."""
    entries = {record.key: record.value for record in records if record.topic.endswith(".keys")}
    keys = [decode_entry(value) for value in entries.values() if value]
    found = {}
    for value in values(records, "audit"):
        found.setdefault(decode_evidence(value).itinerary_id, []).append(value)
    return [History(name, own, [each.key for each in keys if each.itinerary_id == name]) for name, own in found.items()]


def cancellation(itinerary_id, *contacts):
    now = datetime.now(UTC)
    flight = {"carrier": "UA", "flight_number": "1018", "origin": "ORD", "destination": "DEN"}
    event = {
        "event_id": f"e-{itinerary_id}",
        "itinerary_id": itinerary_id,
        "itinerary_version": 1,
        "occurred_at": now.isoformat(),
        "booking_reference": "QX7P2L",
        "segments": [{"segment_id": "s1", "departure": (now + timedelta(hours=3)).isoformat(), **flight}],
        "changes": [{"kind": "cancelled", "segment_id": "s1"}],
        "contacts": contacts,
    }
    return json.dumps(event).encode()


def recorded(deployment, count, **fields):
    def enough():
        records = (decode_evidence(each.value()) for each in deployment.read(deployment.settings.topics.audit))
        found = [record for record in records if all(getattr(record, name) == fields[name] for name in fields)]
        return found if len(found) >= count else None

    return wait_for(enough)


def found_in(folders, needles):
    """The needles that are in any file. Files come and go meanwhile, so it looks again if one has."""
    while True:
        try:
            contents = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
        except FileNotFoundError:
            continue
        return {needle for needle in needles if any(needle in content for content in contents)}
