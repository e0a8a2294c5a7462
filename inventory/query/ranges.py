"""The values of `deployed`, `target` and `image_tag` that stand for many versions."""

import re
from dataclasses import dataclass, field

from inventory.argocd.semver import Constraint
from inventory.argocd.tags import meets, version_in

UNJUDGED = "?"
OPERATORS = ("<", ">", "=", "!", "~", "^", UNJUDGED)
_HAS_RANGE = re.compile(r"\*|\.[xX]\b|\|\|| - ")


@dataclass(frozen=True)
class VersionRange:
    """A constraint. After `?` it is what the constraint cannot judge, and `?` alone is all that is no version."""

    text: str
    constraint: Constraint | None = field(compare=False)

    @classmethod
    def parse(cls, text: str) -> "VersionRange | None":
        """Returns None for a plain value. Raises ValueError for one that starts as a constraint but is none."""
        if text == UNJUDGED:
            return cls(text, None)
        if text.startswith(OPERATORS):
            return cls(text, Constraint(text.removeprefix(UNJUDGED)))
        try:
            return cls(text, Constraint(text)) if _HAS_RANGE.search(text) else None
        except ValueError:
            return None  # a branch such as `release-1.x`

    @property
    def asks_for_unjudged(self) -> bool:
        return self.text.startswith(UNJUDGED)

    def cannot_judge(self, tag: str) -> bool:
        return (meets(self.constraint, tag) if self.constraint else version_in(tag)) is None

    def matches(self, tag: str) -> bool:
        if self.constraint is None or self.asks_for_unjudged:
            return self.cannot_judge(tag)
        # A target may itself be a range, and is then found by its text.
        return tag == self.text or bool(meets(self.constraint, tag))
