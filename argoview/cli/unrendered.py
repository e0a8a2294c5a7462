"""What the templates and patches that were passed over mean for the reply of a preview or a what-if."""

from collections.abc import Sequence
from functools import cache

from argoview.cli.console import say
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.inputs.overlay import ObjectToRemove, removals_between
from decisions.plan.model import doubt
from decisions.plan.reply import PlanReply, with_notes
from inventory.sources.unrendered import Unrendered, chart_digest, describe
from inventory.warnings import WarningCode

FILES_PASSED_OVER = WarningCode("files-passed-over")


class PassedOver:
    """The unrendered files of a change, and of the files as they were before it."""

    def __init__(self, after: Manifest, before: Manifest | None = None) -> None:
        self._after, self._before = after, before or Manifest()
        self._digest = cache(chart_digest)
        self._new = self._unmatched(after.unrendered, self._before.unrendered)
        self._old = self._unmatched(self._before.unrendered, after.unrendered)

    def _unmatched(self, files: Sequence[Unrendered], others: Sequence[Unrendered]) -> list[Unrendered]:
        """Picks the files that may matter, but for those of a chart that the other side has unchanged."""
        charts = {self._digest(each.chart) for each in others if each.chart and each.kinds}
        return [each for each in files if each.kinds and not (each.chart and self._digest(each.chart) in charts)]

    def announce(self) -> None:
        """Prints what cannot matter. It stays out of the reply."""
        for line in describe(each for each in self._after.unrendered if not each.kinds):
            say(f"warning: {line}")

    def removals(self) -> list[ObjectToRemove]:
        """Lists the objects that the change removes, but for those that may have moved into a template."""
        held = {kind for each in self._new for kind in each.may_hold}
        gone = removals_between(self._before.objects, self._after.objects)
        return [each for each in gone if each.kind.partition(".")[0] not in held]

    @property
    def doubts(self) -> list[str]:
        """The reasons why the change is not fully known."""
        return describe([*self._new, *self._old])

    def added_to(self, reply: PlanReply, as_unknown: bool) -> PlanReply:
        """Gives a copy of the reply that names the files."""
        lines: list[str] = describe(each for each in self._after.unrendered if each.kinds) or self.doubts
        doubts = [doubt(f"argoview {line}", "") for line in self.doubts if as_unknown]
        return with_notes(reply, doubts, (FILES_PASSED_OVER.warning(f"argoview {line}.") for line in lines))
