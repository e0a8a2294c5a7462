"""Runs or explains one entry of `generators`, whatever its kind, and applies its post-selector."""

from collections.abc import Iterator
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.registry import GENERATORS, Generator, kinds_of
from decisions.appset.generators.target import TargetCluster
from decisions.base.errors import ArgoError, LimitExceeded, within
from decisions.base.limits import MAX_APPLICATIONS
from decisions.languages.templates.go.values import weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.selectors import Selector, SelectorError, from_label_selector


def post_selector(generator: Generator) -> Selector:
    try:
        return from_label_selector(generator.get("selector", {}), check_values=False)
    except SelectorError as error:
        raise ArgoError(str(error), ("selector",)) from None


def unselected_params(kind: str, spec: dict[str, Any], context: Context) -> list[Params]:
    with within(kind):
        rows = GENERATORS[kind].params(spec, context)
        check_row_count(len(rows))
        context.renderer.budget.spend(1 + len(rows) + sum(map(len, rows)) // 8)
        return rows


def selected_params(generator: Generator, kind: str, context: Context) -> list[Params]:
    if "selector" not in generator:
        return unselected_params(kind, generator[kind], context)
    selector = post_selector(generator)
    rows = unselected_params(kind, generator[kind], context)
    context.renderer.budget.spend(sum(map(weigh, rows)) // 4 + len(rows) * len(selector.requirements) // 4)
    return [row for row in rows if selector.matches(flatten(row))]


def check_row_count(count: int) -> None:
    if count > MAX_APPLICATIONS:
        raise LimitExceeded(f"there are more than the limit of {MAX_APPLICATIONS:,} parameter sets")


def child_params(child: Generator, context: Context) -> list[Params]:
    kinds = kinds_of(child)
    if len(kinds) != 1:
        found = " and ".join(kinds) or "none; a matrix or merge can be nested only once"
        raise ArgoError(f"a child must hold exactly one generator, but this holds {found}")
    return selected_params(child, kinds[0], context)


def explain_generator(generator: Generator, target: TargetCluster) -> Iterator[str]:
    """Says why the entry does or does not give the cluster."""
    for kind in kinds_of(generator):
        rows = [row for row in unselected_params(kind, generator[kind], target.context) if target.is_named_in(row)]
        yield from GENERATORS[kind].explain(generator[kind], target, rows)
        if "selector" in generator and rows:
            misses = [post_selector(generator).why_not(flatten(row), "parameter") for row in rows]
            if all(misses):
                yield from (f"it is dropped by the post-selector: {reason}" for miss in misses for reason in miss)
            else:
                yield "the post-selector keeps it"
