"""Why an ApplicationSet does, or does not, give a cluster an Application."""

from dataclasses import dataclass, replace
from datetime import datetime

from decisions.appset.evaluate import Evaluation, evaluate
from decisions.appset.generate import generator_context
from decisions.appset.generators.context import Environment
from decisions.appset.generators.run import explain_generator
from decisions.appset.generators.target import TargetCluster
from decisions.appset.model import AppSet
from decisions.base.errors import LimitExceeded, Unknown
from inventory.wording import listed

_REASONS_SHOWN = 25


@dataclass(frozen=True)
class ClusterExplanation:
    selected: bool | None  # None where that is unknown
    reasons: list[str]
    apps: list[str]


def explain(appset: AppSet, clusters: list[str], environment: Environment, now: datetime) -> list[ClusterExplanation]:
    """Explains the ApplicationSet for each cluster.

    A cluster is a name or a server URL, and need not be registered. The viewer must be allowed to get it.
    """
    guarded = not environment.access.all_clusters
    environment = replace(environment, access=replace(environment.access, all_clusters=True))
    result = evaluate(appset, environment)
    if result.halted:
        return [_of_halted(result, guarded)] * len(clusters)
    explanations = []
    for cluster in clusters:
        try:
            with generator_context(appset, environment) as context:
                explanations.append(_explain_for(TargetCluster(cluster, context, now, guarded), result))
        except LimitExceeded as limit:
            explanations.append(ClusterExplanation(None, [limit.as_reason()], []))
    return explanations


def _of_halted(result: Evaluation, guarded: bool) -> ClusterExplanation:
    """Explains an ApplicationSet that fails or is unknown. A cause can name any cluster, so `guarded` hides it."""
    hidden = "an admin can see the cause"
    if errors := result.generation.errors:
        lead = "the ApplicationSet fails, so Argo CD changes none of its Applications"
        causes = [hidden] if guarded else map(str, errors)
        return ClusterExplanation(False, [f"{lead}: {cause}" for cause in causes], [])
    unknown = [Unknown(hidden)] if guarded else result.generation.unknown
    return ClusterExplanation(None, [each.as_reason() for each in unknown], [])


def _explain_for(target: TargetCluster, result: Evaluation) -> ClusterExplanation:
    names = sorted({app.name for app in result.generation.apps if target.is_destination_of(app.application)})
    valid = [name for name in names if name in result.valid]
    noun = "Applications" if len(valid) > 1 else "Application"
    reasons = [f"it gets the {noun} {listed(valid)}"] if valid else []
    reasons += (
        f"Argo CD leaves an invalid Application alone: {result.invalid[name].reason}"
        for name in names
        if name not in result.valid
    )
    generators = result.appset.spec["generators"]
    for index, generator in enumerate(generators):
        prefix = f"generator {index + 1}: " if len(generators) > 1 else ""
        reasons += (prefix + reason for reason in explain_generator(generator, target))
    if not names and any(target.is_named_in(app.params) for app in result.generation.apps):
        reasons.append("a parameter set names it, but the template's `destination` is another cluster")
    elif not names and "{{" not in str(result.appset.spec["template"]["spec"]["destination"]):
        reasons.append("the template's `destination` is fixed, and is another cluster")
    reasons = list(dict.fromkeys(reasons)) or ["the ApplicationSet has no generator that gives anything"]
    more = [f"and {len(reasons) - _REASONS_SHOWN} more"] if len(reasons) > _REASONS_SHOWN else []
    return ClusterExplanation(bool(valid), reasons[:_REASONS_SHOWN] + more, valid)
