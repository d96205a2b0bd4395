"""`gatecall run` with traps at its boundaries, so that the product itself needs no hooks for tests.

`python -m tests.faults.launcher FOLDER run ...`. A file in FOLDER arms the trap that it is named for, and holds the
number of the signal that the process then sends itself. FOLDER/in-flight always holds the number of claimed sends
with no committed result, which can be read after a SIGKILL.
"""

import mmap
import os
import signal
import sys
from pathlib import Path

from connectors.vocabulary import Verdict
from streams.agents import keeper
from streams.agents.sender import Sender
from streams.cli import main
from streams.core.inputs import Changed
from streams.runtime import writer
from streams.runtime.outbox import Outbox


class Traps:
    def __init__(self, folder):
        self.folder = folder

    def armed(self, name):
        return os.access(f"{self.folder}/{name}", os.F_OK)

    def spring(self, name):
        if self.armed(name):
            try:
                sprung = (self.folder / name).replace(self.folder / "sprung")
            except FileNotFoundError:  # Another thread was first.
                return
            # Aimed at this thread, which could otherwise run on while the signal went to another.
            signal.raise_signal(int(sprung.read_text()))


def trap_transactions(traps):
    """Only transactions that hold a claim, since those have the most to lose."""

    class Producer(writer.Producer):
        claims = False

        def produce(self, topic, value, *arguments, **options):
            if value and b"send_requested" in value:
                self.claims = True
                traps.spring("before_commit")
            super().produce(topic, value, *arguments, **options)

        def commit_transaction(self, *arguments):
            claims, self.claims = self.claims, False
            if claims and traps.armed("mid_transaction"):
                self.flush()
                traps.spring("mid_transaction")
            super().commit_transaction(*arguments)
            if claims:
                traps.spring("after_commit")

    writer.Producer = Producer


def trap_requests(traps):
    request = Sender._request

    async def trapped(self, send):
        traps.spring("before_request")
        answer = await request(self, send)
        if answer.verdict is Verdict.ACCEPTED:
            traps.spring("after_provider_took")
        return answer

    Sender._request = trapped


def trap_intake(traps):
    write = Outbox.write_blocking

    def trapped(self, records):
        traps.spring("before_write")
        if len(records) > 1 and traps.armed("mid_write"):
            write(self, records[: len(records) // 2])
            traps.spring("mid_write")
        write(self, records)
        traps.spring("after_write")

    Outbox.write_blocking = trapped


def poison_core():
    decide = keeper.decide

    def poisoned(itinerary, cause, now, world):
        decision = decide(itinerary, cause, now, world)  # First, so that there is a changed itinerary to discard.
        if isinstance(cause, Changed) and cause.event.event_id.startswith("poison"):
            raise ZeroDivisionError
        return decision

    keeper.decide = poisoned


def show_in_flight(folder):
    with (folder / "in-flight").open("r+b") as file:
        shown = mmap.mmap(file.fileno(), 4)
    claimed = {}

    def store(sender, number):
        claimed[sender] = number
        shown[:] = sum(claimed.values()).to_bytes(4)

    Sender.claimed = property(claimed.__getitem__, store)


if __name__ == "__main__":
    traps = Traps(Path(sys.argv.pop(1)))
    trap_transactions(traps)
    trap_requests(traps)
    trap_intake(traps)
    poison_core()
    show_in_flight(traps.folder)
    main()
