"""Evidence in plain sentences, for people who do not know the codes. No sentence holds personal data."""

from collections.abc import Callable

from schemas.evidence import StepType
from streams.evidence.records import Evidence

_CHANNELS = {"sms": "text", "email": "email"}

_CHANNEL_REASONS = {
    "no_destination": "there is no {address}",
    "no_consent": "the traveller has not consented to {message}s",
    "opted_out": "the traveller has opted out of {message}s",
    "unsubscribed": "the traveller has unsubscribed",
    "invalid_destination": "the {address} is not valid",
    "not_capable": "the {address} cannot receive {message}s",
    "throttled": "the {message} could not get its turn in time",
    "provider_error": "the provider did not take the {message}",
    "outcome_unknown": "it is unknown whether the {message} left",
    "rejected": "the {message} could not be delivered",
    "failed": "the {message} could not be delivered",
    "expired": "the {message} expired undelivered",
    "deadline": "the {message} was not delivered by the fallback deadline",
    "no_marketing_consent": "the traveller has not consented to marketing",
    "paused": "{message}s are paused",
    "no_provider": "no provider is set up for {message}s",
}
_REASONS = {
    f"{channel}_{code}": reason.format(message=_CHANNELS[channel], address=address)
    for channel, address in (("sms", "phone number"), ("email", "email address"))
    for code, reason in _CHANNEL_REASONS.items()
} | {
    "email_no_destination": "there is no usable email address",  # An invalid one has this code too.
    "sms_too_long": "the text had no room for every change",
    "duplicate": "it repeats a change that was already received",
    "stale": "newer news had already arrived",
    "conflict": "it contradicts a change of the same version, and the first stands",
    "superseded": "newer news replaced it",
    "acknowledged": "the traveller has acknowledged",
    "unreached": "no message reached the traveller",
    "unconfirmed": "nothing proves that a message arrived",
    "erased": "the contact was erased",
    "silenced": "the flight is cancelled or rebooked",
    "not_useful": "the news is no longer of use",
    "already_known": "the traveller already knows",
    "reached": "the traveller has been reached",
    "window_ended": "the time for sending it is over",
    "shadow": "Gatecall is in shadow mode, and sends nothing",
    "operator": "an operator ordered it",
    "contact_changed": "the traveller's phone or address changed",
    "contact_removed": "the traveller left the itinerary",
    "useful_again": "the news became useful again, and goes in a new notification",
    "no_marketing_consent": "the traveller has not consented to marketing",
    "unsubscribed": "the traveller has unsubscribed from marketing",
    "no_unsubscribe_link": "marketing needs an unsubscribe link, and there is no public address for one",
    "owner_lost": "the worker stopped before it had the answer",
    "decision_failed": "a fault in Gatecall discarded an input",
    "request": "it was requested",
    "retention": "the retention period ended",
}
_VERDICTS = {
    "accepted": "Provider {provider} accepted the {message}. That is not yet delivery.",
    "throttled": "Provider {provider} asked us to wait before sending the {message}.",
    "never_left": "Provider {provider} could not be reached; the {message} did not leave.",
    "unknown": "Provider {provider} gave no clear answer; the {message} may have left.",
    "invalid_destination": "Provider {provider} refused the {message}: the destination is not valid.",
    "opted_out": "Provider {provider} refused the {message}: the traveller has opted out.",
    "refused": "Provider {provider} refused the {message}.",
    "withdrawn": "The request for the {message} was withdrawn before it was made.",
}
_DELIVERIES = {
    "unmatched": "A receipt came that is about some other {message}, and decides nothing",
    "pending": "The {message} is still on its way",
    "delivered": "The {message} was delivered",
    "failed": "The {message} could not be delivered",
    "expired": "The {message} expired undelivered",
    "unknown": "It is unknown whether the {message} was delivered",
}
_SOURCES = {
    "poll": ", said provider {provider} when asked.",
    "callback": ", reported provider {provider}.",
    "gave_up": "; we stopped asking.",
}
_OUTCOMES = {
    "reached": "the traveller was reached",
    "superseded": "newer news replaced it",
    "unconfirmed": "a message may have arrived, but nothing proves it",
    "unreached": "the traveller was not reached",
    "not_sent": "nothing was sent",
}
_ACTIONS = {
    "reveal": "looked at personal data",
    "export": "exported evidence",
    "email_now": "ordered the email at once",
    "reached_by_phone": "reached the traveller by phone",
    "dismiss_call": "took the traveller off the call list without reaching them",
    "pause": "paused a channel",
    "resume": "resumed a channel",
    "hold": "placed a legal hold",
    "release": "released a legal hold",
    "expire_key": "destroyed a key from an earlier chain, whose retention period had ended",
    "rotate": "moved contacts' keys to a new root key",
}


def explain(reason: str | None) -> str:
    """A reason code as a clause that can follow "because". A code we do not know is spelled out."""
    return _REASONS.get(reason or "", _spelled(reason) or "no reason was recorded")


def describe(record: Evidence) -> str:
    """One sentence or two. It can quote upstream's and providers' ids, so escape it like any other text."""
    sentence = _SENTENCES.get(record.type, _plainly)(record)
    if record.answer and record.answer.error_code:
        sentence += f" Error code {record.answer.error_code}."
    return sentence


def _spelled(code: str | None) -> str:
    return (code or "").replace("_", " ")


def _message(record: Evidence) -> str:
    return _CHANNELS.get(record.channel or "", "message")


def _fill(wording: str, record: Evidence) -> str:
    return wording.format(message=_message(record), provider=record.provider)


def _detail(record: Evidence, name: str, wording: str) -> str:
    value = (record.details or {}).get(name)
    return wording.format(value.replace(",", ", ")) if value else ""


def _because(record: Evidence) -> str:
    return f": {explain(record.reason)}." if record.reason else "."


def _plainly(record: Evidence) -> str:
    status = f" ({_spelled(record.status)})" if record.status else ""
    return f"{_spelled(record.type).capitalize()}{status}{_because(record)}"


def _opened(record: Evidence) -> str:
    news = _spelled(_detail(record, "kinds", ": {}"))
    return f"News for contact {record.contact_id}, {record.status} priority{news}{_detail(record, 'flights', ' ({})')}."


def _requested(record: Evidence) -> str:
    attempt = f", attempt {record.attempt}" if record.attempt else ""
    shared = (
        " It is the one sent to a companion on the same phone." if "shares_text_of" in (record.details or {}) else ""
    )
    return _fill("Asked provider {provider} to send the {message}", record) + f"{attempt}.{shared}"


def _answered(record: Evidence) -> str:
    if record.reason == "owner_lost":
        return f"The {_message(record)} may have left{_because(record)}"
    wording = _VERDICTS.get(record.status or "")
    return _fill(wording, record) if wording else _plainly(record)


def _observed(record: Evidence) -> str:
    wording = _DELIVERIES.get(record.status or "")
    return _fill(wording + _SOURCES.get(record.reason or "", "."), record) if wording else _plainly(record)


def _acknowledged(record: Evidence) -> str:
    if record.actor:
        return f"{record.actor} reached the traveller by phone."
    return "The traveller acknowledged through the link."


def _closed(record: Evidence) -> str:
    outcome = _OUTCOMES.get(record.status or "", _spelled(record.status))
    return f"Closed: {outcome}" + (f" ({explain(record.reason)})." if record.reason else ".")


def _acted(record: Evidence) -> str:
    action = _ACTIONS.get(record.reason or "", f"did this: {_spelled(record.reason)}")
    particulars = _detail(record, "case", ", case {}") + _detail(record, "channel", ": {}")
    if record.status == "no_effect":
        particulars += ", to no effect"
    return f"{record.actor} {action}{particulars}{_spelled(_detail(record, 'what', ': {}'))}."


_SENTENCES: dict[str, Callable[[Evidence], str]] = {
    StepType.CHANGE_RECEIVED: lambda r: f"Version {r.itinerary_version} arrived{_detail(r, 'flights', ', about {}')}.",
    StepType.CHANGE_IGNORED: lambda r: f"A change in version {r.itinerary_version} was ignored{_because(r)}",
    StepType.CONTACT_FLAWED: lambda r: f"Contact {r.contact_id} has an unusable field: {_spelled(r.reason)}.",
    StepType.NEWS_WITHHELD: lambda r: f"News was kept from contact {r.contact_id}{_because(r)}",
    StepType.NOTIFICATION_OPENED: _opened,
    StepType.SEND_REQUESTED: _requested,
    StepType.SEND_ANSWERED: _answered,
    StepType.DELIVERY_OBSERVED: _observed,
    StepType.CHANNEL_ENDED: lambda r: f"No further attempt by {_message(r)}{_because(r)}",
    StepType.FALLBACK_STARTED: lambda r: f"Fell back to {_message(r)}{_because(r)}",
    StepType.ACKNOWLEDGED: _acknowledged,
    StepType.SUPERSEDED: lambda r: f"Nothing more is sent for this notification: {explain(r.reason or 'superseded')}.",
    StepType.CALL_NEEDED: lambda r: f"The traveller went on the call list{_because(r)}",
    StepType.NOTIFICATION_CLOSED: _closed,
    StepType.DECISION_FAILED: lambda _: "A fault in Gatecall made one input a dead letter; the traveller needs a call.",
    StepType.OPERATOR_ACTED: _acted,
    StepType.CONTACT_ERASED: lambda r: f"Contact {r.contact_id} was erased by {r.actor}{_because(r)}",
}
