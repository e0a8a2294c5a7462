import pytest

from argoview.demo.fleet import STORY, instances
from inventory.query.access import OPERATOR
from inventory.query.answer import QUESTIONS
from inventory.query.errors import BadQuery
from inventory.query.filters import Match
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FLEET_FILTERS, On, ResourceFilters


def test_no_filter_of_any_list_lets_every_row_through(load):
    """A value and its negation together can match nothing, unless the filter is ignored."""
    for steps in (frozenset(), frozenset(STORY)):
        for name, objects in instances(steps).items():
            load(*objects, instance=name, prune=True)
    fleet, tried = Fleet(OPERATOR), 0

    for path, question in QUESTIONS.items():
        base = {"by": ["kind"]} if "by" in question.filters.base_filters else {}
        if path == "rollout/":
            continue  # it needs a repository, so its own tests try its filters
        if path == "compare/":
            base = {"a": [fleet.places[0].id], "b": [fleet.places[-1].id]}
        for name in (name for name, each in question.filters.base_filters.items() if each.negatable):
            assert question.ask(fleet, base).count, f"the demo has no row in {path}"
            for value in ("true", "added", "error", "degraded", "manual", "off"):
                try:
                    answer = question.ask(fleet, {**base, name: [value], f"{name}__not": [value]})
                except BadQuery:
                    continue
                assert answer.count == 0, f"{path} ignores `{name}`"
                tried += 1
                break
            else:
                pytest.fail(f"no sample value suits `{name}` of {path}")
            if question.filters.base_filters[name].takes_regex:
                assert not question.ask(fleet, {**base, f"{name}__regex": ["^nobody$"]}).count, (path, name)

    assert tried > len(FLEET_FILTERS)


def test_a_filter_on_the_fleet_cannot_be_declared_without_its_matcher():
    with pytest.raises(TypeError, match="`colour` of Mine must be a FleetFilter"):

        class Mine(ResourceFilters):
            colour = Match("Declared and no more.")


def test_the_scope_of_a_filter_agrees_with_its_dimension(db):
    frame, parts = Fleet(OPERATOR).frame, {On.IMAGE: "images", On.SOURCE: "sources", On.RESOURCE: "resources"}
    parts[On.CONDITION] = "conditions"

    for name, each in FLEET_FILTERS.items():
        if each.groups:
            assert each.dimension(frame).part == parts.get(each.scope, "entries"), name
