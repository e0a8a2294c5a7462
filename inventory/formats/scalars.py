"""Unquoted YAML scalars, read as Kubernetes reads them: YAML 1.1 as Go has it, then turned into JSON."""

import math
import re
import struct
from typing import Any

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")


def _resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= number < (2**63 if digits[0] == "+" else 2**64):
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(fraction := float(digits)):
        return fraction
    return text


def plain_value(text: str) -> Any:
    value = _resolve(text)
    if type(value) is float:
        if not math.isfinite(value):
            raise ValueError(f"{text} is not a number that JSON has; put it in quotes")
        # JSON has one kind of number, so 1.0 and 1e3 arrive as 1 and 1000.
        if value.is_integer() and abs(value) < 2**63:
            return int(value)
    return value


def plain_key(text: str) -> str:
    value = _resolve(text)
    if value is None:
        raise ValueError("a key is empty or null")
    if isinstance(value, bool):
        return "true" if value else "false"
    return _float_key(value) if isinstance(value, float) else str(value)


def _float_key(value: float) -> str:
    """Formats a float that is used as a key as Kubernetes does, with the fewest digits that identify a float32."""
    if math.isnan(value):
        return ".nan"
    if abs(value) > 3.4028235e38:
        return ".inf" if value > 0 else "-.inf"
    packed = struct.pack("f", value)
    for digits in range(1, 10):
        scientific = f"{value:.{digits - 1}e}"
        if struct.pack("f", float(scientific)) == packed:
            break
    exponent = int(scientific.partition("e")[2])
    return f"{float(scientific):.{max(digits - 1 - exponent, 0)}f}" if -4 <= exponent < 6 else scientific
