"""`gatecall evidence`: read, hand over, check and erase evidence. It reads Kafka, so it needs no console."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from streams.evidence.signing import TrustedKeys
    from streams.settings import Settings

command = typer.Typer(no_args_is_help=True, help="Show, export and verify evidence; erase, hold and rotate keys.")

Config = Annotated[Path, Option(help="The settings file.")]
Actor = Annotated[str, Option(default_factory=getpass.getuser, show_default="your login", help="Who is recorded.")]
Itinerary = Annotated[str | None, Option(help="An itinerary's id.")]
Contact = Annotated[str | None, Option(help="A contact's id, within --itinerary.")]
Phone = Annotated[str | None, Option(help="A person's phone, with its country code.")]
Email = Annotated[str | None, Option(help="A person's email address.")]
Booking = Annotated[str | None, Option(help="A booking reference.")]
Flight = Annotated[str | None, Option(help="As in UA1018, or 'UA1018 2027-03-01'.")]
Since = Annotated[str | None, Option(help="The period's first day in UTC, or a time with its offset.")]
Until = Annotated[str | None, Option(help="The period's last day in UTC, or a time with its offset.")]
Case = Annotated[str, Option(help="The matter's reference. It is stored in the clear, so use no one's name.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON Lines.")]


@command.command()
def show(
    config: Config,
    actor: Actor,
    itinerary: Itinerary = None,
    contact: Contact = None,
    phone: Phone = None,
    email: Email = None,
    booking: Booking = None,
    reveal: Annotated[bool, Option("--reveal", help="Unseal contacts and messages. This is recorded.")] = False,
) -> None:
    """Print an itinerary's timeline."""
    from streams.evidence.export import read
    from streams.evidence.selection import Selection
    from streams.evidence.transcript import transcript
    from streams.mistakes import Mistake

    selection = Selection(itinerary=itinerary, contact=contact, phone=phone, email=email, booking=booking)
    if selection == Selection():
        raise Mistake("say what to show, with --itinerary, --booking, --phone or --email")
    with _opened(config) as settings:
        documents = read(settings, selection, actor if reveal else None)
    print(*transcript(documents), sep="\n")
    if fault := documents[-2]["fault"]:
        _fail(f"the evidence is not whole: {fault}")


@command.command()
def export(
    config: Config,
    actor: Actor,
    out: Annotated[Path, Option(help="Where to write the bundle, in JSON Lines.")],
    html: Annotated[Path | None, Option(help="Where to write a printable report as well.")] = None,
    itinerary: Itinerary = None,
    contact: Contact = None,
    phone: Phone = None,
    email: Email = None,
    booking: Booking = None,
    flight: Flight = None,
    since: Since = None,
    until: Until = None,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a signed bundle, with the messages unsealed. For a person, only their own are."""
    from streams.evidence.export import export
    from streams.evidence.selection import Selection, read_period

    person = {"contact": contact, "phone": phone, "email": email, "booking": booking}
    start, end = read_period(since, until)
    selection = Selection(itinerary=itinerary, flight=flight, since=start, until=end, **person)
    with _opened(config) as settings:
        bundle = export(settings, selection, actor, out, html, force=force)
    print(f"Wrote {out}. Itineraries: {bundle.itineraries}. Records: {bundle.records}.")
    if bundle.fault:
        _fail(f"the evidence is not whole, and the bundle says so: {bundle.fault}")


@command.command()
def verify(
    file: Annotated[Path | None, Argument(help="A bundle.")] = None,
    topic: Annotated[bool, Option("--topic", help="Check the whole audit topic instead.")] = False,
    public_key: Annotated[list[str] | None, Option(help="A public key, or a file of them. Repeatable.")] = None,
    config: Annotated[Path | None, Option(help="The settings file, for its public keys and its Kafka.")] = None,
) -> None:
    """Exit 0 if the evidence is whole, or 1 with the first fault. A bundle needs no Kafka."""
    from streams.evidence.bundle import verify_bundle
    from streams.evidence.signing import Fault
    from streams.mistakes import Mistake

    try:
        if file and not topic:
            trusted = _trusted(public_key, config)
            try:
                with file.open("rb") as opened:
                    tally = verify_bundle(opened, trusted)
            except OSError as error:
                raise Mistake(f"cannot read {file}: {error.strerror}") from None
        elif topic and config and not file:
            from streams.evidence.archive import verify_topic

            with _opened(config) as settings:
                tally = verify_topic(settings, _trusted(public_key, config))
        else:
            raise Mistake("give either a bundle, or --topic with --config")
    except Fault as fault:
        _fail(f"{file}: {fault}" if file else str(fault))
    print(f"The evidence is whole. Chains: {tally.chains}. Records: {tally.records}.")
    if since := tally.unsigned_since:
        print(f"Chains under way, with an end not yet signed: {tally.unsigned}, the oldest since {since:%F %T} UTC.")
    if tally.shortened:
        print(f"Chains whose first records are gone, as evidence.audit_days allows: {tally.shortened}.")


@command.command()
def public_key(config: Config) -> None:
    """Print the public keys that verify evidence, the active one first."""
    from streams.evidence.signing import public_keys

    with _opened(config) as settings:
        print(*public_keys(settings.keys), sep="\n")


@command.command()
def completeness(config: Config, as_json: AsJson = False) -> None:
    """List the messages that may have left and still lack a final delivery state, oldest first."""
    import msgspec

    from streams.evidence.archive import all_records
    from streams.evidence.completeness import unsettled
    from streams.evidence.signing import Fault
    from streams.evidence.transcript import printable

    faults: list[Fault] = []
    with _opened(config) as settings:
        messages = sorted(unsettled(all_records(settings, faults.append)), key=lambda each: each.requested_at)
    for each in messages:
        row = f"{each.requested_at:%F %T}  {each.state:15}  {each.channel:5}  {each.provider}  {each.itinerary_id}"
        print(msgspec.json.encode(each).decode() if as_json else printable(f"{row}  {each.notification_id}"))
    if not as_json:
        print(f"Messages without a final delivery state: {len(messages)}.")
    if faults:
        _fail(f"the evidence is not whole: {faults[0]}")


@command.command()
def erase(
    config: Config,
    actor: Actor,
    itinerary: Itinerary = None,
    contact: Contact = None,
    phone: Phone = None,
    email: Email = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list whom it would erase.")] = False,
) -> None:
    """Destroy one person's keys, for good. Exit 1 if a legal hold kept some."""
    from streams.evidence.custody import erase
    from streams.evidence.selection import Selection

    selection = Selection(itinerary=itinerary, contact=contact, phone=phone, email=email)
    with _opened(config) as settings:
        erasure = erase(settings, selection, actor, dry_run=dry_run)
    for itinerary_id, contact_id in erasure.erased:
        print(f"{'Would erase' if dry_run else 'Erased'} contact {contact_id!r} of itinerary {itinerary_id!r}.")
    for (itinerary_id, contact_id), cases in erasure.held.items():
        print(f"Kept contact {contact_id!r} of itinerary {itinerary_id!r}: held for {', '.join(cases)}.")
    if erasure.held:
        _fail("a legal hold kept some of the person's data; erase again after its release")


@command.command()
def hold(
    config: Config,
    actor: Actor,
    case: Case,
    itinerary: Itinerary = None,
    phone: Phone = None,
    email: Email = None,
    booking: Booking = None,
    flight: Flight = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Keep the itineraries that fit now from erasure and from the retention period."""
    from streams.evidence.custody import hold
    from streams.evidence.selection import Selection, read_period

    start, end = read_period(since, until)
    selection = Selection(
        itinerary=itinerary, phone=phone, email=email, booking=booking, flight=flight, since=start, until=end
    )
    with _opened(config) as settings:
        print(f"Itineraries held: {len(hold(settings, selection, case, actor))}.")


@command.command()
def holds(config: Config) -> None:
    """List the legal holds."""
    from streams.evidence.custody import holds

    with _opened(config) as settings:
        found = sorted(holds(settings), key=lambda each: (each[1].case, each[0]))
    for itinerary_id, placed in found:
        print(f"{placed.case}: itinerary {itinerary_id!r}, by {placed.actor} on {placed.placed_at:%F}")
    print(f"Holds: {len(found)}.")


@command.command()
def release(config: Config, actor: Actor, case: Case) -> None:
    """End a case's legal holds."""
    from streams.evidence.custody import release

    with _opened(config) as settings:
        print(f"Itineraries released: {len(release(settings, case, actor))}.")


@command.command()
def sweep(config: Config) -> None:
    """Erase what has outlived the retention period. The console role does this on a schedule."""
    from streams.evidence.custody import sweep

    with _opened(config) as settings:
        print(f"Keys destroyed: {sweep(settings)}.")


@command.command()
def rotate(config: Config, actor: Actor) -> None:
    """Move contacts' keys under the first key in keys.root. Exit 1 if it must be run again."""
    from streams.evidence.rotation import rotate

    with _opened(config) as settings:
        rotation = rotate(settings, actor)
    print(f"Keys moved under the first root key: {rotation.rewrapped}.")
    if rotation.passed_over:
        _fail(f"{rotation.passed_over} keys changed meanwhile and were passed over; run it again")


@contextmanager
def _opened(config: Path) -> Iterator["Settings"]:
    from streams.evidence.keyring import UnknownKey
    from streams.mistakes import Mistake
    from streams.settings import load_settings

    try:
        yield load_settings(config)
    except UnknownKey as error:
        raise Mistake(f"{error}; add that key back after the first") from None


def _trusted(given: list[str] | None, config: Path | None) -> "TrustedKeys":
    from streams.evidence.signing import TrustedKeys, public_keys, read_public_keys
    from streams.mistakes import Mistake

    if given:
        return TrustedKeys(map(read_public_keys, given))
    if config is None:
        raise Mistake("give --public-key or --config; a bundle cannot vouch for its own key")
    with _opened(config) as settings:
        return TrustedKeys(public_keys(settings.keys))


def _fail(message: str) -> NoReturn:
    print(f"gatecall: {message}", file=sys.stderr)
    raise typer.Exit(1)
