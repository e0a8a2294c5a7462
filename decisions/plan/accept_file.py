"""`.argoview-accept`: the deletions and unknowns that a change's author means. Its lines are like these:

delete PersistentVolumeClaim shop/ledger in prod on east west # The ledger has moved to RDS.
unknown "it cannot be rendered" in prod of shop # Checked with `argocd app diff`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from decisions.base.errors import EvaluationStopped
from decisions.git.tree import Tree
from inventory.formats.documents import InputError

ACCEPT_FILE = ".argoview-accept"
_HEADING = "# Deletions and unknowns that are meant. A line counts only for the change that adds it."
_WORD = re.compile(r'\s*(?:#\s*(?P<reason>.*)|(?P<quoted>"(?:[^"\\]|\\.)*")|(?P<plain>[^\s"#]+))')
_FORMS = (
    "`delete KIND NAME in INSTANCE on CLUSTER... # REASON`, or "
    '`unknown "CAUSE" in INSTANCE of APP... # REASON`, where only an app\'s unknown has `in` and `of`'
)


class LineSubject(NamedTuple):
    """What a line is about, but for its places. An unknown has no `kind`, and its cause is its `name`."""

    kind: str  # with its group, as in `Deployment.apps`, unless that is left out
    name: str  # `NAMESPACE/NAME` or `NAME`
    instance: str = ""


class Acceptance(NamedTuple):
    subject: LineSubject
    places: tuple[str, ...]  # a deletion's clusters, or an unknown's apps
    reason: str

    def __str__(self) -> str:
        kind, name, instance = self.subject
        head = ["delete", kind, name] if kind else ["unknown", name]
        tail = ["in", instance, "on" if kind else "of", *self.places] if self.places else []
        return f"{' '.join(map(_written, head + tail))} # {self.reason}"


def _written(word: str) -> str:
    is_plain = word.isprintable() and re.fullmatch(r'[^\s"#]+', word)
    return word if is_plain else json.dumps(word, ensure_ascii=not word.isprintable())


def parse_line(line: str) -> Acceptance | None:
    """Gives None for a comment or an empty line. Raises ValueError."""
    words, reason, at, line = [], "", 0, line.strip()
    while at < len(line):
        if not (found := _WORD.match(line, at)):
            raise ValueError("a quotation mark is not closed")
        if found["reason"] is None:
            words.append(found["plain"] or json.loads(found["quoted"], strict=False))
        at, reason = found.end(), found["reason"] or ""
    match words:
        case []:
            return None
        case ["delete", kind, name, "in", instance, "on", *places] if kind and places:
            subject = LineSubject(kind, name, instance)
        case ["unknown", cause, "in", instance, "of", *places] if places:
            subject = LineSubject("", cause, instance)
        case ["unknown", cause]:
            subject, places = LineSubject("", cause), []
        case _:
            raise ValueError(f"a line must be {_FORMS}")
    if not reason:
        raise ValueError("the line gives no reason; write one after a `#` at its end")
    return Acceptance(subject, tuple(sorted(set(places))), " ".join(reason.split()))


def _lines_in(tree: Tree) -> list[str]:
    try:
        return tree.read(ACCEPT_FILE).decode("utf-8-sig", "replace").splitlines() if ACCEPT_FILE in tree.files else []
    except EvaluationStopped as problem:
        raise InputError(str(problem), source=ACCEPT_FILE) from None


def added_lines(before: Tree, after: Tree) -> list[Acceptance]:
    """An old line that is only moved or spaced anew is not added. Raises InputError for a new one that is malformed."""
    old, new = _lines_in(before), _lines_in(after)
    known, counts = {each.strip() for each in old}, Counter[Acceptance | None]()
    for sign, lines in ((-1, old), (1, new)):
        for number, line in enumerate(lines, 1):
            try:
                counts[parse_line(line)] += sign
            except ValueError as problem:
                if line.strip() not in known:
                    raise InputError(str(problem), number, ACCEPT_FILE) from None
    return [each for each in +counts if each]


def with_lines(text: str, added: Iterable[Acceptance]) -> str:
    """Puts each line in its alphabetical place. If all changes appended theirs, any two would conflict."""
    lines = text.splitlines() or [_HEADING]
    for new in sorted(map(str, added)):
        later = (at for at, line in enumerate(lines) if line.startswith(("delete", "unknown")) and line > new)
        lines.insert(next(later, len(lines)), new)
    ending = "\r\n" if "\r\n" in text else "\n"
    return "".join(each + ending for each in lines)
