"""Warns of a filter's value that matches nothing but is close to one that does.

Both "matches nothing" and "close to" count only what the viewer may see, so a warning tells nothing of the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from inventory.argocd.tags import image_name, image_parts, image_tag
from inventory.formats.tables import Row
from inventory.index.columns import Bools
from inventory.index.names import Names
from inventory.kube.objects import object_name
from inventory.kube.selectors import Requirement, Selector
from inventory.query import matchers, resemblance
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FLEET_FILTERS, HISTORY_ONLY, FleetFilter, On
from inventory.query.resemblance import closest
from inventory.query.selection import Selection, known_places, select
from inventory.warnings import Caveat, WarningCode
from inventory.wording import listed

NEAR_MISS = WarningCode("near-miss")

_MOST_SEARCHES = 5  # values of one filter that are looked into, of those that are not spelled as a visible one is
_MOST_CANDIDATES = 2000
_MOST_ROWS = 20_000
_MEASURES: dict[str, resemblance.Measure] = {
    "image": resemblance.by_image,
    "repo": resemblance.by_address,
    "cluster": resemblance.by_address,
    "revision": resemblance.by_revision,
    **dict.fromkeys(("deployed", "target", "image_tag"), resemblance.by_revision),
    "kind": resemblance.by_kind,
}


def near_misses(fleets: Sequence[Fleet], criteria: Criteria, has_match: bool) -> Iterator[Caveat]:
    """Yields the warnings for a question. A value is known if any of `fleets`, present or past, has it.

    `has_match` says that some row passed all the filters, which spares the check of those that have one value.
    """
    for name, negated, values in criteria.conditions:
        declared = FLEET_FILTERS.get(name)
        if declared is None or name == "instance":
            continue
        is_proven = has_match and not negated
        if isinstance(values[0], Selector):
            requirements = (each for selector in filter(None, values) for each in selector.requirements)
            doubtful = [each for each in requirements if not (is_proven and _needs_its_label(each))]
            misses = _label_misses(fleets, declared, doubtful) if doubtful else iter(())
        elif declared.groups and not (is_proven and len(values) == 1):
            misses = _value_misses(fleets, declared, [each for each in values if isinstance(each, str)])
        else:
            continue
        yield from (_near_miss(name, value, close) for value, close in islice(misses, _MOST_SEARCHES) if close)
    if not has_match:
        yield from _other_image_names(fleets[0], criteria)


def _near_miss(name: str, value: str, close: list[str]) -> Caveat:
    verb = "is" if len(close) == 1 else "are"
    return NEAR_MISS.warning(f"No {name} matches `{value}`, but {listed(close)} {verb} close.")


def unknown_instances(fleet: Fleet, criteria: Criteria) -> Iterator[Caveat]:
    """Every viewer knows the instances' names, so even a name that is close to none gets a warning."""
    asked = (each for condition in criteria.only(["instance"]).conditions for each in condition.values)
    unknown = dict.fromkeys(each for each in asked if each and isinstance(each, str) and each not in fleet.instances)
    for value in islice(unknown, _MOST_SEARCHES if fleet.instances else 0):
        if close := closest(value, fleet.instances, resemblance.by_word_start):
            yield _near_miss("instance", value, close)
        else:
            yield NEAR_MISS.warning(f"No instance matches `{value}`; there are {listed(fleet.instances)}.")


def misses_among(rows: Iterable[Row], criteria: Criteria) -> Iterator[Caveat]:
    """For the filters of a plain list, which are named after the keys of its rows. `rows` are unfiltered."""
    read = list(islice(rows, _MOST_ROWS + 1))
    for name in sorted(criteria.names()) if len(read) <= _MOST_ROWS else ():
        words = {word for row in read if isinstance(word := row.get(name), str)}
        unknown = dict.fromkeys(each for each in criteria.values(name) if each and each not in words)
        misses = ((each, closest(each, words)) for each in islice(unknown, _MOST_SEARCHES))
        yield from (_near_miss(name, value, close) for value, close in misses if close)


def _other_image_names(fleet: Fleet, criteria: Criteria) -> Iterator[Caveat]:
    """An image that runs under its own name may also run from a mirror, and only there pass the other filters."""
    declared = FLEET_FILTERS["image"]
    asked = [each for each in criteria.values("image")[:_MOST_SEARCHES] if each and _matches(fleet, declared, each)]
    if not asked:
        return
    others = Selection(fleet, criteria.only(FLEET_FILTERS.keys() - HISTORY_ONLY - {"image"}))
    passing = others.matching_items("images") & others.apps.take(fleet.frame.slots["images"])
    rest = passing & ~declared.matching_rows(fleet, Condition("image", False, tuple(asked)))
    images = set(fleet.frame["image"].values(np.flatnonzero(rest)))
    for value in asked:
        name, tag, _ = image_parts(value)
        renamed = (each for each in images if image_name(each) != name and tag in ("", image_tag(each)))
        if close := closest(value, renamed, resemblance.by_image):
            yield NEAR_MISS.warning(f"`{value}` leaves out images with a similar name, such as {listed(close)}.")


def _value_misses(
    fleets: Sequence[Fleet], declared: FleetFilter, values: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Yields each value that is not spelled as a visible one is, with those close to it if it matches nothing."""
    for value in filter(None, dict.fromkeys(values)):
        if any(_is_visible_word(fleet, declared, value) for fleet in fleets):
            continue
        if any(_matches(fleet, declared, value) for fleet in fleets):
            yield value, []
        else:
            words = [word for fleet in fleets for word in _candidates(fleet, declared, value)]
            measure = _MEASURES.get(declared.field_name, resemblance.by_spelling)
            yield value, [] if value in words else closest(value, words, measure)


def _any_visible(fleet: Fleet, part: str, rows: Bools) -> bool:
    if part == "entries":
        return bool((rows & fleet.visible).any())
    if not rows.any():
        return False
    owners = fleet.frame.slots[part]
    return bool(fleet.visible[owners[rows.argmax()]] or fleet.visible[owners[rows]].any())


def _is_visible_word(fleet: Fleet, declared: FleetFilter, value: str) -> bool:
    dimension = declared.dimension(fleet.frame)
    return _any_visible(fleet, dimension.part, dimension.among([value]))


def _matches(fleet: Fleet, declared: FleetFilter, value: str) -> bool:
    rows = declared.matching_rows(fleet, Condition(declared.field_name, False, (value,)))
    if _any_visible(fleet, declared.dimension(fleet.frame).part, rows):
        return True
    return declared.scope is On.CLUSTER and bool(select(fleet, **{declared.field_name: value}).clusters)


def _candidates(fleet: Fleet, declared: FleetFilter, value: str) -> list[str]:
    """Returns the visible values of a filter; of resource names, only those that resemble the value."""
    name, frame = declared.field_name, fleet.frame
    if name == "cluster":
        return [each for place in known_places(fleet) for each in matchers.names_of(fleet, place) - {place.id}]
    dimension = declared.dimension(frame)
    if isinstance(dimension.vocabulary, Names):
        rows = np.flatnonzero(dimension.having(dimension.vocabulary.resembling(value, dimension.size)))
        codes = np.unique(dimension.codes(rows[fleet.visible[frame.slots[dimension.part][rows]]]))
        return [dimension.vocabulary[code] for code in codes[:_MOST_CANDIDATES].tolist()]
    codes = np.flatnonzero(np.bincount(dimension.codes(select(fleet).rows_of(dimension.part))))
    words = [dimension.vocabulary.words[code] for code in codes.tolist()]
    if name == "project":
        words += [object_name(each).name for _, each in fleet.projects()]
    elif name == "appset":
        names = [object_name(each) for _, each in fleet.appsets()]
        words += [f"{each.namespace}/{each.name}" if "/" in value else each.name for each in names]
    return words


def _needs_its_label(requirement: Requirement) -> bool:
    """Whether a row that meets the requirement proves that its key and all its values exist."""
    return requirement.operator not in ("NotIn", "DoesNotExist") and len(requirement.values) <= 1


def _labels(fleet: Fleet, declared: FleetFilter) -> Iterator[tuple[str, str]]:
    if declared.scope is not On.CLUSTER:
        return iter(select(fleet).distinct("label"))
    seen = filter(fleet.sees_place, known_places(fleet))
    return (pair for place in seen for labels in place.label_sets for pair in labels.items())


def _label_misses(
    fleets: Sequence[Fleet], declared: FleetFilter, requirements: Sequence[Requirement]
) -> Iterator[tuple[str, list[str]]]:
    values_by_key: dict[str, set[str]] = {}
    for key, value in (pair for fleet in fleets for pair in _labels(fleet, declared)):
        values_by_key.setdefault(key, set()).add(value)
    for requirement in dict.fromkeys(requirements):
        key = requirement.key
        if key not in values_by_key:
            yield key, closest(key, values_by_key)
        elif requirement.operator in ("In", "NotIn"):
            for value in sorted(set(requirement.values) - values_by_key[key]):
                yield (
                    f"{key}={value}",
                    [f"{key}={each}" for each in closest(value, values_by_key[key], resemblance.by_word_start)],
                )
