"""A comment's body: a hidden marker on its first line, then the plan, then the rollout."""

import hashlib
import re
from typing import NamedTuple

from argoview.cli.output.markdown_text import link
from argoview.logs import printable

MAX_COMMENT = 65_536  # in characters. It is GitHub's limit, and the others take more
_MAX_PLAN = 61_000  # so that a rollout always has room
_MARKER = re.compile(r"<!-- argoview name=(\w*) options=(\w*) instances=(\w*) commit=(\w*) -->\r?$", re.MULTILINE)
_ROLLOUT = "\n\n<!-- argoview rollout -->\n\n"
# GitLab would run such a line as a quick action, or we would take it for a marker.
_LIVE_LINE = re.compile(r"^(?=/|<!-- argoview)", re.MULTILINE)


class CommentMarker(NamedTuple):
    """All but the commit are digests, which are empty for nothing."""

    name: str
    options: str = ""
    instances: str = ""  # those that were judged; empty if there is no plan
    commit: str = ""


def digest(*words: str) -> str:
    return hashlib.sha256(ascii(sorted(set(words))).encode()).hexdigest()[:16] if any(words) else ""


def marker_of(body: str) -> CommentMarker | None:
    found = _MARKER.match(body)
    return CommentMarker(*found.groups()) if found else None


def _fitted(markdown: str, room: int, url: str) -> str:
    text = _LIVE_LINE.sub(" ", printable(markdown.replace("\r\n", "\n"))).rstrip()
    if len(text) <= room:
        return text
    # This comes first, since the cut may fall inside a code block or a folded part.
    notice = f"**The end of this is cut off.** See {link('the job', url)} for all of it."
    return f"{notice}\n\n{text}"[:room].rpartition("\n")[0]


def body_of(marker: CommentMarker, plan: str, url: str = "") -> str:
    fields = " ".join(f"{key}={value}" for key, value in marker._asdict().items())
    return f"<!-- argoview {fields} -->\n\n{_fitted(plan, _MAX_PLAN, url)}"


def has_rollout(body: str) -> bool:
    return _ROLLOUT in body.replace("\r", "")


def with_rollout(body: str, rollout: str, url: str) -> str:
    """Adds the rollout, or replaces the one that is there. The plan stays as it is."""
    plan = body.replace("\r", "").partition(_ROLLOUT)[0].rstrip()
    head = plan + _ROLLOUT + ("---\n\n" if "\n" in plan else "")
    return head + _fitted(rollout, MAX_COMMENT - len(head), url)
