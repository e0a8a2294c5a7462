"""How Go's `fmt` prints values."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from decisions.base.errors import Unknown
from decisions.base.limits import check_length
from decisions.languages.templates.go.values import GoStruct, ShuffledList, is_integer, to_bytes, type_name

_DIRECTIVE = re.compile(
    r"%([-+# 0]*)(?:\[([0-9]{1,6})\](?![0-9.]))?(\*|[0-9]+)?(?:\.(\*|[0-9]*))?(?:\[([0-9]{1,6})\])?(.?)", re.DOTALL
)
_ESCAPES = {"\a": r"\a", "\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\v": r"\v", "\\": r"\\"}
_INTEGER_BASES = {"v": "d", "d": "d", "b": "b", "o": "o", "O": "o", "x": "x", "X": "X"}
_LARGEST_WIDTH = 1_000_000


def refuse_random_order(value: Any) -> None:
    if isinstance(value, ShuffledList) and len(value) > 1:
        raise Unknown("`keys` and `values` give a random order in Go; pass the result through `sortAlpha`")


def float_text(number: float, exponent_from: int = 6, exponent_below: int = -4) -> str:
    """The fewest digits that read back as the same number; 1000000 is `1e+06`."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    digits = Decimal(repr(number)).normalize()
    if number == 0 or exponent_below <= digits.adjusted() < exponent_from:
        return f"{digits:f}"
    return f"{digits.scaleb(-digits.adjusted()):f}e{digits.adjusted():+03d}"


def text_of(value: Any) -> str:
    """Prints a value as Go's `%v` does."""
    if isinstance(value, str):
        return value
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, dict):
        return "map[" + " ".join(f"{key}:{text_of(value[key])}" for key in sorted(value)) + "]"
    if isinstance(value, list):
        refuse_random_order(value)
        return "[" + " ".join(map(text_of, value)) + "]"
    return str(value)


def quoted(text: str, quote: str = '"', ascii_only: bool = False) -> str:
    """Quotes a string as Go's `%q` does."""

    def escaped(char: str) -> str:
        code = ord(char)
        if char == quote:
            return "\\" + char
        if char in _ESCAPES:
            return _ESCAPES[char]
        if char.isprintable() and (code < 128 or not ascii_only):
            return char
        if code < 128 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 0xFF:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return quote + "".join(map(escaped, text)) + quote


def sprint(*values: Any) -> str:
    """Joins values as Go's `Sprint` does, with a space between two that are not strings."""
    return "".join(
        text_of(value)
        if index == 0 or isinstance(value, str) or isinstance(values[index - 1], str)
        else " " + text_of(value)
        for index, value in enumerate(values)
    )


def sprintln(*values: Any) -> str:
    return " ".join(map(text_of, values)) + "\n"


@dataclass
class _Format:
    flags: str
    verb: str
    width: int = 0
    precision: int | None = None

    def apply(self, value: Any, nested: bool = False) -> str:
        if self.verb == "T":
            return self._pad(type_name(value)[: self.precision if value is not None else None])
        if self.verb in "pw" or (self.verb == "v" and "#" in self.flags):
            raise self._unsupported()
        if value is None:
            return "<nil>" if nested else self._pad("<nil>") if self.verb == "v" else f"%!{self.verb}(<nil>)"
        if isinstance(value, dict | list):
            return self._container(value)
        if isinstance(value, GoStruct):
            if self.verb not in "vsq":
                raise self._unsupported()
            value = str(value)
        if isinstance(value, str):
            text = self._string(value)
        elif isinstance(value, bool):
            text = self._pad(text_of(value)) if self.verb in "tv" else None
        else:
            text = self._float(value) if isinstance(value, float) else self._integer(value)
        if text is None:
            plain = _Format(self.flags.replace("#", ""), "v", self.width, self.precision)
            return f"%!{self.verb}({type_name(value)}={plain._bad_operand(value)})"
        return text

    def _bad_operand(self, value: Any) -> str:
        # Here `+` is still a sign flag, though the verb is `v`.
        if isinstance(value, float):
            self.verb = "g"
        elif is_integer(value):
            self.verb = "d"
        return self.apply(value)

    def _unsupported(self) -> Unknown:
        return Unknown(f"argoview does not reproduce `printf` with `%{self.flags}{self.verb}` for this value")

    def _container(self, value: dict[str, Any] | list[Any]) -> str:
        refuse_random_order(value)
        pieces, length = [], 0
        for each in sorted(value) if isinstance(value, dict) else value:
            piece = self.apply(each, True)
            if isinstance(value, dict):
                piece += ":" + self.apply(value[each], True)
            length += len(piece)
            check_length(length)
            pieces.append(piece)
        return ("map[" if isinstance(value, dict) else "[") + " ".join(pieces) + "]"

    def _pad(self, text: str, zeros: bool = True) -> str:
        if "-" in self.flags:
            return text.ljust(self.width)
        return text.rjust(self.width, "0" if zeros and "0" in self.flags else " ")

    def _sign(self, negative: bool) -> str:
        if negative:
            return "-"
        return "+" if "+" in self.flags and self.verb != "v" else " " if " " in self.flags else ""

    def _zero_filled(self, sign: str, digits: str) -> str:
        return digits.rjust(self.width - len(sign), "0") if "0" in self.flags and "-" not in self.flags else digits

    def _string(self, text: str) -> str | None:
        if self.verb in "sv":
            return self._pad(text[: self.precision])
        if self.verb not in "qxX":
            return None
        if "#" in self.flags:
            raise self._unsupported()
        if self.verb == "q":
            return self._pad(quoted(text[: self.precision], ascii_only="+" in self.flags))
        separator = " " if " " in self.flags else ""
        return self._pad(separator.join(format(byte, "02" + self.verb) for byte in to_bytes(text)[: self.precision]))

    def _integer(self, number: int) -> str | None:
        if self.verb in "cq":
            char = chr(number) if 0 <= number < 0xD800 or 0xE000 <= number <= 0x10FFFF else "\ufffd"
            return self._pad(char if self.verb == "c" else quoted(char, "'", "+" in self.flags))
        if self.verb == "U":
            raise self._unsupported()
        if self.verb not in _INTEGER_BASES:
            return None
        if self.precision == 0 and number == 0:
            return " " * self.width
        sign, digits = self._sign(number < 0), format(abs(number), _INTEGER_BASES[self.verb])
        digits = self._zero_filled(sign, digits) if self.precision is None else digits.rjust(self.precision, "0")
        if "#" in self.flags and self.verb in "bxX":
            digits = f"0{self.verb}{digits}"
        elif "#" in self.flags and self.verb in "oO" and not digits.startswith("0"):
            digits = "0" + digits
        return self._pad(sign + ("0o" if self.verb == "O" else "") + digits, zeros=False)

    def _float(self, number: float) -> str | None:
        if self.verb in "bxX" or (self.verb in "eEfFgG" and "#" in self.flags):
            raise self._unsupported()
        if self.verb not in "veEfFgG":
            return None
        if not math.isfinite(number):
            return self._pad(float_text(number), zeros=False)
        if self.verb in "vgG" and self.precision is None:
            digits = float_text(abs(number))
        else:
            style = "g" if self.verb == "v" else self.verb
            digits = format(abs(number), f".{6 if self.precision is None else self.precision}{style}")
        sign = self._sign(math.copysign(1, number) < 0)
        return self._pad(sign + self._zero_filled(sign, digits.upper() if self.verb == "G" else digits), zeros=False)


def sprintf(pattern: str, *values: Any) -> str:
    position = length = 0
    reordered = False

    def starred(complaint: str) -> tuple[int | None, str]:
        nonlocal position
        if position >= len(values):
            return None, complaint
        value = values[position]
        position += 1
        return (value, "") if is_integer(value) and abs(value) <= _LARGEST_WIDTH else (None, complaint)

    def fill(directive: re.Match[str]) -> str:
        nonlocal position, length, reordered
        flags, first_index, width, precision, last_index, verb = directive.groups()
        if verb == "[" or len(width or "") > 6 or len(precision or "") > 6 or (first_index and (width or last_index)):
            raise Unknown(f"argoview does not reproduce `printf` with `{directive[0][:20]}`")
        form, complaints = _Format(flags, verb), ""
        if width == "*":
            given, complaints = starred("%!(BADWIDTH)")
            form.width, form.flags = abs(given or 0), flags + "-" if (given or 0) < 0 else flags
        else:
            form.width = int(width or 0)
        if precision == "*":
            given, _ = starred("%!(BADPREC)")
            form.precision = given if given is not None and given >= 0 else None
            if form.precision is None:
                complaints += "%!(BADPREC)"
        elif precision == "" and not verb and not last_index:
            form.verb = verb = "."
        elif precision is not None:
            form.precision = int(precision or 0)
        index = first_index or last_index
        reordered = reordered or bool(index)
        if index and 1 <= int(index) <= len(values):
            position, index = int(index) - 1, None
        if verb in ("", "%"):
            return complaints + (verb or "%!(NOVERB)")
        if index or position >= len(values):
            return f"{complaints}%!{verb}({'BADINDEX' if index else 'MISSING'})"
        text = form.apply(values[position])
        position += 1
        length += len(text)
        check_length(length)
        return complaints + text

    text = _DIRECTIVE.sub(fill, pattern)
    if position < len(values) and not reordered:
        extra = ("<nil>" if each is None else f"{type_name(each)}={text_of(each)}" for each in values[position:])
        text += f"%!(EXTRA {', '.join(extra)})"
    return text
