"""Warnings, which say why an answer may be incomplete. Engines, lists and replies all use this one shape."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict


class Caveat(TypedDict):
    """One of a reply's `warnings`."""

    code: str
    message: str
    filter: NotRequired[str]  # one that lists the Applications that it is about


WARNING_CODES: set[str] = set()
_HINT = " The filter `{}` lists them."


@dataclass(frozen=True)
class WarningCode:
    """Declares a warning code. Declare it once, beside the code that gives the warning."""

    code: str

    def __post_init__(self) -> None:
        WARNING_CODES.add(self.code)

    def warning(self, message: str, listed_by: str = "") -> Caveat:
        if listed_by:
            return {"code": self.code, "message": message + _HINT.format(listed_by), "filter": listed_by}
        return {"code": self.code, "message": message}


INSTANCE_NOT_OK = WarningCode("instance-not-ok")  # lists give it, and a plan makes a doubt of it


def without_hint(caveat: Caveat) -> str:
    """Returns the message for a page, which links to the Applications instead of naming their filter."""
    return caveat["message"].removesuffix(_HINT.format(caveat.get("filter")))
