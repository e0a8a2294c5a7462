"""Why an ApplicationSet does, or does not, give a cluster an Application."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from decisions import ocm
from decisions.appset.evaluate import Evaluation, evaluate
from decisions.appset.generate import generator_context
from decisions.appset.generators.clusters import selects_all
from decisions.appset.generators.context import Context, Environment
from decisions.appset.generators.decision_resources import read_decisions
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.interpolation import Interpolation
from decisions.appset.generators.run import child_params, merge_key, post_selector, unselected_params
from decisions.appset.generators.secrets import cluster_selector
from decisions.appset.generators.tree import Generator, kinds_of, read_child, terminals
from decisions.appset.model import AppSet
from decisions.base.errors import LimitExceeded
from decisions.languages.templates.renderer import Params
from decisions.ocm.explain import explain_cluster
from decisions.ocm.hub import placement_of
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, RegisteredCluster, UnknownDestination
from inventory.kube.objects import Object, annotations_of, group_kind
from inventory.wording import listed

_PAIRINGS_EXPLAINED = 50
_REASONS_SHOWN = 25


@dataclass(frozen=True)
class ClusterExplanation:
    selected: bool | None  # None where that is unknown
    reasons: list[str]
    apps: list[str]


def explain(appset: AppSet, clusters: list[str], environment: Environment, now: datetime) -> list[ClusterExplanation]:
    """A cluster is a name or a server URL, and need not be registered. The viewer must be allowed to get it."""
    guarded = not environment.access.all_clusters
    environment = replace(environment, access=replace(environment.access, all_clusters=True))
    result = evaluate(appset, environment)
    if result.halted:
        return [_of_halted(result, guarded)] * len(clusters)
    explanations = []
    for cluster in clusters:
        try:
            with generator_context(appset, environment) as context:
                explanations.append(_Explainer(cluster, context, now, guarded).explain(result))
        except LimitExceeded as limit:
            explanations.append(ClusterExplanation(None, [f"unknown: {limit}"], []))
    return explanations


def _of_halted(result: Evaluation, guarded: bool) -> ClusterExplanation:
    """A cause can name any cluster, so it is kept from a viewer who may not see them all."""
    errors = result.generation.errors
    lead = "the ApplicationSet fails, so Argo CD changes none of its Applications" if errors else "unknown"
    causes = ["an admin can see the cause"] if guarded else map(str, errors or result.generation.unknown)
    return ClusterExplanation(False if errors else None, [f"{lead}: {cause}" for cause in causes], [])


class _Explainer:
    def __init__(self, cluster: str, context: Context, now: datetime, guarded: bool) -> None:
        self._context = context
        self._guarded = guarded
        self._snapshot = context.environment.snapshot
        self._now = now
        registry = self._snapshot.clusters
        known = (*registry.clusters, *registry.with_secret)
        self._cluster: RegisteredCluster | None = next(
            (each for each in known if cluster.rstrip("/") in (each.name, each.server)), None
        )
        self._name = self._cluster.name if self._cluster else cluster
        self._spellings = {cluster, self._name, self._cluster.server if self._cluster else cluster} - {""}

    def explain(self, result: Evaluation) -> ClusterExplanation:
        names = sorted({app.name for app in result.generation.apps if self._goes_here(app.application)})
        valid = [name for name in names if name in result.valid]
        reasons = [f"it gets the Application{'s' * (len(valid) > 1)} {listed(valid)}"] if valid else []
        reasons += (
            f"Argo CD leaves an invalid Application alone: {result.invalid[name].reason}"
            for name in names
            if name not in result.valid
        )
        generators = result.appset.spec["generators"]
        for index, generator in enumerate(generators):
            prefix = f"generator {index + 1}: " if len(generators) > 1 else ""
            reasons += (prefix + reason for reason in self._generator(generator))
        if not names and any(self._names_it(app.params) for app in result.generation.apps):
            reasons.append("a parameter set names it, but the template's `destination` is another cluster")
        elif not names and "{{" not in str(result.appset.spec["template"]["spec"]["destination"]):
            reasons.append("the template's `destination` is fixed, and is another cluster")
        reasons = list(dict.fromkeys(reasons)) or ["the ApplicationSet has no generator that gives anything"]
        more = [f"and {len(reasons) - _REASONS_SHOWN} more"] if len(reasons) > _REASONS_SHOWN else []
        return ClusterExplanation(bool(valid), reasons[:_REASONS_SHOWN] + more, valid)

    def _goes_here(self, application: Object) -> bool:
        if pulled_by := annotations_of(application).get(PULL_MODEL_ANNOTATION):
            return pulled_by in self._spellings
        destination = application["spec"]["destination"]
        name, server = destination.get("name", ""), destination.get("server", "")
        try:
            return self._snapshot.clusters.resolve(name, server).server in self._spellings
        except UnknownDestination:
            return not self._spellings.isdisjoint((name, server.rstrip("/")))

    def _names_it(self, row: Params) -> bool:
        # A label's value may equal the name of some other cluster.
        values = (value for key, value in flatten(row).items() if not key.startswith("metadata."))
        return any(value.rstrip("/") in self._spellings for value in values)

    def _generator(self, generator: Generator) -> Iterator[str]:
        for kind in kinds_of(generator):
            spec = generator[kind]
            rows = [row for row in unselected_params(kind, spec, self._context) if self._names_it(row)]
            match kind:
                case "clusters":
                    yield from self._clusters(spec)
                case "clusterDecisionResource":
                    yield from self._decisions(spec)
                case "matrix":
                    yield from self._matrix(spec)
                case "merge":
                    yield from self._merge(spec)
                case "list":
                    yield f"{'an' if rows else 'no'} element of the list names it"
                case _:
                    yield f"{'a' if rows else 'no'} path or file of the git generator names it"
            if "selector" in generator and rows:
                misses = [post_selector(generator).why_not(flatten(row), "parameter") for row in rows]
                if all(misses):
                    yield from (f"dropped by the post-selector: {reason}" for miss in misses for reason in miss)
                else:
                    yield "the post-selector keeps it"

    def _clusters(self, spec: dict[str, Any]) -> Iterator[str]:
        selector = cluster_selector(spec)
        if self._cluster is None:
            yield f"no cluster secret has the name or server `{self._name}`, so the clusters generator does not see it"
        elif selects_all(spec):
            yield "the clusters generator has no selector, so it takes every cluster"
        elif not self._cluster.secret:
            yield "Argo CD's own cluster has no secret, so it only joins a clusters generator that has no selector"
        elif misses := selector.why_not(self._cluster.labels):
            yield from misses
        else:
            labels = self._cluster.labels
            facts = (
                f"`{each.key}` is " + (f"`{labels[each.key]}`" if each.key in labels else "not set")
                for each in selector.requirements
            )
            yield f"its labels match the selector: {', '.join(facts) or 'it is a cluster secret'}"

    def _decisions(self, spec: dict[str, Any]) -> Iterator[str]:
        result = read_decisions(self._snapshot, spec)
        decided = [each for each in result.decisions if each.cluster == self._name]
        names = listed(obj["metadata"]["name"] for obj in ([each.source for each in decided] or result.objects))
        if not result.duck.match_key:
            yield "the generator's ConfigMap has no `matchKey`, so it gives no cluster"
        elif not decided:
            yield f"it is not listed in the decision {names}"
        elif decided[0].server is None:
            yield f"it is listed in the decision {names}, but no cluster secret has the name `{self._name}`"
        else:
            yield f"it is listed in the decision {names}"
        decisions = (obj for obj in result.objects if group_kind(obj) == ocm.PLACEMENT_DECISION)
        for placement in sorted(set(map(placement_of, decisions))):
            if not self._guarded and self._snapshot.get(ocm.PLACEMENT, *placement):
                reasons = explain_cluster(self._snapshot, placement, self._name, self._now)
                yield from (f"Placement `{placement}`: {reason}" for reason in reasons)

    def _child(self, child: Generator, sibling_has_clusters: bool) -> Iterator[str]:
        """A list of add-ons beside a generator of clusters has nothing to say about a cluster."""
        rows = child_params(child, self._context)
        if not sibling_has_clusters or _gives_clusters(child) or not rows or any(map(self._names_it, rows)):
            yield from self._generator(child)

    def _matrix(self, spec: dict[str, Any]) -> Iterator[str]:
        first = read_child(spec["generators"][0])
        firsts = child_params(first, self._context)
        own = [row for row in firsts if self._names_it(row)]
        second = read_child(spec["generators"][1]) if firsts else {}
        yield from self._child(first, _gives_clusters(second))
        if not firsts:
            yield "the first generator of the matrix gives nothing, so the matrix gives nothing"
        if _gives_clusters(first) and not own:
            return
        interpolation, paired = Interpolation(second, self._context.renderer), False
        for row in (own or firsts)[:_PAIRINGS_EXPLAINED]:
            child = interpolation.apply(row)
            paired = paired or bool(child_params(child, self._context))
            if not own or _gives_clusters(child):
                yield from self._generator(child)
        if own and not paired:
            yield "dropped by the matrix: its second generator gives nothing to pair it with"

    def _merge(self, spec: dict[str, Any]) -> Iterator[str]:
        base, *overrides = map(read_child, spec["generators"])
        keys = spec["mergeKeys"]
        yield from self._generator(base)
        rows = child_params(base, self._context)
        present = {merge_key(row, keys) for row in rows}
        own = {merge_key(row, keys) for row in rows if self._names_it(row)}
        for number, override in enumerate(overrides, 2):
            for row in child_params(override, self._context):
                if merge_key(row, keys) in own:
                    yield f"generator {number} of the merge overrides some of its parameters"
                elif self._names_it(row) and merge_key(row, keys) not in present:
                    yield f"dropped by the merge: no row with this {listed(keys)} in its first generator"


def _gives_clusters(generator: Generator) -> bool:
    return any(kind in ("clusters", "clusterDecisionResource") for _, kind, _ in terminals([generator]))
