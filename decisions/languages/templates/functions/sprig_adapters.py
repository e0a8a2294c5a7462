"""Adapts gotpl's Sprig functions to Go's types and to our limits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from gotpl import FunctionResult
from gotpl.funcs.sprig import generic_func_map

from decisions.base.errors import ArgoError, Unknown
from decisions.base.limits import check_count, check_length
from decisions.languages.templates.go.values import GoStruct, Int64, is_integer

_SPRIG = generic_func_map()


def sprig(name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            result = _SPRIG[name](*arguments)
            if isinstance(result, FunctionResult):
                if result.error:
                    raise result.error
                result = result.value
            # gotpl marks a stray byte at once, where Go carries it on.
            if isinstance(result, str) and "\ufffd" in result:
                raise UnicodeError
        except UnicodeError:
            raise Unknown(f"argoview does not reproduce `{name}` for text that is not UTF-8") from None
        except (ValueError, ArithmeticError, TypeError, LookupError, RuntimeError) as error:
            raise ArgoError("division by zero" if isinstance(error, ZeroDivisionError) else str(error)) from None
        return result

    return call


def sprig_int64(name: str) -> Callable[..., Int64]:
    function = sprig(name)
    return lambda *arguments: Int64(function(*arguments))


def sprig_decimal(name: str) -> Callable[..., float]:
    function = sprig(name)
    return lambda *arguments: function(*arguments) or 0.0  # Go's decimals have no negative zero


def rounded(value: Any, places: int, *threshold: float) -> float:
    if abs(places) > 22:  # beyond that, powers of ten are inexact, and Go's differ from Python's
        raise Unknown("argoview does not reproduce `round` to more than 22 places")
    return float(sprig("round")(value, places, *threshold))


def url_parse(url: str) -> Any:
    if url != url.strip():
        raise Unknown("argoview does not reproduce `urlParse` of a URL with space around it")
    parts = sprig("urlParse")(url)
    if not parts["scheme"] and ":" in re.split("[/?#]", url)[0]:
        raise ArgoError("a URL without a scheme cannot have a colon in its first segment")
    return parts


def seq(*bounds: int) -> str:
    if len(bounds) in (1, 2, 3):
        start, step = bounds[0] if len(bounds) > 1 else 1, bounds[1] if len(bounds) == 3 else 1
        check_count(abs(bounds[-1] - start) // (abs(step) or 1))
    return str(sprig("seq")(*bounds))


def wrap_with(width: int, separator: str, text: str) -> str:
    check_length(len(text) // max(width, 1) * len(separator))
    return str(sprig("wrapWith")(width, separator, text))


@dataclass(frozen=True)
class Time(GoStruct):
    """A Go time. The controller's zone is taken to be UTC, as it is in Argo CD's image."""

    moment: Any
    go_type = "time.Time"

    def __str__(self) -> str:
        return date_in_zone("2006-01-02 15:04:05.999999999 -0700 MST", self, "UTC")

    def member(self, name: str, arguments: list[Any]) -> Any:
        raise Unknown(f"argoview does not reproduce `.{name}` of a time")


def to_date(name: str, layout: str, text: str) -> Time:
    if any(zone in layout for zone in ("MST", "Z07", "-07")):
        raise Unknown(f"argoview does not reproduce `{name}` with a time zone in the layout")
    moment = sprig(name)(layout, text)
    if not isinstance(moment, datetime):
        raise Unknown(f"argoview does not reproduce `{name}` for this year")
    return Time(moment.replace(tzinfo=UTC))


def _moment(value: Any) -> Any:
    if not isinstance(value, Time):
        raise ArgoError("needs a time")
    return value.moment


def date_in_zone(layout: str, value: Any, zone: str) -> str:
    if not isinstance(value, Time) and not (is_integer(value) and type(value) in (int, Int64)):
        raise Unknown("a date function that gets no time uses the current one, which cannot be reproduced")
    if zone not in ("", "UTC", "Local"):
        raise Unknown("a date function with a named time zone depends on the zone files in the controller's image")
    return str(sprig("dateInZone")(layout, value.moment if isinstance(value, Time) else int(value), "UTC"))


def date_modify(name: str, change: str, value: Any) -> Time:
    if _moment(value).year == 1:
        raise Unknown(f"argoview does not reproduce `{name}` of a date that could not be parsed")
    return Time(sprig(name)(change, value.moment))


def unix_epoch(value: Any) -> str:
    return str(sprig("unixEpoch")(_moment(value)))


def duration(name: str, value: Any) -> str:
    if isinstance(value, Time):
        raise Unknown(f"`{name}` of a time depends on the current one")
    return str(sprig(name)(value if isinstance(value, str | Int64) else "0"))
