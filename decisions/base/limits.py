"""How much work one untrusted manifest may ask for. docs/applicationsets.md lists these figures."""

import math
from dataclasses import dataclass, field

from decisions.base.errors import LimitExceeded

MAX_MANIFEST_BYTES = 2 * 1024 * 1024
MAX_APPLICATIONS = 20_000  # of a manifest, of a stored ApplicationSet, and parameter sets of any one generator
MAX_STRING = 1024 * 1024  # characters in a rendered string, or in any string on the way to one
MAX_ITEMS = 100_000  # values in one list or map, nested ones included
MAX_DEPTH = 64  # of nested values and of template calls
MAX_PATTERN = 4096  # characters in a regular expression or a path pattern
STEPS_PER_STRING = 200_000
STEPS_PER_APPSET = 5_000_000  # also for all of a manifest together
STEPS_PER_REQUEST = 20_000_000
CHARACTERS_PER_STEP = 32


@dataclass(slots=True)
class Budget:
    """Counts the steps that an evaluation may still take.

    Work is counted, not timed, so that the same input always gets the same answer.
    """

    left: int = STEPS_PER_APPSET
    floor: int = 0  # raised while one string is rendered
    applications: float = math.inf  # how many more may be generated
    _paid: set[str] = field(default_factory=set)

    def spend_once(self, key: str, steps: int) -> None:
        if key not in self._paid:
            self._paid.add(key)
            self.spend(steps)

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < self.floor:
            if self.floor:
                raise LimitExceeded(f"the template takes more than the limit of {STEPS_PER_STRING:,} steps")
            raise LimitExceeded(f"evaluation takes more than the limit of {STEPS_PER_APPSET:,} steps")


def check_length(characters: int) -> None:
    if characters > MAX_STRING:
        raise LimitExceeded(f"a string grows beyond the limit of {MAX_STRING:,} characters")


def check_count(items: int) -> None:
    if items > MAX_ITEMS:
        raise LimitExceeded(f"a list or map grows beyond the limit of {MAX_ITEMS:,} values")
