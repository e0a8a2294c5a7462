"""Tells the revision that each source of an Application runs from those that it only wants."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inventory.argocd.application import SourceSummary, SpecSummary, Status
from inventory.argocd.problems import Since

_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_WHOLE_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Argo CD resolves a revision to a version, a commit or a digest, so none that runs has this name.
UNKNOWN_REVISION = "unknown"


class SourceRevision(NamedTuple):
    """One revision that the filter `revision` finds a source by."""

    repo: str
    chart: str
    revision: str
    source_position: int
    only_wanted: bool  # the source asks for it, but nothing says that it runs
    is_deployed: bool  # the revision that the last sync resolved to
    is_target: bool  # the source's `targetRevision`
    # The rest is about the source, and so the same in each of its rows.
    revision_since: Since  # since when `deployed` runs
    deployed: str = ""  # what runs: empty if nothing does, UNKNOWN_REVISION if the status does not say
    target: str = ""
    wanted: str = ""  # the target, unless the last sync was to it


def _at(values: Sequence[str], position: int) -> str:
    return values[position] if position < len(values) else ""


def _runs_target(source: SourceSummary, synced: str, synced_target: str) -> bool:
    """Whether the last sync was to the source's target. A branch or a range runs even if it has moved on since."""
    target = source["target_revision"]
    if synced and source["chart"] and _EXACT_VERSION.fullmatch(target):
        return target.removeprefix("v") == synced.removeprefix("v")
    if _COMMIT.fullmatch(target) and _COMMIT.fullmatch(synced):
        return synced.startswith(target) or synced_target == target
    return synced_target in ("", target)


def _deployed(source: SourceSummary, position: int, status: Status) -> str:
    """Returns the revision that a source runs."""
    synced, target = _at(status["revisions"], position), source["target_revision"]
    if synced:
        # A chart has no commit: the last sync was of another source in this position.
        return UNKNOWN_REVISION if source["chart"] and _WHOLE_COMMIT.fullmatch(synced) else synced
    if status["sync"] == "Synced":
        # In sync with a target that can resolve only to itself.
        is_exact = (_EXACT_VERSION if source["chart"] else _WHOLE_COMMIT).fullmatch(target)
        return target if is_exact else UNKNOWN_REVISION
    is_new = status["sync"] == "OutOfSync" and any(status["revisions"])
    return "" if status.get("never_synced") or is_new else UNKNOWN_REVISION


def source_revisions(outline: SpecSummary, status: Status) -> Iterator[SourceRevision]:
    """Yields the revisions of each source in turn: at least one for each, and one for an app with no source."""
    has_run = status["sync"] == "Synced" or any(status["revisions"])
    times = status.get("revisions_since", [])
    for position, source in enumerate(outline["sources"]):
        deployed, target = _deployed(source, position, status), source["target_revision"]
        synced = _at(status["revisions"], position) or ("" if deployed == UNKNOWN_REVISION else deployed)
        runs_target = (
            has_run and bool(deployed) and _runs_target(source, synced, _at(status.get("synced_targets", ()), position))
        )
        only_wanted = {
            _at(status.get("pending_revisions", ()), position): True,
            source["target_revision"]: not runs_target,
            synced: False,
        }
        only_wanted.pop("", None)
        since = Since(*times[position]) if synced == deployed != "" and position < len(times) else Since()
        of_source = since, deployed, target, "" if runs_target else target
        for revision, is_wanted in (only_wanted or {"": False}).items():
            is_deployed, is_target = bool(synced) and revision == synced == deployed, revision == target
            yield SourceRevision(
                source["repo"], source["chart"], revision, position, is_wanted, is_deployed, is_target, *of_source
            )
    if not outline["sources"]:
        yield SourceRevision("", "", "", 0, False, False, False, Since())


def is_pinned(outline: SpecSummary) -> bool:
    """Whether every source names a commit, a digest or an exact version.

    A name does not say whether it is a branch or a tag, so any other name counts as one that can move.
    """
    return all(
        _EXACT_VERSION.fullmatch(target) or _COMMIT.fullmatch(target.removeprefix("sha256:"))
        for target in (source["target_revision"] for source in outline["sources"])
    )
