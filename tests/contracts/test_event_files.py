import json

import pytest

from schemas.itinerary import ItineraryChanged
from streams import event_files
from streams.event_files import read_events
from streams.mistakes import Mistake
from tests.contracts.events import event

EVENTS = [event(change={"current": "Zürich\u2028"}), event(itinerary_version=2)]
LINES = [json.dumps(each, ensure_ascii=False) for each in EVENTS]


@pytest.fixture
def read(tmp_path):
    def read(text, ignored=None, encoding="utf-8"):
        (path := tmp_path / "events.json").write_bytes(text.encode(encoding))
        return list(read_events(path, set() if ignored is None else ignored))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n  ",
        "".join(f"\ufeff{line}\n" for line in LINES),
        json.dumps(EVENTS, indent="\t").replace("\n", "\r\n"),
        "".join(json.dumps(each, indent=2) for each in EVENTS),
    ],
    ids=["lines", "windows", "joined", "array", "jq"],
)
def test_every_usual_layout_gives_the_same_events(read, text):
    assert read(text) == [ItineraryChanged.model_validate(each) for each in EVENTS]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (" \n", " holds no events"),
        ("[]", " holds no events"),
        (f"{LINES[0]}\n\n{{'a': 1}}", ", line 3, column 2: not JSON"),
        (f"{LINES[0]}\r\n\r\n{json.dumps(event(occurred_at='2027-03-01 14:00'))}", ", line 3: occurred_at: has no UTC"),
        (f"[{LINES[0]}, 7]", ", event 2 of the array on line 1: an event must be a JSON object"),
        ('{"contacts": [], "contacts": []}', "the key 'contacts' is repeated"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps(event(contact={"timezone": "UTC"})), "'contacts.timezone'; did you mean 'time_zone'?"),
        (json.dumps(event(change={"contact_id": "a"})), "did you mean 'contact_ids'?"),
        (json.dumps(event(contacts=[{"Phone": "1"}])), "did you mean 'phone'?"),
    ],
    ids=range(10),
)
def test_a_fault_is_named_with_its_place(read, text, fault):
    with pytest.raises(Mistake, match=r"events\.json") as caught:
        read(text)
    assert fault in str(caught.value)


def test_fields_outside_the_contract_are_reported(read):
    read(json.dumps(event(comment="x", contact={"name": "Ana"})), ignored := set())
    assert ignored == {"comment", "contacts.name"}


def test_a_file_that_cannot_be_read_says_why(read, tmp_path, monkeypatch):
    with pytest.raises(Mistake, match="save it as UTF-8"):
        read(LINES[0], encoding="utf-16")
    with pytest.raises(Mistake, match="No such file"):
        list(read_events(tmp_path / "absent.json", set()))
    monkeypatch.setattr(event_files, "MAX_CHARACTERS", 100)
    with pytest.raises(Mistake, match="split it"):
        read(LINES[0])
