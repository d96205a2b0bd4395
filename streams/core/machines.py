"""The three state machines. A notification has an acknowledgement, and each channel an acceptance and a delivery.

Every transition is in these tables, and the diagrams in docs/policy.md are drawn from them. A trigger that a table
does not list changes nothing: providers repeat, reorder and contradict themselves, so it is recorded, not raised.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from connectors.vocabulary import Delivery


class Acceptance(StrEnum):
    """Whether a provider has taken the message."""

    WAITING = "waiting"
    QUEUED = "queued"
    REQUESTED = "requested"
    ACCEPTED = "accepted"
    UNKNOWN = "unknown"
    REFUSED = "refused"
    STOPPED = "stopped"


class Trigger(StrEnum):
    DUE = "due"
    CLAIM = "claim"
    WAIT = "wait"
    ACCEPT = "accept"
    DOUBT = "doubt"
    REFUSE = "refuse"
    STOP = "stop"


class Acknowledgement(StrEnum):
    NONE = "none"
    LINK = "link"
    PHONE = "phone"


SENDING = frozenset({Acceptance.WAITING, Acceptance.QUEUED, Acceptance.REQUESTED})
FAILURES = frozenset({Delivery.FAILED, Delivery.EXPIRED})

# A receipt, or a former owner's answer, can come in any state. So every state can still learn that the message was
# taken, and one that was only in doubt can still learn that it was not.
ACCEPTANCE: Mapping[Acceptance, Mapping[Trigger, Acceptance]] = {
    Acceptance.WAITING: {
        Trigger.DUE: Acceptance.QUEUED,
        Trigger.ACCEPT: Acceptance.ACCEPTED,
        Trigger.REFUSE: Acceptance.REFUSED,
        Trigger.STOP: Acceptance.STOPPED,
    },
    Acceptance.QUEUED: {
        Trigger.CLAIM: Acceptance.REQUESTED,
        Trigger.WAIT: Acceptance.WAITING,
        Trigger.ACCEPT: Acceptance.ACCEPTED,
        Trigger.REFUSE: Acceptance.REFUSED,
        Trigger.STOP: Acceptance.STOPPED,
    },
    Acceptance.REQUESTED: {
        Trigger.WAIT: Acceptance.WAITING,
        Trigger.ACCEPT: Acceptance.ACCEPTED,
        Trigger.DOUBT: Acceptance.UNKNOWN,
        Trigger.REFUSE: Acceptance.REFUSED,
        Trigger.STOP: Acceptance.STOPPED,
    },
    Acceptance.UNKNOWN: {
        Trigger.WAIT: Acceptance.WAITING,
        Trigger.ACCEPT: Acceptance.ACCEPTED,
        Trigger.REFUSE: Acceptance.REFUSED,
    },
    Acceptance.REFUSED: {Trigger.ACCEPT: Acceptance.ACCEPTED},
    Acceptance.STOPPED: {Trigger.ACCEPT: Acceptance.ACCEPTED},
    Acceptance.ACCEPTED: {},
}

# Delivery starts as pending at acceptance. Its triggers are the observations themselves.
DELIVERY: Mapping[Delivery, tuple[Delivery, ...]] = {
    Delivery.PENDING: (Delivery.DELIVERED, Delivery.FAILED, Delivery.EXPIRED, Delivery.UNKNOWN),
    Delivery.UNKNOWN: (Delivery.DELIVERED, Delivery.FAILED, Delivery.EXPIRED),
    Delivery.DELIVERED: (Delivery.FAILED, Delivery.EXPIRED),
    Delivery.FAILED: (),
    Delivery.EXPIRED: (),
}

ACKNOWLEDGEMENT: Mapping[Acknowledgement, tuple[Acknowledgement, ...]] = {
    Acknowledgement.NONE: (Acknowledgement.LINK, Acknowledgement.PHONE),
    Acknowledgement.PHONE: (Acknowledgement.LINK,),
    Acknowledgement.LINK: (),
}


def diagram(machine: Mapping[Any, Any]) -> str:
    """One of the tables above, in Mermaid."""
    lines = ["stateDiagram-v2", "    direction LR", f"    [*] --> {next(iter(machine))}"]
    for state, moves in machine.items():
        if isinstance(moves, Mapping):
            lines += [f"    {state} --> {after}: {trigger}" for trigger, after in moves.items()]
        else:
            lines += [f"    {state} --> {after}" for after in moves]
    return "\n".join(lines)
