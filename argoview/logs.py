"""Keeps credentials and control characters out of logs and tracebacks."""

import logging
import re
import sys
import threading
import traceback
from types import TracebackType
from typing import Any

from inventory.secrets.free_text import redacted

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = bytes(code for code in range(128) if not _CONTROL.match(chr(code)))


def printable(text: str) -> str:
    """Escapes control characters, except line breaks and tabs."""
    if text.isascii() and not text.encode().translate(None, _PLAIN):
        return text  # the search would slow a list of a million rows
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _as_entry(text: str) -> str:
    # Indenting further lines keeps text from a cluster from passing as a line of its own.
    return printable(redacted(text)).replace("\n", "\n    ")


class SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        try:
            return _as_entry(super().format(record))
        except Exception:  # or logging itself would print the traceback and the arguments, unredacted
            return _as_entry(f"{record.pathname}:{record.lineno} cannot be logged\n{traceback.format_exc().rstrip()}")


def _print_traceback(
    kind: type[BaseException], error: BaseException | None, trace: TracebackType | None, heading: str = ""
) -> None:
    text = heading + "".join(traceback.format_exception(kind, error, trace))
    sys.stderr.write(_as_entry(text.rstrip()) + "\n")


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        heading = f"Exception in thread {failure.thread.name if failure.thread else '?'}:\n"
        _print_traceback(failure.exc_type, failure.exc_value, failure.exc_traceback, heading)


def _finalizer_failed(failure: Any) -> None:
    _print_traceback(failure.exc_type, failure.exc_value, failure.exc_traceback, "Exception ignored:\n")


def redact_tracebacks() -> None:
    """Takes over the tracebacks that Python prints without logging: of the program, a thread or a finalizer."""
    sys.excepthook, threading.excepthook, sys.unraisablehook = _print_traceback, _thread_failed, _finalizer_failed


def configure(config: dict[str, Any]) -> None:
    """Sets up logging. Django calls it in every process: a command, a WSGI server or a Celery worker."""
    from logging.config import dictConfig  # slow to import, and many commands log nothing

    dictConfig(config)
    logging.captureWarnings(True)
    redact_tracebacks()


class SkipUnavailable(logging.Filter):
    """Drops Django's line for a 503. It is a probe during the start, or an outage whose cause is logged already."""

    def filter(self, record: logging.LogRecord) -> bool:
        return getattr(record, "status_code", None) != 503
