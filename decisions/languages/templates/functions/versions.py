"""The value that Sprig's `semver` gives a template."""

from typing import Any

from decisions.base.errors import Unknown
from decisions.languages.semver import Version
from decisions.languages.templates.go.values import GoStruct, Uint64

_ORDERINGS = {
    "Equal": (0,),
    "LessThan": (-1,),
    "GreaterThan": (1,),
    "LessThanEqual": (-1, 0),
    "GreaterThanEqual": (0, 1),
}


class GoVersion(Version, GoStruct):
    go_type = "*semver.Version"

    def member(self, name: str, arguments: list[Any]) -> Any:
        plain = {
            **dict(zip(("Major", "Minor", "Patch"), map(Uint64, self.numbers), strict=True)),
            **{"Prerelease": self.prerelease, "Metadata": self.metadata, "Original": self.original},
            "String": str(self),
        }
        if name in plain and not arguments:
            return plain[name]
        if (name == "Compare" or name in _ORDERINGS) and [type(each) for each in arguments] == [GoVersion]:
            order = 0 if self.rank == arguments[0].rank else 1 if self.rank > arguments[0].rank else -1
            return order in _ORDERINGS[name] if name in _ORDERINGS else order
        raise Unknown(f"argoview does not reproduce `.{name}` of a version")
