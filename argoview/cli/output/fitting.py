"""Chooses what a comment of limited size shows, the most important first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

_FIRST_FEW, _ROOM_FOR_THE_FIRST_FEW = 3, 2000
_DIFF_LENGTHS = (12, 40, 400)  # in lines. Every diff gets the first before any gets the next


@dataclass
class CommentItem:
    text: str
    diff: Callable[[int], str] | None = None  # writes it, with at most that many lines
    is_shown: bool = False
    shown_diff: str = ""


@dataclass
class CommentSection:
    title: str
    items: list[CommentItem]
    head: Sequence[str] = ()  # the lines under the title that are no items
    is_urgent: bool = False  # its first few items are shown, even if a section before it could fill the comment
    is_shown: bool = False

    @property
    def heading(self) -> str:
        return "\n".join(["", f"#### {self.title}", "", *self.head, ""])

    @property
    def text(self) -> str:
        items = (f"{each.text}\n{each.shown_diff}" for each in self.items if each.is_shown)
        return self.heading + "".join(items) if self.is_shown else ""

    def show(self, items: list[CommentItem], room: int) -> int:
        """Shows those that fit, and gives the room that they take."""
        used = 0
        for item in (each for each in items if not each.is_shown):
            size = len(item.text) + 1 + (0 if self.is_shown else len(self.heading))
            if used + size <= room:
                self.is_shown = item.is_shown = True
                used += size
        return used


def fit(sections: list[CommentSection], room: int) -> None:
    """`sections` come in the order of their importance. Diffs get only the room that no item needs."""
    for section in (each for each in sections if each.is_urgent):
        room -= section.show(section.items[:_FIRST_FEW], min(room, _ROOM_FOR_THE_FIRST_FEW))
    for section in sections:
        room -= section.show(section.items, room)
        if section.is_urgent and not all(each.is_shown for each in section.items):
            return
    for length in _DIFF_LENGTHS:
        for item in (item for section in sections for item in section.items if item.is_shown):
            if item.diff and (more := len(diff := item.diff(length)) - len(item.shown_diff)) <= room:
                item.shown_diff, room = diff, room - more
