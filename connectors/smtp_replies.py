"""What a failed SMTP transaction proves."""

import re
import ssl
from enum import Enum, auto

from connectors.exchange import NoResponse
from connectors.reading import MAX_RAW_BYTES
from connectors.vocabulary import Answer, Trace, Verdict

_ENHANCED_CODE = re.compile(r"[245]\.[0-9]{1,3}\.[0-9]{1,3}(?!\S)")
_BAD_MAILBOX = ("5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1")
_BAD_SENDER = ("5.1.7", "5.1.8")


class Stage(Enum):
    CONNECT = auto()
    SENDER = auto()
    RECIPIENT = auto()
    DATA = auto()


def answer_to(error: Exception, stage: Stage) -> Answer:
    from aiosmtplib import SMTPException, SMTPResponseException

    if isinstance(error, NoResponse):
        return error.answer
    if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
        return _refusal(stage, error.code, error.message)
    if type(error) is SMTPException and stage is Stage.CONNECT:
        # The relay lacks STARTTLS, or any kind of AUTH that we speak.
        return Answer(Verdict.REFUSED, account_fault=True, trace=Trace(error_code="extension_missing"))
    if isinstance(error, TimeoutError):
        code = "timeout"
    elif isinstance(error, ssl.SSLError) or isinstance(error.__cause__, ssl.SSLError):
        code = "tls_failed"
    else:
        code = "connect_failed" if stage is Stage.CONNECT else "connection_lost"
    # Once DATA has begun, we cannot tell whether the final dot arrived.
    return Answer(Verdict.UNKNOWN if stage is Stage.DATA else Verdict.NEVER_LEFT, trace=Trace(error_code=code))


def _refusal(stage: Stage, status: int, text: str) -> Answer:
    match = _ENHANCED_CODE.match(text)
    code = match[0] if match else None
    if status < 500:
        # Either way the mail was not taken. A relay that turns us away or hangs up (421) counts as down.
        verdict = Verdict.NEVER_LEFT if stage is Stage.CONNECT or status == 421 else Verdict.THROTTLED
        return Answer(verdict, trace=Trace(status_code=status, error_code=code))
    # Many relays put off refusing a sender until RCPT.
    not_allowed = status == 530 or code in _BAD_SENDER or _denies_relaying(text, code)
    account_fault = stage in (Stage.CONNECT, Stage.SENDER) or (stage is Stage.RECIPIENT and not_allowed)
    bad_mailbox = code in _BAD_MAILBOX if code else status in (501, 550, 551, 553)
    invalid = stage is Stage.RECIPIENT and bad_mailbox and not account_fault
    return Answer(
        Verdict.INVALID_DESTINATION if invalid else Verdict.REFUSED,
        account_fault=account_fault,
        trace=Trace(status_code=status, error_code=code, raw=text.encode(errors="replace")[:MAX_RAW_BYTES]),
    )


def _denies_relaying(text: str, code: str | None) -> bool:
    # The text can quote the recipient, whose address may hold the same word.
    return code not in _BAD_MAILBOX and bool(re.search(r"(?i)(?<!\S)relay(ing)?(?!\S)", text))
