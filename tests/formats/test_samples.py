"""Whatever a release stored opens with today's code, and nothing in it is dropped on the way."""

import json
from io import BytesIO
from typing import get_args

import fastavro
import msgspec
import pytest

from schemas import contracts
from streams.admission import open_change
from streams.agents.commands import read_delayed_poll, read_send_command
from streams.agents.owner import Owner
from streams.agents.rows import DUE, HEAD, ITINERARY, KEY_CHECK, Rows
from streams.core.inputs import Observation, Tick
from streams.dead_letters import open_original, read_dead_letter
from streams.evidence.bundle import verify_bundle
from streams.evidence.chains import Chains, Tally
from streams.evidence.entries import decode_entry
from streams.evidence.keyring import Keyring, Purpose
from streams.evidence.records import FRAME_BYTES, decode_evidence
from streams.evidence.sealing import unwrap
from streams.evidence.settings import KeySettings
from streams.evidence.signing import TrustedKeys, public_keys
from streams.observations import open_observation
from streams.runtime.health import Health
from streams.runtime.progress import PROGRESS_KEY, Progress
from streams.switches import Kind, Switch
from streams.topics import Topics, handle_of
from tests.agents.harness import MemoryPartition, make_tools
from tests.formats.sample import FOLDER, KEYS, PREFIX, Sample

TOPICS = Topics(PREFIX, 1)
KEYRING = Keyring(KeySettings(**KEYS))
TRUSTED = TrustedKeys(public_keys(KeySettings(**KEYS)))
VERSIONS = sorted(folder.name for folder in FOLDER.glob("[0-9]*"))
PHONES = {"emailed": "+12015550100", "pending": "+12015550101", "in-flight": "+12015550102"}
"""The fourth itinerary's traveller was erased."""


@pytest.fixture(params=VERSIONS)
def sample(request):
    return Sample(FOLDER / request.param)


@pytest.fixture
def partition(sample):
    rows = {each.key: each.value for each in sample.records() if each.topic == TOPICS.changelog and each.value}
    partition = MemoryPartition(rows)
    partition.progress = Progress.decode(rows[PROGRESS_KEY])
    return partition


def within(stored, opened):
    """Whether `opened` has all that `stored` has. It may have more fields, and a list may be longer at its end."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        return all(name in opened and within(value, opened[name]) for name, value in stored.items())
    if isinstance(stored, list) and isinstance(opened, list):
        return len(stored) <= len(opened) and all(map(within, stored, opened))
    return stored == opened


def assert_whole(codec, stored, opened):
    """msgspec passes over fields that it does not know, so decoding alone would not notice a renamed one."""
    assert within(codec.decode(stored), codec.decode(codec.encode(opened)))


def follow_chains(values):
    tally = Tally()
    chains = Chains(TRUSTED, tally, {}, may_start_late=False)
    for value in values:
        chains.add(decode_evidence(value), value)
    chains.end()
    return tally


def test_every_topic_and_every_kind_of_observation_is_in_some_sample():
    records = [record for version in VERSIONS for record in Sample(FOLDER / version).records()]
    observed = [open_observation(KEYRING, each.value) for each in records if each.topic == TOPICS.observations]

    assert {record.topic for record in records} >= {name for name in vars(TOPICS).values() if isinstance(name, str)}
    assert {type(each.observation) for each in observed} == set(get_args(Observation))


def test_every_row_opens_whole(partition):
    rows = Rows(KEYRING)
    opened = {KEY_CHECK: rows.is_mixed(partition.get(KEY_CHECK))}
    opened |= {key: rows.due(row) for key, row in partition.table.scan(DUE)}
    for name in (*PHONES, "erased"):
        handle = handle_of(name)
        dossier = rows.load(partition, handle)
        itinerary = dossier.itinerary
        opened |= {HEAD + handle: dossier.head, ITINERARY + handle: itinerary}
        for end, notification in zip(dossier.head.notifications, itinerary.notifications.values(), strict=True):
            opened[ITINERARY + handle + end] = notification
        assert {contact.phone for contact in itinerary.contacts.values()} | {None} == {PHONES.get(name), None}

    assert opened.keys() | {PROGRESS_KEY} == partition.rows.keys()
    for key, value in opened.items():
        assert_whole(msgspec.msgpack, rows.open(partition.get(key)), value)


def test_the_progress_row_says_how_far_the_partition_had_come(sample, partition):
    progress = partition.progress

    assert_whole(msgspec.json, partition.get(PROGRESS_KEY), progress)
    assert progress.positions[TOPICS.changes] == len(sample.values(TOPICS.changes))
    assert progress.counter == len(sample.values(TOPICS.audit))


async def test_a_new_owner_takes_up_the_open_work_and_continues_its_evidence(sample, partition):
    tools = make_tools(KEYS)
    owner = Owner(partition, tools, Health())
    assert owner.keeper.open.keys() == {handle_of("pending"), handle_of("in-flight")}

    decision = owner.apply(handle_of("in-flight"), Tick())

    added = [record.value for record in partition.records if record.topic == tools.topics.audit]
    first = decode_evidence(added[0])
    assert decision is not None
    assert (first.type, first.status, first.reason) == ("send_answered", "unknown", "owner_lost")
    assert follow_chains(sample.values(TOPICS.audit) + added).records == partition.progress.counter


def test_changes_open_whole(sample):
    changes = {value: open_change(KEYRING, value) for value in sample.values(TOPICS.changes)}

    assert {event.itinerary_id for event in changes.values()} == {*PHONES, "erased"}
    for value, event in changes.items():
        assert within(json.loads(KEYRING.open(Purpose.INTAKE, value)), event.model_dump(mode="json"))


def test_observations_open_whole(sample):
    for value in sample.values(TOPICS.observations):
        assert_whole(msgspec.msgpack, KEYRING.open(Purpose.INTAKE, value), open_observation(KEYRING, value))


@pytest.mark.parametrize(
    ("topic", "read"), [(TOPICS.send_commands, read_send_command), (TOPICS.delayed_polls, read_delayed_poll)]
)
def test_commands_open_whole(sample, topic, read):
    for value in sample.values(topic):
        assert_whole(msgspec.json, value, read(value))


def test_an_opt_out_still_names_the_same_phone(sample):
    switches = {value: msgspec.json.decode(value, type=Switch) for value in sample.values(TOPICS.shared)}

    assert {(switch.kind, switch.subject, switch.on) for switch in switches.values()} == {
        (Kind.OPT_OUT, KEYRING.lookup("phone", "+12015550109"), True),
        (Kind.UNSUBSCRIBE, KEYRING.lookup("email", "traveller9@example.com"), True),
        (Kind.PAUSE, "sms", False),
    }
    for value, switch in switches.items():
        assert_whole(msgspec.json, value, switch)


def test_a_dead_letter_gives_its_record_back(sample):
    (value,) = sample.values(TOPICS.dead_letters)
    letter = read_dead_letter(value)
    original = open_original(KEYRING, letter.sealed)

    assert_whole(msgspec.json, value, letter)
    assert (original.key, original.value) == (b"bad", b"not an event")


def test_the_audit_topic_verifies_and_the_keys_topic_unseals_it(sample):
    latest = {record.key: record.value for record in sample.records() if record.topic == TOPICS.keys}
    entries = [decode_entry(value) for value in latest.values() if value]
    keys = {entry.key.key_id: unwrap(KEYRING, entry.key) for entry in entries if entry.key}
    audit = sample.values(TOPICS.audit)
    texts = [each for each in map(decode_evidence, audit) if each.message and each.channel == "sms"]

    assert follow_chains(audit).records == len(audit)
    assert {
        each.itinerary_id: keys[each.message.key_id].words(each.message.sealed).to
        for each in texts
        if each.message.key_id in keys
    } == PHONES
    assert {
        entry.itinerary_id: keys[entry.key.key_id].particulars(entry.key.sealed).phone for entry in entries if entry.key
    } == PHONES
    assert [(entry.itinerary_id, entry.hold.case) for entry in entries if entry.hold] == [("emailed", "case-1")]


def test_outcomes_open_whole(sample):
    latest = {}
    for value in sample.values(TOPICS.outcomes):
        body = BytesIO(value[FRAME_BYTES:])
        outcome = fastavro.schemaless_reader(body, contracts.parsed("outcome"))
        latest[outcome["itinerary_id"]] = outcome["outcome"]
        assert not body.read()

    assert latest["emailed"] == latest["erased"] == "reached"


def test_the_bundle_verifies(sample):
    with sample.bundle.open("rb") as file:
        tally = verify_bundle(file, TRUSTED)

    assert tally.chains == len(PHONES) + 1
