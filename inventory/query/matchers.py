"""The ways in which a filter compares its values with a dimension.

A matcher marks the rows that match the condition's values. For `NAME__not` the caller inverts the result.
"""

import re
from collections.abc import Callable, Collection, Mapping

import numpy as np

from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER
from inventory.argocd.repositories import address_key
from inventory.argocd.tags import image_parts, without_docker_hub
from inventory.index.columns import Bools, Dimension
from inventory.index.frame import Frame
from inventory.index.places import Place, shown_name
from inventory.kube.objects import SECRET_TYPE_LABEL
from inventory.kube.selectors import Selector
from inventory.query.errors import BadQuery
from inventory.query.filters import Condition
from inventory.query.fleet import Fleet
from inventory.query.patterns import PatternTooSlow
from inventory.query.ranges import VersionRange

Matcher = Callable[[Fleet, Dimension, Condition], Bools]

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORTEST_COMMIT_PREFIX = 7


def equal(fleet: Fleet, dimension: Dimension, condition: Condition) -> Bools:
    return dimension.among(condition.values)


def equal_in_any_case(fleet: Fleet, dimension: Dimension, condition: Condition) -> Bools:
    wanted = {value.lower() for value in condition.values}
    return dimension.where(lambda word: word.lower() in wanted)


def containing(fleet: Fleet, dimension: Dimension, condition: Condition) -> Bools:
    found = np.zeros(dimension.size, bool)
    for part in {value.lower() for value in condition.values}:
        found |= dimension.vocabulary.containing(part, dimension.size)
    return dimension.having(found)


def not_before(fleet: Fleet, times: Dimension, condition: Condition) -> Bools:
    start = max(condition.values)
    return times.where(lambda time: time >= start)


def not_after(fleet: Fleet, times: Dimension, condition: Condition) -> Bools:
    end = min(condition.values)
    return times.where(lambda time: time <= end)


def api_group(fleet: Fleet, groups: Dimension, condition: Condition) -> Bools:
    return groups.where(lambda group: condition.matches(group) or condition.matches(group or "core"))


def qualified_name(fleet: Fleet, names: Dimension, condition: Condition) -> Bools:
    """Matches an Application or its ApplicationSet by `name` or by `namespace/name`."""
    found = names.among(condition.values)
    for namespace, slash, name in (value.partition("/") for value in condition.values):
        if slash:
            found = found | (names.among([name]) & fleet.frame["app_namespace"].among([namespace]))
    return found


def _image_spellings(image: str) -> set[str]:
    """Returns the forms that match an image: with and without its tag, and with and without its digest."""
    bare, tag, digest = image_parts(image)
    tagged = f"{bare}:{tag}" if tag else bare
    return {tagged, bare, f"{tagged}@{digest}", f"{bare}@{digest}"}


def image(fleet: Fleet, images: Dimension, condition: Condition) -> Bools:
    wanted = {without_docker_hub(value) for value in condition.values}
    names = {image_parts(each)[0] for each in wanted} | wanted
    return images.where(lambda each: image_parts(each)[0] in names and not wanted.isdisjoint(_image_spellings(each)))


def repository(fleet: Fleet, urls: Dimension, condition: Condition) -> Bools:
    wanted = set(map(address_key, condition.values))
    return urls.where(lambda url: address_key(url) in wanted)


def is_revision(values: Collection[str]) -> Callable[[str], bool]:
    """Returns a test of whether a revision is one of these, or a commit that starts with one."""
    prefixes = tuple(value for value in values if len(value) >= _SHORTEST_COMMIT_PREFIX)
    return lambda each: each in values or (each.startswith(prefixes) and bool(_COMMIT.fullmatch(each)))


def revision(fleet: Fleet, revisions: Dimension, condition: Condition) -> Bools:
    return revisions.where(is_revision(condition.values))


def names_a_revision(filter_name: str, word: str) -> bool:
    """An empty target is the default branch, but an empty tag or deployed revision means that nothing runs."""
    return bool(word) or filter_name == "target"


def version_or_range(fleet: Fleet, tags: Dimension, condition: Condition) -> Bools:
    ranges = [each for each in condition.values if isinstance(each, VersionRange)]
    plain = condition._replace(values=tuple(each for each in condition.values if isinstance(each, str)))
    found = (equal if condition.name == "image_tag" else revision)(fleet, tags, plain)
    if ranges:
        found |= tags.where(
            lambda tag: names_a_revision(condition.name, tag) and any(each.matches(tag) for each in ranges)
        )
    return found


def regex(names: Dimension, condition: Condition) -> Bools:
    try:
        found: Bools = np.logical_or.reduce([pattern.rows_of(names) for pattern in condition.values])
    except PatternTooSlow as error:
        raise BadQuery(f"bad value for `{condition.name}__regex`: {error}") from None
    return found


def _selected_by(frame: Frame, selector: Selector | None) -> Bools:
    if selector is None:
        return ~frame.entries_with("labels", np.ones(len(frame.slots["labels"]), bool))
    found = np.ones(len(frame.alive), bool)
    for requirement in selector.requirements:
        found &= frame.label(requirement.key).where(requirement.holds_for)
    return found


def app_labels(fleet: Fleet, labels: Dimension, condition: Condition) -> Bools:
    """Marks Applications, not single labels. Every selector must match, but any one is enough to exclude."""
    selected = [_selected_by(fleet.frame, selector) for selector in condition.values]
    found: Bools = np.logical_or.reduce(selected) if condition.negated else np.logical_and.reduce(selected)
    return found


def instance(fleet: Fleet, places: Dimension, condition: Condition) -> Bools:
    return places.where(lambda place: condition.matches(place.instance))


def names_of(fleet: Fleet, place: Place) -> set[str]:
    """Returns each value of `cluster` that finds a place."""
    names = {place.name, place.server or place.name, place.id}
    if place.server == IN_CLUSTER_SERVER:
        names.add(IN_CLUSTER_NAME)
    if len(place.secrets) > 1 and fleet.sees_place(place):
        names.update(map(shown_name, place.secrets))
    return names


def cluster(fleet: Fleet, places: Dimension, condition: Condition) -> Bools:
    if condition.is_regex:
        # Not the URL or the id, where `prod` would also find every cluster in the domain prod.example.com.
        return places.where(
            lambda place: any(
                map(condition.matches, {place.name, *(names_of(fleet, place) - {place.server, place.id})})
            )
        )
    wanted = {value.rstrip("/") for value in condition.values}
    return places.where(lambda place: not wanted.isdisjoint(names_of(fleet, place)))


def labels_match(labels: Mapping[str, str], selector: Selector | None) -> bool:
    if selector is None:
        return not labels.keys() - {SECRET_TYPE_LABEL}
    return selector.matches(labels)


def cluster_labels(fleet: Fleet, places: Dimension, condition: Condition) -> Bools:
    """Matches clusters by their secrets' labels. Every selector must match, but any one is enough to exclude."""
    combine = any if condition.negated else all

    def matches(place: Place) -> bool:
        if not fleet.sees_place(place):
            # Left out either way, since even a negation would reveal something of its labels.
            return condition.negated
        return any(combine(labels_match(labels, each) for each in condition.values) for labels in place.label_sets)

    return places.where(matches)
