"""Versions and constraints as Sprig's `semver` and `semverCompare`, and Argo CD's revisions, read them."""

import re
from dataclasses import dataclass
from typing import Any, Self

_LONGEST = 512
_LABEL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+(?:\.[0-9]+){{0,2}})(?:-({_LABEL}))?(?:\+({_LABEL}))?")
_BOUND = rf"v?([0-9xX*]+(?:\.[0-9xX*]+){{0,2}})(-{_LABEL})?(?:\+{_LABEL})?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=<>~^]?)\s*{_BOUND}(?:\s*,\s*(?=\S)|\s+|\Z)")
_RANGE = re.compile(rf"\s*(?P<low>{_BOUND})\s+-\s+(?P<high>{_BOUND})\s*")
_SPELLINGS = {"=>": ">=", "=<": "<=", "~>": "~", "": "="}


@dataclass(frozen=True)
class SemanticVersion:
    numbers: tuple[int, ...]
    prerelease: str
    metadata: str
    original: str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _VERSION.fullmatch(text) if len(text) <= _LONGEST else None
        if found:
            numbers = (*map(int, found[1].split(".")), 0, 0)[:3]
            padded = any(re.fullmatch("0[0-9]+", part) for part in (found[2] or "").split("."))
            if max(numbers) < 2**64 and not padded:
                return cls(numbers, found[2] or "", found[3] or "", text)
        raise ValueError(f"`{text[:60]}` is not a semantic version")

    @property
    def rank(self) -> tuple[Any, ...]:
        parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in self.prerelease.split(".")]
        return self.numbers, not self.prerelease, parts

    def __str__(self) -> str:
        suffixes = (sign + text for sign, text in (("-", self.prerelease), ("+", self.metadata)) if text)
        return ".".join(map(str, self.numbers)) + "".join(suffixes)


@dataclass(frozen=True)
class _Term:
    operator: str
    bound: SemanticVersion
    given: int  # how many numbers are written before the first wildcard

    def admits(self, version: SemanticVersion) -> bool:
        def shares(count: int) -> bool:
            return version.numbers[:count] == self.bound.numbers[:count]

        given, reached = self.given, version.rank >= self.bound.rank
        match self.operator:
            case ">=" | "<":
                return reached == (self.operator == ">=")
            case ">" if given in (1, 2):
                return version.numbers[:given] > self.bound.numbers[:given]
            case ">":
                return version.rank > self.bound.rank
            case "<=" if given < 3:
                return version.numbers[: given or 2] <= self.bound.numbers[: given or 2]
            case "<=":
                return version.rank <= self.bound.rank
            case "!=" if given in (1, 2):
                return not shares(given) or (given == 2 and version.prerelease != self.bound.prerelease)
            case "!=":
                return version.rank != self.bound.rank
            case "=" if given == 3:
                return version.rank == self.bound.rank
            case "^":
                first_nonzero = next((at for at, number in enumerate(self.bound.numbers, 1) if number), 3)
                return reached and shares(min(first_nonzero, given or 3))
        everything = given in (0, 3) and not any(self.bound.numbers)
        return reached and (everything or shares(min(given, 2)))


def _terms(text: str) -> list[_Term]:
    terms, rest = [], text.lstrip()
    while found := _TERM.match(rest):
        parts = found[2].split(".")
        given = next((at for at, part in enumerate(parts) if part in ("x", "X", "*")), len(parts))
        bound = SemanticVersion.parse(".".join(parts[:given] or "0") + (found[3] or ""))
        terms.append(_Term(_SPELLINGS.get(found[1], found[1]), bound, given))
        rest = rest[found.end() :]
    if rest or not terms:
        raise ValueError(f"`{text.strip()[:60]}` is not a version constraint")
    return terms


class ConstraintTooLong(ValueError):
    pass


class Constraint:
    """A parsed constraint, such as `>=1.2 <2 || 3.x`. Raises ValueError for a text that is none."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST:
            raise ConstraintTooLong(f"a version constraint is longer than the limit of {_LONGEST} characters")
        self._alternatives = [_terms(each) for each in _RANGE.sub(r">= \g<low>, <= \g<high> ", text).split("||")]
        self.bounds = [term.bound for terms in self._alternatives for term in terms]

    def admits(self, version: SemanticVersion) -> bool:
        """Judges as Helm does: a prerelease only meets an alternative that names one."""
        return any(
            all(term.admits(version) for term in terms)
            for terms in self._alternatives
            if not version.prerelease or any(term.bound.prerelease for term in terms)
        )

    def spans(self, version: SemanticVersion) -> bool:
        """Judges by order alone, as an audit needs: 1.2.0-rc.1 is below 1.3."""
        return any(all(term.admits(version) for term in terms) for terms in self._alternatives)
