import hmac
import json
import random
from base64 import b64decode
from hashlib import sha256
from io import BytesIO

import fastavro
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec.structs import replace

from benchmarks.history import START, traveller
from connectors.vocabulary import Trace
from schemas import contracts
from schemas.evidence import StepType
from streams.core.effects import Decision, Step
from streams.evidence import bundle as bundles
from streams.evidence import encoding
from streams.evidence.bundle import Bundle, verify_bundle
from streams.evidence.custody import Clerk, note_export
from streams.evidence.records import decode_evidence
from streams.evidence.report import report
from streams.evidence.selection import Selection
from streams.evidence.settings import EvidenceSettings, KeySettings, generate_keys
from streams.evidence.signing import Fault, Signer, Subject, TrustedKeys, public_keys
from streams.evidence.transcript import transcript
from streams.observations import open_observation
from tests.evidence.support import documents, gatecall_evidence, histories, offline_historian

WORDS = "Vol annulé ✈ <script>alert(1)</script>\n\x1b[2Jsecond line"


@pytest.fixture(scope="module")
def source(settings):
    historian = offline_historian(settings)
    records = historian.notify(traveller(1), text=WORDS) + historian.notify(traveller(2), delivery="failed")
    binary = Step(type=StepType.DELIVERY_OBSERVED, contact_id="c1", trace=Trace(raw=b"\xff\x00"))
    return histories(records + historian.decide("trip-2", Decision([binary]), START + 9))


@pytest.fixture(scope="module")
def lines(settings, source):
    return list(Bundle(settings, {"flight": "UA1"}).lines(source))


@pytest.fixture(scope="module")
def verify(settings):
    trusted = TrustedKeys(public_keys(settings.keys))
    return lambda lines: verify_bundle(BytesIO(b"".join(lines)), trusted)


def dumped(document):
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def signed_again(settings, lines):
    """As a faulty exporter would: the manifest is right, and only the chains can tell."""
    digest, signer = sha256(b"".join(lines[:-1])).hexdigest(), Signer(settings.keys)
    signature = signer.sign(Subject.BUNDLE, digest)
    return [*lines[:-1], dumped(json.loads(lines[-1]) | {"sha256": digest, "signature": signature})]


def edits(value):
    """Every way to change, drop or add one value."""
    if not isinstance(value, dict):
        yield {str: f"0{value}", int: 99}.get(type(value), "edited")
        return
    yield value | {"added": "x"}
    for name, inner in value.items():
        yield {other: kept for other, kept in value.items() if other != name}
        yield from (value | {name: edited} for edited in edits(inner))


def test_a_bundle_is_whole_readable_and_the_same_each_time(settings, source, lines, verify):
    assert (verify(lines).chains, verify(lines).records, verify(lines).unsigned) == (2, 14, 0)
    request = documents(b"".join(lines), "record")[2]
    assert request["message"]["unsealed"]["text"] == WORDS
    assert request["requested_at"] == "2026-03-01T00:00:01.000Z"
    assert list(Bundle(settings, {"flight": "UA1"}).lines(source)) == lines


def test_an_edit_to_any_field_of_any_line_is_caught(lines, verify):
    for at, line in enumerate(lines):
        assert dumped(json.loads(line)) == line
        for edited in edits(json.loads(line)):
            with pytest.raises(Fault):
                verify([*lines[:at], dumped(edited), *lines[at + 1 :]])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("annulé", "retardé", "line 5: its unsealed message is not what was recorded"),
        ('"to":"+1202', '"to":"+1303', "line 5: its unsealed message"),
        ('\\"delivered', '\\"failed', "line 7: its unsealed answer"),
        ('"status":"delivered"', '"status":"failed"', "line 7: its field 'status' differs"),
    ],
)
def test_words_and_fields_are_held_to_the_chain_and_not_just_the_manifest(settings, lines, verify, old, new, cause):
    with pytest.raises(Fault, match=cause):
        verify(signed_again(settings, [line.replace(old.encode(), new.encode()) for line in lines]))


def test_any_removal_repeat_reordering_or_cut_is_caught(lines, verify):
    for at in range(len(lines)):
        damaged = [lines[:at], lines[:at] + lines[at + 1 :], lines[: at + 1] + lines[at:]]
        damaged += [[*lines[:to], lines[at], *lines[to:at], *lines[at + 1 :]] for to in range(at)]
        for each in damaged:
            with pytest.raises(Fault):
                verify(each)


def test_random_damage_to_the_file_is_always_a_fault(lines, verify):
    whole, chance = b"".join(lines), random.Random(6)
    for _ in range(600):
        at = chance.randrange(len(whole) - 1)
        damaged = whole[:at] + chance.randbytes(chance.randrange(3)) + whole[at + chance.randrange(3) :]
        if damaged.split() != whole.split():
            with pytest.raises(Fault):
                verify([damaged])


def test_random_damage_to_a_stored_record_is_exported_as_a_fault(settings, source, verify):
    chance = random.Random(7)
    for _ in range(400):
        values = list(source[0].values)
        which = chance.randrange(len(values))
        damaged = bytearray(values[which])
        damaged[chance.randrange(5, len(damaged))] ^= chance.randrange(1, 256)
        values[which] = bytes(damaged)
        bundle = Bundle(settings, {})
        lines = list(bundle.lines([replace(source[0], values=values)]))
        assert bundle.fault
        with pytest.raises(Fault):
            verify(lines)


def test_a_closed_chain_cannot_pass_for_one_under_way(settings, source, verify):
    *kept, last = source[0].values
    record = decode_evidence(last)
    body = last[5 : -len(encoding.trailer(record.hash, record.signature))]
    body = body.replace(encoding.optional_text(record.signed_by), encoding.NULL)
    unsigned = last[:5] + body + encoding.trailer(sha256(body).hexdigest(), None)
    with pytest.raises(Fault, match="record 6: it closes a notification, but the signature on it is missing"):
        verify(Bundle(settings, {}).lines([replace(source[0], values=[*kept, unsigned])]))


def test_a_chain_may_lack_its_start_only_under_an_audit_retention(settings, source, verify):
    shortened = [replace(source[0], values=source[0].values[2:])]
    with pytest.raises(Fault, match="record 1 is missing"):
        verify(Bundle(settings, {}).lines(shortened))
    expiring = settings.model_copy(update={"evidence": EvidenceSettings(audit_days=30)})
    assert verify(Bundle(expiring, {}).lines(shortened)).shortened == 1


def test_line_endings_and_a_byte_order_mark_are_not_edits(lines, verify):
    assert verify([b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n") for line in lines), b"\r\n"]).records == 14
    assert verify([*lines[:-1], lines[-1].rstrip()]).records == 14


def test_a_line_past_the_limit_is_refused(lines, verify, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_LINE_BYTES", 500)
    with pytest.raises(Fault, match="line 3: it is longer than"):
        verify(lines)


def test_evidence_verifies_across_a_signing_key_rotation(settings, source):
    [old] = public_keys(settings.keys)
    secrets = {name: getattr(settings.keys, name) for name in ("root", "lookup")}
    keys = KeySettings(**secrets, signing=generate_keys()["signing"], retired_public=old)
    bundle = b"".join(Bundle(settings.model_copy(update={"keys": keys}), {}).lines(source))
    assert verify_bundle(BytesIO(bundle), TrustedKeys(public_keys(keys))).records == 14
    with pytest.raises(Fault, match="signed by key"):
        verify_bundle(BytesIO(bundle), TrustedKeys(public_keys(keys)[:1]))


def test_the_command_needs_only_the_public_key_and_names_each_cause(settings, lines, tmp_path):
    [key], [stranger] = public_keys(settings.keys), public_keys(KeySettings(**generate_keys()))
    files = {
        "whole": b"".join(lines),
        "cut": b"".join(lines[:-1]),
        "empty": b"",
        "other": b'{"a":1}',
        "deep": b"[" * 10**5,
    }
    for name, content in (files | {"key": f"\ufeff{key}\r\n".encode()}).items():
        (tmp_path / name).write_bytes(content)
    for name, given, code, message in [
        ("whole", key, 0, "The evidence is whole"),
        ("whole", tmp_path / "key", 0, "Records: 14"),
        ("whole", stranger, 1, "but the public keys given are"),
        ("whole", "abc", 2, "not 44 characters of base64, nor a file"),
        ("whole", tmp_path / "cut", 2, "as `gatecall evidence public-key` prints it"),
        ("cut", key, 1, "cut short"),
        ("empty", key, 1, "it is empty"),
        ("other", key, 1, "line 1: it is not the header"),
        ("deep", key, 1, "line 1: it is not a JSON object"),
        ("absent", key, 2, "No such file"),
    ]:
        result = gatecall_evidence("verify", tmp_path / name, "--public-key", given)
        assert (result.code, message in result.out + result.err) == (code, True), result
    assert "cannot vouch for its own key" in gatecall_evidence("verify", tmp_path / "whole").err


def test_words_stay_text_on_the_page_and_in_a_terminal(lines):
    page, shown = "".join(report(lines)), list(transcript(map(json.loads, lines)))
    assert "Vol annulé ✈ &lt;script&gt;" in page
    assert "<script" not in page
    assert json.loads(lines[-1])["sha256"] in page
    assert "      | \\x1b[2Jsecond line" in shown


def test_a_transcript_says_which_itinerary_is_still_under_way(settings):
    historian = offline_historian(settings)
    records = historian.notify(traveller(1), delivery="pending") + historian.notify(traveller(2))
    shown = transcript(map(json.loads, Bundle(settings, {}).lines(histories(records))))
    assert [line for line in shown if line.startswith(("Itinerary", "  Notifications"))] == [
        "Itinerary trip-1 (times in UTC)",
        "  Notifications still under way: 1. More records will follow.",
        "Itinerary trip-2 (times in UTC)",
    ]


def test_the_documented_format_is_enough_to_verify(settings, lines):
    """Follows docs/evidence.md, with none of Gatecall's code."""
    raw_key = b64decode(*public_keys(settings.keys))
    key, key_id = Ed25519PublicKey.from_public_bytes(raw_key), sha256(raw_key).hexdigest()[:16]
    manifest = json.loads(lines[-1])
    assert (manifest["sha256"], manifest["signed_by"]) == (sha256(b"".join(lines[:-1])).hexdigest(), key_id)
    key.verify(bytes.fromhex(manifest["signature"]), b"gatecall bundle " + manifest["sha256"].encode())

    def pack(text):
        if text is None:
            return b"\xc0"
        data = text.encode()
        return (bytes([0xA0 + len(data)]) if len(data) < 32 else bytes([0xD9, len(data)])) + data

    heads, opened = {}, 0
    for line in documents(b"".join(lines), "record"):
        stored = b64decode(line["stored"])
        record = fastavro.schemaless_reader(BytesIO(stored), contracts.parsed("evidence"))
        assert sha256(stored[: -197 if record["signature"] else -67]).hexdigest() == record["hash"]
        assert record["previous_hash"] == heads.get((record["itinerary_id"], record["chain"]))
        heads[record["itinerary_id"], record["chain"]] = record["hash"]
        if record["signed_by"]:
            key.verify(bytes.fromhex(record["signature"]), b"gatecall record " + record["hash"].encode())
        for part in ("message", "answer"):
            if shown := line.get(part, {}).get("unsealed"):
                if part == "message":
                    plain = b"\x94" + b"".join(pack(shown[name]) for name in ("to", "subject", "text", "html"))
                else:
                    plain = shown["body"].encode() if "body" in shown else b64decode(shown["body_base64"])
                assert hmac.digest(bytes.fromhex(shown["hash_key"]), plain, "sha256").hex() == record[part]["hash"]
                opened += 1
    assert opened == 5


def test_the_record_of_a_large_export_lists_a_persons_itineraries_and_counts_a_flights(settings, source):
    ids = [f'trip,"{number}' for number in range(401)]
    bundle = Bundle(settings, {})
    lines = list(bundle.lines(replace(source[0], itinerary_id=each, values=[], keys=[]) for each in ids))

    def noted(**asked):
        clerk = Clerk(settings, "ada")
        notes = note_export(clerk, Selection(**asked), bundle, lines)
        return [open_observation(clerk.keyring, note.value).observation.details for note in notes]

    assert [json.loads(each["itineraries"]) for each in noted(email="a@example.com")] == [
        ids[:200],
        ids[200:400],
        ids[400:],
    ]
    assert noted(flight="UA1") == [{"count": "401", "sha256": bundle.digest}]
