"""A bundle's lines as text for a terminal."""

from collections.abc import Iterable, Iterator

from schemas.evidence import StepType
from streams.evidence.readable import Document


def printable(text: str) -> str:
    """Ids and messages come from outside, and must not be able to steer a terminal or forge a line."""
    return "".join(each if each.isprintable() or each in "\xa0\u202f" else ascii(each)[1:-1] for each in text)


def transcript(documents: Iterable[Document]) -> Iterator[str]:
    return map(printable, _lines(documents))


def _lines(documents: Iterable[Document]) -> Iterator[str]:
    chain = None
    under_way: set[str] = set()
    for document in documents:
        if document["kind"] != "record" and under_way:
            yield f"  Notifications still under way: {len(under_way)}. More records will follow."
            under_way.clear()
        if document["kind"] == "itinerary":
            chain = None
            yield f"Itinerary {document['itinerary_id']} (times in UTC)"
            for contact in document["contacts"]:
                known = filter(None, (contact["phone"], contact["email"], contact["booking_reference"]))
                yield f"  Contact {contact['contact_id']}: {', '.join(known)}"
        elif document["kind"] == "record":
            if chain not in (None, document["chain"]):
                yield "  A later chain starts here: the itinerary came up again after its state had expired."
            chain = document["chain"]
            moment, notification = document["recorded_at"][:-1].replace("T", " "), document.get("notification_id", "")
            yield f"{document['sequence']:4}  {moment}  {notification[:8]:8}  {document['summary']}"
            if document["type"] == StepType.NOTIFICATION_OPENED:
                under_way.add(notification)
            elif document["type"] == StepType.NOTIFICATION_CLOSED:
                under_way.discard(notification)
            if words := document.get("message", {}).get("unsealed"):
                quoted = [f"To {words['to']}", *filter(None, [words["subject"]]), *words["text"].splitlines()]
                yield from (f"{'':6}| {line}" for line in quoted)
