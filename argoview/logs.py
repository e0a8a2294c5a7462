"""Log formatting that removes credentials and escapes control characters."""

import logging
import re

from inventory.kube.trim import hide_url_credentials

_BEARER = re.compile(r"(?i)\b(bearer|basic) [A-Za-z0-9._~+/=-]{16,}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escapes control characters, except line breaks and tabs."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = _BEARER.sub(r"\1 ***", hide_url_credentials(super().format(record)))
        # Indenting further lines keeps text from a cluster from passing as a line of its own.
        return printable(text).replace("\n", "\n    ")


class SkipUnavailable(logging.Filter):
    """Drops Django's line for a 503. It is a probe during the start, or an outage whose cause is logged already."""

    def filter(self, record: logging.LogRecord) -> bool:
        return getattr(record, "status_code", None) != 503
