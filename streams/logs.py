"""JSON lines on stderr. An exception is logged by type and place only, since its message can quote a traveller."""

import logging
import sys
from traceback import extract_tb

import structlog
from structlog.typing import EventDict


def whereabouts(error: BaseException) -> str:
    frames = extract_tb(error.__traceback__)[-6:]
    return " < ".join(
        [type(error).__name__, *(f"{f.filename.rpartition('/')[2]}:{f.lineno}" for f in reversed(frames))]
    )


def _hide_exception_text(_: object, __: str, event: EventDict) -> EventDict:
    info = event.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if isinstance(error, BaseException):
        event["exception"] = whereabouts(error)
        if record := event.get("_record"):  # A library may have put the exception's text in its message.
            event["event"] = str(record.msg).partition("\n")[0]
    return event


def configure_logs() -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        _hide_exception_text,
    ]
    # By way of `logging`, which survives a log that cannot be written.
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    logging.getLogger("streams").setLevel(logging.INFO)
    logging.getLogger("aiokafka.consumer.group_coordinator").addFilter(lambda r: "is rebalancing" not in str(r.msg))
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=[structlog.stdlib.add_logger_name, *shared]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
