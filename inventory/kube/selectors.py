"""Label selectors, in kubectl's text form and in the LabelSelector form of manifests."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

MAX_SELECTOR_LENGTH = 4096

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_TOKEN = re.compile(r"!=|==|[=!(),<>]|[^=!(),<> \t\r\n]+")
_SYMBOLS = frozenset(("!=", "==", "=", "!", "(", ")", ",", "<", ">"))
_COMPARISONS = {"=": "In", "==": "In", "!=": "NotIn", ">": "Gt", "<": "Lt"}
_SET_OPERATORS = {"in": "In", "notin": "NotIn"}


class SelectorError(ValueError):
    pass


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    if slash and not (len(prefix) <= 253 and _SUBDOMAIN.fullmatch(prefix)):
        return False
    return _NAME.fullmatch(name) is not None


def is_label_value(value: str) -> bool:
    return value == "" or _NAME.fullmatch(value) is not None


def _as_int64(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: str  # In, NotIn, Exists, DoesNotExist, Gt or Lt
    values: tuple[str, ...] = ()

    def holds_for(self, value: str | None) -> bool:
        """Whether a label's value meets the requirement. None stands for an absent label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        number = None if value is None else _as_int64(value)
        if number is None:
            return False
        return number > int(self.values[0]) if self.operator == "Gt" else number < int(self.values[0])

    def describe_miss(self, value: str | None, noun: str = "label") -> str:
        listed = " or ".join(f"`{wanted}`" for wanted in self.values)
        wish = {
            "In": f"wants {listed}",
            "NotIn": f"excludes {listed}",
            "Exists": "wants it set",
            "DoesNotExist": "wants it absent",
            "Gt": f"wants more than {listed}",
            "Lt": f"wants less than {listed}",
        }[self.operator]
        found = "is not set" if value is None else f"is `{value}`"
        return f"{noun} `{self.key}` {found}; the selector {wish}"


@dataclass(frozen=True, slots=True)
class Selector:
    """A label selector. All of its requirements must hold, so an empty selector matches everything."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(each.holds_for(labels.get(each.key)) for each in self.requirements)

    def why_not(self, labels: Mapping[str, str], noun: str = "label") -> list[str]:
        """One sentence for each requirement that the labels miss."""
        return [
            each.describe_miss(labels.get(each.key), noun)
            for each in self.requirements
            if not each.holds_for(labels.get(each.key))
        ]


def _requirement(key: Any, operator: str, values: list[Any], check_values: bool = True) -> Requirement:
    if not isinstance(key, str) or not is_label_key(key):
        raise SelectorError(f"{key!r} is not a valid label key")
    for value in values:
        if not isinstance(value, str):
            raise SelectorError(f"the value {value!r} of {key!r} is not a string; put it in quotes")
        if check_values and not is_label_value(value):
            raise SelectorError(f"{value!r} is not a valid label value")
    if operator in ("In", "NotIn") and not values:
        raise SelectorError(f"{operator} on {key!r} needs at least one value")
    if operator in ("Exists", "DoesNotExist") and values:
        raise SelectorError(f"{operator} on {key!r} takes no values")
    if operator in ("Gt", "Lt") and _as_int64(values[0]) is None:
        raise SelectorError(f"{key!r} can only be compared with a whole number, not {values[0]!r}")
    return Requirement(key, operator, tuple(values))


def from_label_selector(selector: Any, *, check_values: bool = True) -> Selector:
    """Read `matchLabels` and `matchExpressions`. What an absent selector means is up to the caller."""
    if not isinstance(selector, dict):
        raise SelectorError("a label selector must be a map with matchLabels or matchExpressions")
    labels = selector.get("matchLabels") or {}
    expressions = selector.get("matchExpressions") or []
    if not isinstance(labels, dict):
        raise SelectorError("matchLabels must be a map")
    if not isinstance(expressions, list) or not all(isinstance(each, dict) for each in expressions):
        raise SelectorError("matchExpressions must be a list of maps")
    found = [_requirement(key, "In", [value], check_values) for key, value in labels.items()]
    for expression in expressions:
        operator, values = expression.get("operator"), expression.get("values") or []
        if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            raise SelectorError(f"{operator!r} is not an operator; use In, NotIn, Exists or DoesNotExist")
        if not isinstance(values, list):
            raise SelectorError(f"the values of {expression.get('key')!r} must be a list")
        found.append(_requirement(expression.get("key"), operator, values, check_values))
    return Selector(tuple(found))


def parse_selector(text: str) -> Selector:
    """Read what `kubectl -l` takes: `team=payments,env in (qa,prod),!legacy`."""
    if len(text) > MAX_SELECTOR_LENGTH:
        raise SelectorError(f"a selector may have at most {MAX_SELECTOR_LENGTH} characters")
    terms: list[list[str]] = [[]]
    in_parentheses = False
    for token in _TOKEN.findall(text):
        in_parentheses = token == "(" or (in_parentheses and token != ")")
        if token == "," and not in_parentheses:
            terms.append([])
        else:
            terms[-1].append(token)
    return Selector(() if terms == [[]] else tuple(_parse_term(term) for term in terms))


def _parse_term(tokens: list[str]) -> Requirement:
    match tokens:
        case []:
            raise SelectorError("a comma must stand between two requirements")
        case [key]:
            return _requirement(key, "Exists", [])
        case ["!", key]:
            return _requirement(key, "DoesNotExist", [])
        case [key, sign, *value] if sign in _COMPARISONS and len(value) <= 1:
            return _requirement(key, _COMPARISONS[sign], value or [""])
        case [key, word, "(", *inside, ")"] if word in _SET_OPERATORS and _SYMBOLS & set(inside) <= {","}:
            values = [value.strip() for value in " ".join(inside).split(",")]
            return _requirement(key, _SET_OPERATORS[word], list(values))
    raise SelectorError(
        f"cannot read {' '.join(tokens)!r}; write key=value, key!=value, key in (a,b), key notin (a,b), key or !key"
    )
