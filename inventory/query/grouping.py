"""Groups a selection by one or two dimensions, and counts the resources and apps of each group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inventory.argocd.repositories import repository_key
from inventory.index.columns import Dimension, Ints, combined, is_run_start, run_starts, sort_in_place, spans
from inventory.kube.selectors import is_label_key
from inventory.query.answer import Row
from inventory.query.filters import BadQuery, Criteria
from inventory.query.fleet_filters import FLEET_FILTERS, HISTORY_ONLY
from inventory.query.label_dimensions import SECRETS, SecretRows
from inventory.query.selection import Selection, select

DIMENSIONS = [name for name, each in FLEET_FILTERS.items() if each.groups and name not in HISTORY_ONLY]
# Some things are told apart by more than a name: the dimension that keys their groups, and their columns.
_QUALIFIED = {
    "kind": ("kind_and_group", ("kind", "group")),
    "app": ("identity", ("app", "app_namespace", "instance")),
    "cluster": ("cluster_and_id", ("cluster", "cluster_id")),
}


def grouping_dimensions(criteria: Criteria, is_history: bool = False) -> list[str]:
    names = list(dict.fromkeys(part.strip() for value in criteria.values("by") for part in value.split(",")))
    if not 1 <= len(names) <= 2:
        raise BadQuery("`by` takes one or two dimensions, such as by=kind or by=kind,cluster")
    for name in names:
        family, colon, key = name.partition(":")
        is_label = bool(colon) and family in ("label", "cluster_label") and is_label_key(key)
        if not (is_label or name in DIMENSIONS or (is_history and name == "event")):
            known = ", ".join([*DIMENSIONS, "label:KEY", "cluster_label:KEY"])
            raise BadQuery(f"bad value for `by`: `{name[:64]}` is none of {known}")
    return names


def _repositories(selection: Selection) -> Dimension:
    """Returns the repositories, each under the first of the spellings that the viewer's apps use."""
    spellings = {repository_key(url): url for url in sorted(select(selection.fleet).distinct("repo"), reverse=True)}
    return selection.frame["repo"].derive(lambda url: spellings.get(repository_key(url), url))


def _dimensions(selection: Selection, name: str, secrets: SecretRows | None) -> tuple[Dimension, dict[str, Dimension]]:
    """Returns the dimension that keys the groups of one value of `by`, and those of its columns."""
    frame = selection.frame
    family, colon, key = name.partition(":")
    if colon:
        values = secrets.label(key) if secrets and family == "cluster_label" else frame.label(key)
        keyed = values.derive(lambda value: (value is not None, value or ""))
        return keyed, {name: keyed.derive(lambda pair: pair[1]), f"has_{name}": keyed.derive(lambda pair: pair[0])}
    if name in _QUALIFIED:
        return frame[_QUALIFIED[name][0]], {column: frame[column] for column in _QUALIFIED[name][1]}
    keyed = _repositories(selection) if name == "repo" else FLEET_FILTERS[name].dimension(frame)
    return keyed, {name: keyed}


@dataclass
class _Bundles:
    """Runs of resources that share an app and the grouped values.

    `rows` has, for each part of the frame, one example row of each bundle. `resources` has the bundles' sizes.
    """

    rows: dict[str, Ints]
    resources: Ints


def _bundled(selection: Selection, on_resources: list[Dimension], with_empty_apps: bool) -> _Bundles:
    if not on_resources:
        slots = np.flatnonzero(selection.apps if with_empty_apps else selection.sizes)
        return _Bundles({"entries": slots}, selection.sizes.take(slots))
    # For most of the table it is quicker to bundle all of it, and then to drop the bundles of other apps.
    all_owners = selection.frame.slots["resources"]
    is_whole = not selection.filters_resources and selection.max_rows > len(all_owners) // 4
    owners = all_owners if is_whole else selection.owners
    # Rows are stored by kind, namespace and name, so the usual questions find their bundles already in runs.
    is_start = is_run_start(owners)
    for each in on_resources:
        is_start |= is_run_start(each.base if is_whole else each.base[selection.rows])
    starts = np.flatnonzero(is_start).astype(np.int32)
    sizes, owners = np.diff(starts, append=np.int32(len(owners))), owners[starts]
    if not is_whole:
        return _Bundles({"entries": owners, "resources": selection.rows[starts].astype(np.int32)}, sizes)
    wanted = selection.in_scope[owners]
    return _Bundles({"entries": owners[wanted], "resources": starts[wanted]}, sizes[wanted])


def _joined(selection: Selection, bundles: _Bundles, dimensions: list[Dimension], owners: Ints, rows: Ints) -> _Bundles:
    """Repeats each bundle for every image, source or cluster secret of its app among `rows`, as an SQL join would.

    An app with three images counts under each. With `chart=X`, `by=revision` is that chart's revision.
    """
    frame, part = selection.frame, dimensions[0].part
    key, _ = combined([(owners.take(rows), len(frame.alive)), *((each.codes(rows), each.size) for each in dimensions)])
    rows = rows.take(np.unique(key, return_index=True)[1]).astype(np.int32)
    by_entry = np.bincount(owners.take(rows), minlength=len(frame.alive)).astype(np.int32)
    sizes = by_entry.take(bundles.rows["entries"])
    if (sizes == 1).all():
        return _Bundles(
            {**bundles.rows, part: rows[(np.cumsum(by_entry) - 1)[bundles.rows["entries"]]]}, bundles.resources
        )
    joined = _Bundles({key: each.repeat(sizes) for key, each in bundles.rows.items()}, bundles.resources.repeat(sizes))
    joined.rows[part] = rows[spans((np.cumsum(by_entry, dtype=np.int32) - by_entry)[bundles.rows["entries"]], sizes)]
    return joined


def _bundles_by(
    selection: Selection, keyed: list[Dimension], secrets: SecretRows | None, with_empty_apps: bool
) -> _Bundles:
    bundles = _bundled(selection, [each for each in keyed if each.part == "resources"], with_empty_apps)
    for part in {each.part for each in keyed} - {"entries", "resources"}:
        if secrets and part == SECRETS:
            owners, rows = secrets.owners, np.arange(len(secrets.owners))
        else:
            owners, rows = selection.frame.slots[part], np.flatnonzero(selection.matching_items(part))
        bundles = _joined(selection, bundles, [each for each in keyed if each.part == part], owners, rows)
    return bundles


def members(
    selection: Selection, name: str, others: list[Dimension]
) -> tuple[Dimension, dict[str, Dimension], dict[str, Ints]]:
    """Lists each matching app once for each of its combinations of a value of `by` and of other dimensions.

    Returns the dimension that keys the value, those of its columns, and each combination's row in each part.
    """
    secrets = SecretRows.of(selection) if name.startswith("cluster_label:") else None
    keyed, columns = _dimensions(selection, name, secrets)
    return keyed, columns, _bundles_by(selection, [keyed, *others], secrets, with_empty_apps=True).rows


class Groups(NamedTuple):
    dimensions: dict[str, Dimension]
    examples: dict[str, Ints]  # for each part, one row of each group
    totals: dict[str, Ints]  # resources and apps

    @property
    def columns(self) -> list[str]:
        """A row's keys. Those that only tell groups of one name apart come last."""
        return sorted([*self.dimensions, *self.totals], key=lambda name: name.startswith(("has_", "cluster_id")))

    def key(self, name: str, descending: bool) -> tuple[Ints, int]:
        if name in self.totals:
            ranks, bound = self.totals[name], int(self.totals[name].max(initial=0)) + 1
        else:
            ranks, bound = self.dimensions[name].ranks(self.examples[self.dimensions[name].part])
        return bound - 1 - ranks if descending else ranks, bound

    def rows(self, positions: Ints) -> list[Row]:
        columns = {
            name: each.values(self.examples[each.part].take(positions)) for name, each in self.dimensions.items()
        }
        columns |= {name: totals.take(positions).tolist() for name, totals in self.totals.items()}
        names = self.columns
        return [dict(zip(names, values, strict=True)) for values in zip(*map(columns.__getitem__, names), strict=True)]


def group(selection: Selection, names: Sequence[str], with_empty_apps: bool = False) -> Groups:
    """Groups the selection by the named dimensions. The groups are sorted by their values."""
    frame, selection = selection.frame, selection.grouped_by(names)
    secrets = SecretRows.of(selection) if any(name.startswith("cluster_label:") for name in names) else None
    dimensions = [_dimensions(selection, name, secrets) for name in names]
    keyed = [each for each, _ in dimensions]
    shown = {name: each for _, columns in dimensions for name, each in columns.items()}
    bundles = _bundles_by(selection, keyed, secrets, with_empty_apps)
    key, _ = combined(each.ranks(bundles.rows[each.part]) for each in keyed)
    apps, spread = frame["identity"].codes(bundles.rows["entries"]), 1
    # One app's bundles are next to each other and a stable sort keeps them so; in history an app has many entries.
    if frame.is_history:
        spread = max(frame["identity"].size, 1)
        key = np.unique(key, return_inverse=True)[1] * spread + apps
    order = sort_in_place(key)
    key //= spread
    starts, is_another_app = run_starts(key), is_run_start(apps[order])
    del key, apps
    is_another_app[starts] = True
    totals: dict[str, Ints] = {
        "resources": np.add.reduceat(bundles.resources[order], starts, dtype=np.int32),
        "apps": np.add.reduceat(is_another_app, starts, dtype=np.int32),
    }
    first = order[starts]
    del order, starts
    return Groups(shown, {part: bundles.rows.pop(part)[first] for part in list(bundles.rows)}, totals)
