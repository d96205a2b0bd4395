"""Holds a run to the promises in docs/guarantees.md. It imports none of Gatecall, so it shares none of its mistakes."""

from collections import Counter
from itertools import pairwise
from math import inf

CLOCK_GRAIN = 0.001
_HEARD_FROM_PROVIDER = {"accepted", "throttled", "invalid_destination", "opted_out", "refused"}


def check(run):
    """Each broken promise, by the name of its function below, with a line for every case."""
    index = Index(run)
    return {promise.__name__: cases for promise in PROMISES if (cases := list(promise(run, index)))}


class Groups(dict):
    def __missing__(self, _):
        return ()


def grouped(items, key):
    groups = Groups()
    for item in items:
        if (name := key(item)) is not None:
            groups.setdefault(name, []).append(item)
    return groups


class Index:
    def __init__(self, run):
        self.chains = grouped(run.audit, lambda step: step.itinerary_id)
        self.notifications = grouped(run.audit, lambda step: step.notification_id)
        self.claims = grouped(run.audit, lambda step: step.key if step.type == "send_requested" else None)
        self.answers = grouped(run.audit, lambda step: step.key if step.type == "send_answered" else None)
        self.receipts = grouped(run.audit, lambda step: step.key if step.type == "delivery_observed" else None)
        self.requests = grouped(run.ledger, lambda request: request.key)
        self.taken = grouped(run.ledger, lambda request: request.tells.itinerary_id if request.taken else None)


def unaccounted(run, _):
    """Every change is in the evidence or, if the core raised on it, a dead letter. Nothing else is either."""
    published = {change.event_id for change in run.changes if not change.poisoned}
    received = {step.event_id for step in run.audit if step.type == "change_received"}
    yield from (f"{name} left no evidence" for name in sorted(published - received))
    yield from (f"{name} is in the evidence, and should not be" for name in sorted(received - published))
    poisoned = {change.itinerary_id for change in run.changes if change.poisoned}
    failed = [step.itinerary_id for step in run.audit if step.type == "decision_failed"]
    yield from (f"{name} has no record of its failed decision" for name in sorted(poisoned - set(failed)))
    yield from (f"the core raised on {name}" for name in sorted(set(failed) - poisoned))
    if run.dead_letters != len(failed):
        yield f"{run.dead_letters} dead letters for {len(failed)} failed decisions"


def lost(run, index):
    """The provider delivered each trip's newest gate, or else its traveller is on the call list for that gate."""
    for name, changes in grouped(run.changes, lambda change: None if change.poisoned else change.itinerary_id).items():
        newest = max(changes)
        delivered = any(request.delivered and request.tells == newest for request in index.taken[name])
        listed = any(step.type == "call_needed" and step.version == newest.version for step in index.chains[name])
        if not delivered and not listed:
            yield f"nobody was told of {newest.event_id}"


def sent_without_attempt(_, index):
    """Each request follows a committed attempt of its own."""
    for key, requests in index.requests.items():
        claims = index.claims[key]
        withdrawn = sum(answer.status == "withdrawn" for answer in index.answers[key])
        if len(requests) > len(claims) - withdrawn:
            yield f"{key} had {len(requests)} requests for {len(claims) - withdrawn} attempts"
        elif any(request.at < claim.at - CLOCK_GRAIN for request, claim in zip(requests, claims, strict=False)):
            yield f"{key} was requested before its attempt was recorded"


def sent_twice(run, _):
    """By what a message tells, not by its key: a second text under a new key is still a second text."""
    for (change, channel), times in Counter((each.tells, each.channel) for each in run.ledger if each.taken).items():
        if times > 1:
            yield f"{change.event_id} was taken {times} times by {channel}"


def out_of_order(_, index):
    """No gate is attempted once a newer one is known. At the provider, only a request still open can be overtaken."""
    for chain in index.chains.values():
        newest = 0
        for step in chain:
            if step.type == "change_received":
                newest = max(newest, step.version)
            elif step.type == "send_requested":
                told = min((request.tells.version for request in index.requests[step.key]), default=newest)
                if min(told, step.version) < newest:
                    yield f"{step.key} was attempted for {step.itinerary_id} after version {newest} was known"
    for newer, older in overtakings(index):
        if not _was_open(index, older.key, newer.key):
            yield f"{older.tells.event_id} was sent after {newer.tells.event_id}"


def overtakings(index):
    """Each message that the provider took after one with a newer gate, with the first such one."""
    for requests in index.taken.values():
        for place, older in enumerate(requests):
            if newer := next((each for each in requests[:place] if each.tells > older.tells), None):
                yield newer, older


def _was_open(index, key, newer_key):
    """Whether a request had no sure answer yet when the newer one was first attempted."""
    moment = min((claim.sequence for claim in index.claims[newer_key]), default=0)
    claims = sum(claim.sequence < moment for claim in index.claims[key])
    return claims > sum(answer.sequence < moment and answer.status != "unknown" for answer in index.answers[key])


def fallback_missing(run, index):
    yield from (f"{name} never got its email" for name, _, met_at in _fallbacks(run, index) if met_at == inf)


def fallback_overdue(run, index):
    for name, due, met_at in _fallbacks(run, index):
        if run.grace < met_at - due < inf:
            excused = sum(max(0, min(met_at, end) - max(due, start)) for start, end in run.outages)
            if met_at - due - excused > run.grace:
                yield f"{name} waited {met_at - due:.1f} s for its email, {excused:.1f} s of that in an outage"


def _fallbacks(run, index):
    """When an email fell due, and when it was attempted or made needless by a delivered text or by newer news."""
    for name, steps in index.notifications.items():
        if steps[0].route != "sms_first":
            continue
        due = steps[0].at + run.fallback_after
        for step in steps:
            seen = step.status if (step.type, step.channel) == ("delivery_observed", "sms") else None
            if step.type == "superseded" or (step.type, step.channel) == ("send_requested", "email"):
                if due < inf:
                    yield name, due, step.at
                break
            if seen == "delivered" and due < inf:
                yield name, due, step.at
                due = inf
            elif seen in ("failed", "expired") or (step.type, step.channel) == ("channel_ended", "sms"):
                due = min(due, step.at)
        else:
            if due < inf:
                yield name, due, inf


def false_evidence(run, index):
    """What the evidence says of the provider is what the provider's own ledger says."""
    for key, answers in index.answers.items():
        requests, said = index.requests[key], [answer.status for answer in answers]
        taken = any(request.taken for request in requests)
        if sum(status in _HEARD_FROM_PROVIDER for status in said) > len(requests):
            yield f"{key} has more answers than the provider had requests"
        elif "accepted" in said and not taken:
            yield f"{key} is called accepted, and was never taken"
        elif taken and not {"accepted", "unknown"} & set(said) and not index.receipts[key]:
            yield f"{key} was taken, and is called {said[-1]}"
    for step in run.audit:
        if (step.type, step.status) == ("delivery_observed", "delivered") and not any(
            request.delivered for request in index.requests[step.key]
        ):
            yield f"{step.key} is called delivered, and was not"


def broken_chain(run, index):
    yield from (f"{step.itinerary_id}/{step.sequence} does not match its hash" for step in run.audit if not step.intact)
    for name, chain in index.chains.items():
        if (chain[0].sequence, chain[0].previous_hash) != (1, None):
            yield f"{name} has no first record"
        for before, step in pairwise(chain):
            if (step.sequence, step.previous_hash, step.partition) != (
                before.sequence + 1,
                before.hash,
                before.partition,
            ):
                yield f"{name}/{step.sequence} does not follow {name}/{before.sequence}"
    for partition, steps in grouped(run.audit, lambda step: step.partition).items():
        for before, number in pairwise([0, *(step.partition_sequence for step in steps)]):
            if number != before + 1:
                yield f"partition {partition} goes from record {before} to {number}"


def left_open(_, index):
    for name, steps in index.notifications.items():
        turns = [step.type for step in steps if step.type in ("send_requested", "notification_closed")]
        if turns[-1:] != ["notification_closed"]:
            yield f"{name} of {steps[0].itinerary_id} is not closed"
    for key, claims in index.claims.items():
        # A receipt can stand for an answer that a crash lost.
        if len(index.answers[key]) + bool(index.receipts[key]) < len(claims):
            yield f"{key} has an attempt with no result"


PROMISES = (
    unaccounted,
    lost,
    sent_without_attempt,
    sent_twice,
    out_of_order,
    fallback_missing,
    fallback_overdue,
    false_evidence,
    broken_chain,
    left_open,
)
