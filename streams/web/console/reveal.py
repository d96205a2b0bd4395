"""Unseals personal data for an operator. Nothing is returned until Kafka has the record of who looked."""

import asyncio
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from schemas.evidence import StepType
from streams.core.inputs import Noted
from streams.evidence.custody import Clerk
from streams.evidence.entries import decode_entry
from streams.evidence.records import decode_evidence
from streams.evidence.sealing import DataKey, unwrap
from streams.web.console.access import User
from streams.web.console.console import PATIENCE, Console
from streams.web.console.fetching import fetch
from streams.web.console.problems import Problem
from streams.web.console.standing import Call


class RevealOrder(Struct, forbid_unknown_fields=True):
    """Every contact of the itinerary, unless one is named."""

    itinerary_id: str
    contact_id: str | None = None
    messages: bool = True


class Person(Struct):
    itinerary_id: str
    contact_id: str
    phone: str | None
    email: str | None
    booking_reference: str | None


class Message(Struct):
    """`record` is the `hash` of the evidence record that sealed it."""

    record: str
    notification_id: str | None
    channel: str | None
    to: str
    subject: str | None
    text: str
    html: str | None


class ProviderAnswer(Struct):
    record: str
    body: str


class Disclosure(Struct):
    people: list[Person] = []
    messages: list[Message] = []
    answers: list[ProviderAnswer] = []


async def reveal(console: Console, user: User, order: RevealOrder) -> Disclosure:
    """Show contact data, and what was sent and answered. This is itself evidence."""
    await console.timeline(order.itinerary_id)
    people, keys = await _open_keys(console, [(order.itinerary_id, order.contact_id)])
    if not people:
        raise Problem(404, "There is nothing to reveal: the contact is unknown, or was erased.")
    disclosure = Disclosure(people)
    if order.messages:
        positions = await console.read(console.answers.sealed_positions, order.itinerary_id, keys.keys())
        values = await asyncio.to_thread(fetch, console.settings.kafka, console.settings.topics.audit, positions)
        for record in map(decode_evidence, values.values()):
            if (message := record.message) and message.sealed and message.key_id in keys:
                words = astuple(keys[message.key_id].words(message.sealed))
                disclosure.messages.append(Message(record.hash, record.notification_id, record.channel, *words))
            if (answer := record.answer) and answer.sealed and answer.key_id in keys:
                body = keys[answer.key_id].body(answer.sealed)
                disclosure.answers.append(ProviderAnswer(record.hash, body.decode(errors="replace")))
    await _note(console, user, people, "messages" if order.messages else "contact")
    return disclosure


async def reveal_callers(console: Console, user: User, calls: Iterable[Call]) -> list[Person]:
    people, _ = await _open_keys(console, [(call.itinerary_id, call.contact_id) for call in calls])
    await _note(console, user, people, "call_list")
    return people


async def _open_keys(console: Console, who: list[tuple[str, str | None]]) -> tuple[list[Person], dict[str, DataKey]]:
    # Kafka keeps an erased key until it is compacted, so only an index that has seen every erasure may point to one.
    if not await console.keys.catch_up(PATIENCE):
        raise Problem(503, "The index of keys is behind Kafka, so nothing was revealed. Try again shortly.")
    positions = await console.read(console.answers.key_positions, who)

    def unseal() -> tuple[list[Person], dict[str, DataKey]]:
        people, keys = {}, {}
        entries = map(decode_entry, fetch(console.settings.kafka, console.settings.topics.keys, positions).values())
        found = [(entry.itinerary_id, entry.key) for entry in entries if entry.key]
        # A contact has a key for each chain, and the latest says how to reach them now.
        for itinerary_id, key in sorted(found, key=lambda each: (each[0], each[1].contact_id, each[1].needed_until)):
            keys[key.key_id] = opened = unwrap(console.keyring, key)
            name = (itinerary_id, key.contact_id)
            people[name] = Person(*name, *astuple(opened.particulars(key.sealed)))
        return list(people.values()), keys

    return await asyncio.to_thread(unseal)


async def _note(console: Console, user: User, people: list[Person], what: str) -> None:
    clerk = Clerk(console.settings, user.name)
    notes = [
        clerk.tell(
            person.itinerary_id,
            Noted(StepType.OPERATOR_ACTED, user.name, person.contact_id, reason="reveal", details={"what": what}),
        )
        for person in people
    ]
    await console.outbox.write(notes)
