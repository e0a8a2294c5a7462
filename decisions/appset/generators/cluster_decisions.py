"""The clusterDecisionResource generator. `decision_resources.py` reads the objects that it points at."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from decisions import ocm
from decisions.appset.generators.context import Context
from decisions.appset.generators.decision_resources import (
    GENERATOR_KEY,
    is_templated,
    read_decisions,
    read_decisions_leniently,
    selects_any,
)
from decisions.appset.generators.inputs import ANY, GeneratorInputs
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import GENERATOR_VALUES, LABEL_SELECTOR, TEMPLATE
from decisions.appset.types.structs import INT, STRING, always, pointer, struct
from decisions.base.errors import ArgoError, Unknown
from decisions.languages.templates.renderer import Params
from decisions.ocm.engine import Scheduling
from decisions.ocm.explain import about_placement
from decisions.ocm.hub import Hub, placement_of
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, Object, group_kind, text_at
from inventory.wording import listed


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
    context.environment.require_all_clusters()
    result = read_decisions(context.environment.snapshot, spec)
    if result.kind in (APPLICATION_SET, APP_PROJECT):
        raise Unknown(f"argoview does not read {result.kind.kind}s as decisions")  # they have rights of their own
    if result.unknown:
        raise Unknown(result.unknown.reason)
    if result.error:
        raise ArgoError(result.error)
    rows = [dict(params) for params in result.params]
    for row in rows:
        if context.go_template and "values" in row and "values" in spec:
            raise ArgoError("a decision has a key `values`, which clashes with the generator's and crashes it")
        context.add_values(row, spec.get("values", {}))
    return rows


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    result = read_decisions(target.snapshot, spec)
    decided = [each for each in result.decisions if each.cluster in target.names]
    names = listed(dict.fromkeys(each.source_name for each in decided))
    if not result.duck.match_key:
        yield "the generator's ConfigMap has no `matchKey`, so it gives no cluster"
    elif not decided and target.hide_other_clusters:  # a decision can be named after a cluster
        yield "no decision that the generator reads lists it"
    elif not decided:
        yield f"it is not listed in the decision {listed(obj['metadata']['name'] for obj in result.objects)}"
    elif decided[0].server is None:
        yield f"it is listed in the decision {names}, but no cluster secret has the name `{target.name}`"
    else:
        target.is_taken_at_random |= any(each.name == decided[0].cluster for each in target.namesakes)
        yield f"it is listed in the decision {names}"
    yield from explain_placements(spec, target)


def explain_placements(spec: Object, target: TargetCluster) -> Iterator[str]:
    """Says why the Placements behind the generator's decisions select the cluster or not."""
    if target.hide_other_clusters:
        return
    snapshot = target.snapshot
    name = next((each for each in target.names if snapshot.get(ocm.MANAGED_CLUSTER, "", each)), target.name)
    objects = read_decisions_leniently(snapshot, spec).objects
    for placement in sorted({placement_of(obj) for obj in objects if group_kind(obj) == ocm.PLACEMENT_DECISION}):
        if found := snapshot.get(ocm.PLACEMENT, *placement):
            reasons = Scheduling(Hub(snapshot, target.now), found).explain(name).reasons
            yield from (about_placement(reason, f"Placement `{placement}`") for reason in reasons)


def _inputs(spec: Object) -> GeneratorInputs:
    config_map = ANY if is_templated(spec) else text_at(spec, "configMapRef")
    return GeneratorInputs(config_maps=(config_map,), decisions=partial(selects_any, spec))


def _set_empty_selector(spec: Object) -> None:
    """Turns a nil selector into an empty one, as rendering does. Argo CD then believes that a selector is set."""
    spec["labelSelector"] = {"matchLabels": {}, "matchExpressions": [], **spec.get("labelSelector", {})}


CLUSTER_DECISIONS = GeneratorKind(
    GENERATOR_KEY,
    schema=struct(
        configMapRef=always(STRING),
        name=STRING,
        requeueAfterSeconds=pointer(INT),
        labelSelector=LABEL_SELECTOR,
        template=TEMPLATE,
        values=GENERATOR_VALUES,
    ),
    params=_params,
    explain=_explain,
    inputs=_inputs,
    lists_clusters=True,
    after_interpolation=_set_empty_selector,
)
