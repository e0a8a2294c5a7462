"""What each filter matches."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER, SECRET_TYPE_LABEL
from inventory.argocd.repositories import repository_key
from inventory.index.columns import Bools
from inventory.index.frame import Frame
from inventory.index.places import Place, shown_name
from inventory.kube.selectors import Selector
from inventory.query.filters import Condition
from inventory.query.fleet import Fleet

PLACE_FILTERS = ("instance", "cluster", "cluster_label")
SIDE_FILTERS = {"image": "images", "repo": "sources", "chart": "sources", "revision": "sources"}
APP_FILTERS = (
    *PLACE_FILTERS,
    *SIDE_FILTERS,
    *("app", "app_namespace", "label", "project", "appset", "app_sync", "app_health", "compared"),
    *("event", "since", "until"),
)
RESOURCE_FILTERS = ("group", "version", "kind", "namespace", "name", "q", "sync", "health", "hook", "requires_pruning")

_ANY_CASE = ("kind", "sync", "health", "app_sync", "app_health")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DOCKER_HUB = re.compile(r"^((index\.|registry-1\.)?docker\.io/)?(library/)?")


def _image_names(image: str) -> set[str]:
    """An image as written, without its digest, without its tag, and without both."""
    named, _, digest = _DOCKER_HUB.sub("", image).partition("@")
    bare = re.sub(r":[^/:]*$", "", named)
    return {named, bare, f"{named}@{digest}", f"{bare}@{digest}"}


def _word_test(name: str, values: tuple[Any, ...]) -> Callable[[Any], object] | None:
    """How a dimension's words are compared with a filter's values; None where they must be equal."""
    if name in _ANY_CASE:
        folded = {value.lower() for value in values}
        return lambda word: word.lower() in folded
    if name == "group":
        return lambda word: word in values or (word or "core") in values
    if name == "image":
        images = {_DOCKER_HUB.sub("", value) for value in values}
        return lambda word: not images.isdisjoint(_image_names(word))
    if name == "repo":
        repos = set(map(repository_key, values))
        return lambda word: repository_key(word) in repos
    if name == "revision":
        prefixes = tuple(value for value in values if len(value) >= 7)
        return lambda word: word in values or (word.startswith(prefixes) and _COMMIT.fullmatch(word) is not None)
    return None


def rows_matching(frame: Frame, name: str, values: tuple[Any, ...]) -> Bools:
    """The matching rows of the part of the frame that the filter is about."""
    if name == "q":
        names = frame["name"]
        found = np.zeros(names.size, bool)
        for part in {value.lower() for value in values}:
            found |= names.vocabulary.positions_of(part, names.size) >= 0
        return names.having(found)
    test = _word_test(name, values)
    return frame[name].where(test) if test else frame[name].among(values)


def _labels_match(labels: Mapping[str, str], selector: Selector | None) -> bool:
    if selector is None:
        return not labels.keys() - {SECRET_TYPE_LABEL}
    return selector.matches(labels)


def place_matches(fleet: Fleet, place: Place, condition: Condition) -> bool:
    name, negated, values = condition
    if name == "instance":
        return (place.instance in values) != negated
    if name == "cluster":
        known_as = {place.name, place.server or place.name}
        if place.server == IN_CLUSTER_SERVER:
            known_as.add(IN_CLUSTER_NAME)
        if len(place.secrets) > 1 and fleet.sees_place(place):
            known_as.update(map(shown_name, place.secrets))
        return any(value.rstrip("/") in known_as for value in values) != negated
    # Even a negation would tell the viewer something of labels that they may not read.
    if not fleet.sees_place(place):
        return False
    if negated:
        return not any(_labels_match(labels, each) for labels in place.label_sets for each in values)
    return any(all(_labels_match(labels, each) for each in values) for labels in place.label_sets)


def _selected_by(frame: Frame, selector: Selector | None) -> Bools:
    if selector is None:
        return ~frame.entries_with("labels", np.ones(len(frame.slots["labels"]), bool))
    found = np.ones(len(frame.alive), bool)
    for requirement in selector.requirements:
        found &= frame.label(requirement.key).where(requirement.holds_for)
    return found


def _named(frame: Frame, name: str, values: tuple[str, ...]) -> Bools:
    """Apps and their ApplicationSets go by `name` or by `namespace/name`."""
    found = frame[name].among(values)
    for namespace, slash, short in (value.partition("/") for value in values):
        if slash:
            found = found | (frame[name].among([short]) & frame["app_namespace"].among([namespace]))
    return found


def entries_matching(fleet: Fleet, condition: Condition) -> Bools:
    frame, (name, negated, values) = fleet.frame, condition
    if name in PLACE_FILTERS:
        return frame["place"].where(lambda place: place_matches(fleet, place, condition))
    if name == "label":
        each = [_selected_by(frame, selector) for selector in values]
        found = np.logical_or.reduce(each) if negated else np.logical_and.reduce(each)
    elif name in ("app", "appset"):
        found = _named(frame, name, values)
    elif name == "since":
        found = frame["at"].where(max(values).__le__)
    elif name == "until":
        found = frame["at"].where(min(values).__ge__)
    elif name in SIDE_FILTERS:
        found = frame.entries_with(SIDE_FILTERS[name], rows_matching(frame, name, values))
    else:
        found = rows_matching(frame, name, values)
    return ~found if negated else found


def resources_matching(frame: Frame, condition: Condition) -> Bools:
    found = rows_matching(frame, condition.name, condition.values)
    return ~found if condition.negated else found
