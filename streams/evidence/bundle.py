"""Evidence that leaves the system: JSON Lines that end in a signed manifest, and verify with a public key alone."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import TYPE_CHECKING, BinaryIO

import msgspec
from msgspec.structs import asdict

from streams.evidence import readable
from streams.evidence.chains import Chains, Tally, label
from streams.evidence.history import History
from streams.evidence.keyring import Keyring, SealBroken
from streams.evidence.readable import Document
from streams.evidence.records import Unreadable, decode_evidence
from streams.evidence.sealing import DataKey, unwrap
from streams.evidence.signing import Fault, Signer, Subject, TrustedKeys, public_keys

if TYPE_CHECKING:
    from streams.settings import Settings

FORMAT = "gatecall-evidence/1"
MAX_LINE_BYTES = 64 * 2**20


def _line(document: Document) -> bytes:
    return msgspec.json.encode(document) + b"\n"


def _manifest(digest: str, signed_by: object, signature: object) -> bytes:
    return _line({"kind": "manifest", "sha256": digest, "signed_by": signed_by, "signature": signature})


class Bundle:
    """Writes one bundle. It holds no time or name of its own, so the same evidence gives the same bytes."""

    def __init__(self, settings: "Settings", about: dict[str, str]) -> None:
        """`about` says what was asked for. It is also recorded as evidence, so it must hold no personal data."""
        self.about = about
        self.itineraries = 0
        self.records = 0
        self.digest: str | None = None
        """Set once every line has been taken."""
        self.fault: str | None = None
        """The first fault in the source. Damaged evidence is still exported, and its bundle says so."""
        self._keyring = Keyring(settings.keys)
        self._signer = Signer(settings.keys)
        self._trusted = TrustedKeys(public_keys(settings.keys))
        self._may_start_late = settings.evidence.audit_days is not None

    def complain(self, fault: Fault) -> None:
        self.fault = self.fault or str(fault)

    def lines(self, histories: Iterable[History]) -> Iterator[bytes]:
        """Raises `UnknownKey` if a contact's key is under a root key that is not configured."""
        digest = sha256()
        for document in self._documents(histories):
            digest.update(line := _line(document))
            yield line
        self.digest = digest.hexdigest()
        yield _manifest(self.digest, self._signer.key_id, self._signer.sign(Subject.BUNDLE, self.digest))

    def _documents(self, histories: Iterable[History]) -> Iterator[Document]:
        yield {"kind": "header", "format": FORMAT, "about": self.about, "audit_retention": self._may_start_late}
        for history in histories:
            self.itineraries += 1
            keys, contacts = self._open_keys(history)
            yield {"kind": "itinerary", "itinerary_id": history.itinerary_id, "contacts": contacts}
            yield from self._records(history, keys)
        yield {"kind": "totals", "itineraries": self.itineraries, "records": self.records, "fault": self.fault}

    def _open_keys(self, history: History) -> tuple[dict[str, DataKey], list[Document]]:
        keys, contacts = {}, []
        for key in sorted(history.keys, key=lambda key: (key.contact_id, key.key_id)):
            try:
                keys[key.key_id] = opened = unwrap(self._keyring, key)
                contacts.append({"contact_id": key.contact_id, **asdict(opened.particulars(key.sealed))})
            except SealBroken:
                self.complain(Fault(f"itinerary {history.itinerary_id!r}: the key of {key.contact_id!r} is damaged"))
        return keys, contacts

    def _records(self, history: History, keys: dict[str, DataKey]) -> Iterator[Document]:
        chains = Chains(self._trusted, Tally(), {}, may_start_late=self._may_start_late)
        for value in history.values:
            try:
                record = decode_evidence(value)
            except Unreadable as error:
                self.complain(Fault(f"itinerary {history.itinerary_id!r}: a record cannot be read: {error}"))
                continue
            try:
                chains.add(record, value)
            except Fault as fault:
                self.complain(fault)
            try:
                document = readable.show(record, value, keys)
            except SealBroken:
                self.complain(Fault(f"{label(record)}: what it sealed is damaged"))
                document = readable.show(record, value, {})
            self.records += 1
            yield document
        try:
            chains.end()
        except Fault as fault:
            self.complain(fault)


def itineraries_in(lines: Iterable[bytes]) -> Iterator[str]:
    """`lines` are as `Bundle.lines` gives them."""
    return (msgspec.json.decode(line)["itinerary_id"] for line in lines if line.startswith(b'{"kind":"itinerary"'))


def verify_bundle(file: BinaryIO, trusted: TrustedKeys) -> Tally:
    """Raises `Fault` with the first thing that is wrong."""
    reading = _Reading(trusted)
    number = 0
    for number, line in _numbered_lines(file):
        try:
            reading.take(line)
        except Fault as fault:
            raise Fault(f"line {number}: {fault}") from None
    if not reading.signed:
        raise Fault(f"it ends at line {number} with no manifest, so it was cut short" if number else "it is empty")
    if reading.source_fault:
        raise Fault(f"the bundle is as it was exported, but its source was not whole: {reading.source_fault!r}")
    return reading.tally


def _numbered_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Mail and editors change line endings, and add blank lines or a byte order mark. None of that is an edit."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise Fault(f"line {number}: it is longer than {MAX_LINE_BYTES // 2**20} MiB")
        if content := (line.removeprefix(BOM_UTF8) if number == 1 else line).rstrip(b"\r\n"):
            yield number, content + b"\n"


class _Reading:
    def __init__(self, trusted: TrustedKeys) -> None:
        self.tally = Tally()
        self.signed = False
        self.source_fault: object = None
        self._trusted = trusted
        self._digest = sha256()
        self._chains: Chains | None = None

    def take(self, line: bytes) -> None:
        if self.signed:
            raise Fault("it comes after the manifest")
        try:
            document = msgspec.json.decode(line, type=Document)
        except (ValueError, RecursionError):
            raise Fault("it is not a JSON object in UTF-8") from None
        kind = document.get("kind")
        if self._chains is None:
            if kind != "header" or document.get("format") != FORMAT:
                raise Fault(f"it is not the header of a {FORMAT} bundle")
            may_start_late = document.get("audit_retention") is True
            self._chains = Chains(self._trusted, self.tally, {}, may_start_late=may_start_late)
        elif kind == "record":
            record, value = readable.stored(document)
            self._chains.add(record, value)
            readable.check(document, record)
        elif kind == "itinerary":
            self._chains.end()
        elif kind == "totals":
            self._chains.end()
            self.source_fault = document.get("fault")
            if document.get("records") != self.tally.records:
                raise Fault(f"it counts {document.get('records')!r} records, but {self.tally.records} come before it")
        elif kind == "manifest":
            self._check_manifest(document, line)
        else:
            raise Fault("its kind is none that a bundle has here")
        self._digest.update(line)

    def _check_manifest(self, document: Document, line: bytes) -> None:
        digest, signed_by, signature = (str(document.get(name)) for name in ("sha256", "signed_by", "signature"))
        self._trusted.check(Subject.BUNDLE, digest, signed_by, signature)
        if line != _manifest(self._digest.hexdigest(), signed_by, signature):
            raise Fault("the lines do not match the manifest: one was edited, reformatted, added, moved or removed")
        self.signed = True
