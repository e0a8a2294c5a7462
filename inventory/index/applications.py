"""The index of Applications: as they are, and as they were when history was recorded."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from inventory.index.columns import Bools, Ints
from inventory.index.follower import Follower
from inventory.index.frame import Frame
from inventory.index.instances import InstanceView
from inventory.index.table import Entry, Table
from inventory.models import Application, DeployLog, ResourceChange

_ENTRY_COST_IN_ROWS = 20  # an entry's labels, images and JSON cost about as much as this many resources


class _TableCopy:
    def __init__(self, **fields: str) -> None:
        """`fields` names the column of each further field of an `Entry`."""
        self._fields, self._table = list(fields), Table()
        self.columns = ["resources", "namespace", "name", "outline", "status", *fields.values()]

    def add(self, instance: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self._table.add(
            [
                (Entry(row[0], instance, *row[2:6], **dict(zip(self._fields, row[6:], strict=True))), row[1])
                for row in rows
            ]
        )

    def weights(self) -> Ints:
        return self._table.sizes + _ENTRY_COST_IN_ROWS

    def keep(self, alive: Bools) -> None:
        self._table = self._table.kept(alive)

    def view(self, alive: Bools, instances: Mapping[str, InstanceView]) -> Frame:
        return Frame(self._table.view(), alive, instances, is_history="at" in self._fields)


APPLICATIONS = Follower("applications", Application.objects.all(), partial(_TableCopy, first_seen_json="first_seen"))
HISTORY = Follower(
    "history", ResourceChange.objects.all(), partial(_TableCopy, cluster_json="cluster", event="event", at="at")
)
# Those that were deleted or moved, and whose deploys are still kept.
FORMER_APPLICATIONS = Follower(
    "former-applications",
    DeployLog.objects.filter(ended__isnull=False),
    partial(_TableCopy, cluster_json="cluster", at="ended"),
)
