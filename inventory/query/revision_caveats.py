"""The warnings about revisions and tags that a question could not judge."""

from collections.abc import Iterator

import numpy as np

from inventory.argocd.revisions import UNKNOWN_REVISION
from inventory.query.filters import Condition
from inventory.query.fleet_filters import FLEET_FILTERS
from inventory.query.matchers import names_a_revision
from inventory.query.ranges import UNJUDGED, VersionRange
from inventory.query.selection import Selection
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, some_of

REVISIONS_NOT_REPORTED = WarningCode("revisions-not-reported")
NOT_A_VERSION = WarningCode("not-a-version")


def revision_caveats(selection: Selection, used: set[str]) -> Iterator[Caveat]:
    if "deployed" in used:
        yield from _unreported(selection)
    for condition in selection.criteria.conditions:
        for value in condition.values:
            if isinstance(value, VersionRange) and not value.asks_for_unjudged:
                yield from _unjudged(selection, condition, value)


def _unreported(selection: Selection) -> Iterator[Caveat]:
    frame, others = selection.frame, selection.grouped_by(["deployed"]).without(["deployed"])
    rows = frame["deployed"].among([UNKNOWN_REVISION]) & others.matching_items("sources")
    if number := int((frame.entries_with("sources", rows) & others.apps).sum()):
        yield REVISIONS_NOT_REPORTED.warning(
            f"The revision that runs is unknown for {counted(number, 'Application')}: the status records no sync of "
            "the source. Sync them in Argo CD, or import them whole.",
            listed_by=f"deployed={UNKNOWN_REVISION}",
        )


def _unjudged(selection: Selection, condition: Condition, asked: VersionRange) -> Iterator[Caveat]:
    name, frame = condition.name, selection.frame
    tags, others = FLEET_FILTERS[name].dimension(frame), selection.grouped_by([name]).without([name])
    rows = tags.where(lambda tag: names_a_revision(name, tag) and asked.cannot_judge(tag))
    rows &= others.matching_items(tags.part) & others.apps.take(frame.slots[tags.part])
    if not rows.any():
        return
    number = int(frame.entries_with(tags.part, rows).sum())
    examples = [f"`{each[:20] or 'HEAD'}`" for each in sorted(set(tags.values(np.flatnonzero(rows))))]
    what, outcome = "tag" if name == "image_tag" else "revision", "exclude" if condition.negated else "find"
    yield NOT_A_VERSION.warning(
        f"`{asked.text}` cannot judge, and so does not {outcome}, {counted(number, 'Application')} whose {what} cannot "
        f"be read as an exact version: {some_of(examples, most=5)}.",
        listed_by=f"{name}={UNJUDGED}{asked.text}",
    )
