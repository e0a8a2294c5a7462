"""Groups a selection by one or two dimensions, and counts the resources and apps of each group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inventory.argocd.repositories import address_key
from inventory.formats.tables import Row
from inventory.index.columns import Dimension, Ints, is_run_start, look_up, pieces, spans
from inventory.index.sorting import SortKey, combined, directed, sort_in_place
from inventory.kube.selectors import is_label_key
from inventory.query.errors import BadQuery
from inventory.query.filters import Criteria
from inventory.query.fleet_filters import FLEET_FILTERS, HISTORY_ONLY
from inventory.query.label_dimensions import SECRETS, SecretRows
from inventory.query.selection import Selection, select
from inventory.query.tally import Pairs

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
    spellings = {address_key(url): url for url in sorted(select(selection.fleet).distinct("repo"), reverse=True)}
    return selection.frame["repo"].derive(lambda url: spellings.get(address_key(url), url))


def _dimensions(selection: Selection, name: str, secrets: SecretRows | None) -> tuple[Dimension, dict[str, Dimension]]:
    """Returns the dimension that keys the groups of one value of `by`, and those of its columns."""
    frame = selection.frame
    family, colon, key = name.partition(":")
    if colon:
        values = secrets.label(key) if secrets and family == "cluster_label" else frame.label(key)
        keyed = values.derive(lambda value: (value is not None, value or ""))
        return keyed, {name: keyed.derive(lambda pair: pair[1]), f"has_{name}": keyed.derive(lambda pair: pair[0])}
    if name in _QUALIFIED:
        key, columns = _QUALIFIED[name]
        # The frame's `instance` comes from another column than the app's name does.
        return frame[key], {each: frame["app_instance" if each == "instance" else each] for each in columns}
    keyed = _repositories(selection) if name == "repo" else FLEET_FILTERS[name].dimension(frame)
    return keyed, {name: keyed}


def _app_rows(
    selection: Selection, dimensions: list[Dimension], secrets: SecretRows | None, slots: Ints
) -> dict[str, Ints]:
    """Repeats each app for every image, source or cluster secret that it has in the dimensions, as an SQL join would.

    An app with three images counts under each. With `chart=X`, `by=revision` is that chart's revision. Returns, for
    each part of the frame, the row of each combination.
    """
    frame, joined = selection.frame, {"entries": slots}
    for part in {each.part for each in dimensions} - {"entries", "resources"}:
        if secrets and part == SECRETS:
            owners, rows = secrets.owners, np.arange(len(secrets.owners))
        else:
            owners, rows = frame.slots[part], np.flatnonzero(selection.matching_items(part))
        values = ((each.codes(rows), each.size) for each in dimensions if each.part == part)
        key, _ = combined([(owners.take(rows), len(frame.alive)), *values])
        rows = rows.take(sort_in_place(key))[is_run_start(key)]
        joined = _repeated(joined, part, rows, np.bincount(owners.take(rows), minlength=len(frame.alive)))
    return joined


def _repeated(joined: dict[str, Ints], part: str, rows: Ints, by_entry: Ints) -> dict[str, Ints]:
    """Joins rows of one more part. They are in the order of their apps, and `by_entry` says how many each has."""
    sizes = by_entry.take(joined["entries"])
    places = spans((np.cumsum(by_entry) - by_entry).take(joined["entries"]), sizes)
    return {**{name: each.repeat(sizes) for name, each in joined.items()}, part: rows.take(places)}


def members(
    selection: Selection, name: str, others: list[Dimension]
) -> tuple[Dimension, dict[str, Dimension], dict[str, Ints]]:
    """Lists each matching app once for each of its combinations of a value of `by` and of other dimensions.

    Returns the dimension that keys the value, those of its columns, and each combination's row in each part.
    """
    secrets = SecretRows.of(selection) if name.startswith("cluster_label:") else None
    keyed, columns = _dimensions(selection, name, secrets)
    joined = _app_rows(selection, [keyed, *others], secrets, selection.app_slots)
    if keyed.part == "resources":
        key, _ = combined([(selection.owners, len(selection.apps)), (keyed.codes(selection.rows), keyed.size)])
        rows = selection.rows.take(sort_in_place(key)[is_run_start(key)])
        by_entry = np.bincount(selection.frame.slots["resources"].take(rows), minlength=len(selection.apps))
        joined = _repeated(joined, "resources", rows, by_entry)
    return keyed, columns, joined


class _Axis(NamedTuple):
    """One of the dimensions of a grouping. A group's key holds the rank of its value, times `stride`."""

    keyed: Dimension
    columns: dict[str, Dimension]  # they are derived from the same column as `keyed`
    ranks: Ints  # by the codes of that column
    bound: int
    stride: int

    def bases(self, keys: Ints) -> Ints:
        """For each group, one code of the column that has its value."""
        ranks = keys // self.stride % self.bound
        # A page needs few of the values, and there can be a million.
        is_needed, by_rank = np.zeros(self.bound, bool), np.empty(self.bound, np.int32)
        is_needed[ranks] = True
        codes = np.flatnonzero(look_up(is_needed, self.ranks))
        by_rank[self.ranks.take(codes)] = codes
        return by_rank.take(ranks)


class Groups(NamedTuple):
    """Groups, in the order of their values."""

    axes: list[_Axis]
    keys: Ints
    totals: dict[str, Ints]  # resources and apps

    @property
    def columns(self) -> list[str]:
        """A row's keys. Those that only tell groups of one name apart come last."""
        names = [*(name for axis in self.axes for name in axis.columns), *self.totals]
        return sorted(dict.fromkeys(names), key=lambda name: name.startswith(("has_", "cluster_id")))

    def dimensions(self, positions: Ints | slice = slice(None)) -> dict[str, Dimension]:
        """The columns of some groups, each as a dimension that has a row for each of them."""
        bases = [axis.bases(self.keys[positions]) for axis in self.axes]
        return {
            name: replace(column, part="groups", base=base)
            for axis, base in zip(self.axes, bases, strict=True)
            for name, column in axis.columns.items()
        }

    def sort_key(self, name: str, descending: bool) -> SortKey:
        def key(positions: Ints) -> tuple[Ints, int]:
            if name in self.totals:
                totals = self.totals[name]
                return directed((look_up(totals, positions), int(totals.max(initial=0)) + 1), descending)
            return directed(self.dimensions(positions)[name].ranks(np.arange(len(positions))), descending)

        return key

    def rows(self, positions: Ints) -> list[Row]:
        columns = {name: each.values(np.arange(len(positions))) for name, each in self.dimensions(positions).items()}
        columns |= {name: totals.take(positions).tolist() for name, totals in self.totals.items()}
        names = self.columns
        return [dict(zip(names, values, strict=True)) for values in zip(*map(columns.__getitem__, names), strict=True)]


def _axes(dimensions: list[tuple[Dimension, dict[str, Dimension]]]) -> list[_Axis]:
    axes: list[_Axis] = []
    for keyed, columns in reversed(dimensions):
        ranks = keyed.vocabulary.ranks()
        by_base = ranks[: keyed.size] if keyed.mapping is None else ranks.take(keyed.mapping)
        axes.insert(
            0, _Axis(keyed, columns, by_base, max(len(ranks), 1), axes[0].stride * axes[0].bound if axes else 1)
        )
    return axes


def group(selection: Selection, names: Sequence[str], with_empty_apps: bool = False) -> Groups:
    """Groups the selection by the named dimensions."""
    frame, selection = selection.frame, selection.grouped_by(names)
    secrets = SecretRows.of(selection) if any(name.startswith("cluster_label:") for name in names) else None
    axes = _axes([_dimensions(selection, name, secrets) for name in names])
    on_resources = [axis for axis in axes if axis.keyed.part == "resources"]
    slots = np.flatnonzero(selection.apps if with_empty_apps and not on_resources else selection.sizes)
    joined = _app_rows(selection, [axis.keyed for axis in axes], secrets, slots)
    entries, bound = joined["entries"], axes[0].stride * axes[0].bound
    # In history an app has many entries, so apps are told apart by their names.
    pairs = Pairs(bound, frame["identity"].size)

    def key_parts(axis: _Axis, rows: Ints) -> Ints:
        return np.multiply(axis.ranks.take(axis.keyed.base.take(rows)), pairs.of(axis.stride), dtype=pairs.dtype)

    of_apps, sizes = frame["identity"].codes(entries).astype(pairs.dtype), selection.sizes.take(entries)
    for axis in axes:
        if axis.keyed.part != "resources":
            of_apps += key_parts(axis, joined[axis.keyed.part])
    if not on_resources:
        return Groups(axes, *pairs.tally_apps(of_apps, sizes))

    def of_resources(some: slice) -> Ints:
        rows, found = selection.resources_of(entries[some]), of_apps[some].repeat(sizes[some])
        for axis in on_resources:
            found += key_parts(axis, rows)
        return found

    return Groups(axes, *pairs.tally_resources(map(of_resources, pieces(sizes)), int(sizes.sum())))
