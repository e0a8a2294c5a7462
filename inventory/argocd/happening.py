"""Changes that belong on the timeline."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Happening:
    """One event on the timeline."""

    type: str  # the name of an `EventType`
    name: str
    namespace: str = ""
    # With the name, these say who may see it.
    project: str = ""
    server: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
