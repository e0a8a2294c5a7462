"""Warnings, which say why an answer may be incomplete. Engines, lists and replies all use this one shape."""

from dataclasses import dataclass
from typing import TypedDict


class Caveat(TypedDict):
    """One of a reply's `warnings`."""

    code: str
    message: str


WARNING_CODES: set[str] = set()


@dataclass(frozen=True)
class WarningCode:
    """Declares a warning code. Declare it once, beside the code that gives the warning."""

    code: str

    def __post_init__(self) -> None:
        WARNING_CODES.add(self.code)

    def warning(self, message: str) -> Caveat:
        return {"code": self.code, "message": message}
