"""Replaces secrets with stand-ins. Whatever is stored, cached or shown has come through here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any

import orjson

from inventory.kube.objects import Object
from inventory.kube.trim import COPIES_OF_THE_OBJECT, to_json
from inventory.secrets.copies import without_copies
from inventory.secrets.free_text import has_hint
from inventory.secrets.names import SecretNames
from inventory.secrets.search import Search
from inventory.secrets.stand_ins import STAND_IN, stand_in

_KEY_OF_THIS_PROCESS = token_hex()


@dataclass(frozen=True)
class Concealer:
    """Values that are compared with each other need the same key and names. Concealing twice changes nothing."""

    key: str = field(default=_KEY_OF_THIS_PROCESS, repr=False)
    names: SecretNames = field(default_factory=SecretNames)

    def with_names(self, patterns: Iterable[str]) -> "Concealer":
        merged = tuple(dict.fromkeys((*self.names.patterns, *patterns)))
        return self if merged == self.names.patterns else replace(self, names=SecretNames(merged))

    def may_hold_secret(self, text: str) -> bool:
        return has_hint(text, self.names) or any(each in text for each in COPIES_OF_THE_OBJECT)

    def objects(self, objects: list[Object], known: Iterable[str] = ()) -> list[Object]:
        """Conceals objects that belong together. `known` are secrets of their input, which they may have copied."""
        search = Search(self.key, self.names, set(known))
        concealed = [search.in_object(each) if self.may_hold_secret(str(each)) else each for each in objects]
        result: list[Object] = without_copies(concealed, search.found, self.key) if search.found else concealed
        return result

    def object(self, obj: Object) -> Object:
        return self.objects([obj])[0]

    def columns(self, columns: Mapping[str, str], known: Iterable[str] = ()) -> dict[str, str]:
        """Conceals the JSON columns of one row. Those with no secret keep their text."""
        search = Search(self.key, self.names, set(known))
        suspects = {name for name, text in columns.items() if self.may_hold_secret(text)}
        if not suspects and not search.found:
            return dict(columns)
        old = {name: orjson.loads(text) for name, text in columns.items() if text}
        new = {name: search.in_value(value) if name in suspects else value for name, value in old.items()}
        new = without_copies(new, search.found, self.key) if search.found else new
        return {**columns, **{name: to_json(value) for name, value in new.items() if value != old[name]}}

    def text(self, text: str) -> tuple[str, set[str]]:
        """Conceals a file, such as Helm's values, and leaves its layout as it is. Also gives the secrets."""
        search = Search(self.key, self.names)
        return search.in_text(text), search.found

    def secrets_in(self, value: Any) -> set[str]:
        search = Search(self.key, self.names)
        search.in_value(value)
        return search.found

    def message(self, text: str, known: Iterable[str] = ()) -> str:
        """Puts `***` in the place of each secret in an error's text."""
        masked = without_copies({"message": text}, known, self.key)
        return str(Search(self.key, self.names).in_value(masked)["message"])

    def equal(self, one: Any, other: Any) -> bool:
        """Whether two values are equal, or are texts of which one has stand-ins for parts of the other."""
        if one == other or not (isinstance(one, str) and isinstance(other, str)):
            return bool(one == other)
        return self._stands_for(one, other) or self._stands_for(other, one)

    def _stands_for(self, hidden: str, plain: str) -> bool:
        first, *rest = STAND_IN.split(hidden)
        if not rest or not plain.startswith(first):
            return False
        at = len(first)
        for number, (code, after) in enumerate(zip(STAND_IN.findall(hidden), rest, strict=True), 1):
            end = len(plain) - len(after) if number == len(rest) else plain.find(after, at + 1)
            if end < at or not plain.startswith(after, end) or stand_in(self.key, plain[at:end]) != code:
                return False
            at = end + len(after)
        return True
