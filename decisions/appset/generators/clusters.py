"""The clusters generator, which gives a parameter set for each cluster secret that its selector matches."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.secrets import cluster_selector
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import GENERATOR_VALUES, LABEL_SELECTOR, TEMPLATE
from decisions.appset.types.structs import BOOL, struct
from decisions.base.errors import ArgoError
from decisions.languages.templates.go.names import normalize
from decisions.languages.templates.go.values import MapList, NilMapList, StringMap
from decisions.languages.templates.renderer import Params
from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER
from inventory.argocd.versions import CLUSTER_PROJECT_PARAMETER
from inventory.kube.objects import SECRET, Object, labels_of, map_at
from inventory.warnings import WarningCode

NO_CLUSTER_SECRETS = WarningCode("no-cluster-secrets")
AMBIGUOUS_CLUSTER = WarningCode("ambiguous-cluster")
RANDOM_ORDER = WarningCode("random-order")


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
    environment = context.environment
    selector = cluster_selector(spec)
    environment.require_all_clusters()
    if not environment.secrets.all and (not environment.has_instance or environment.snapshot.imported):
        message = "The input has no cluster secret, so the clusters generator sees at most Argo CD's own cluster."
        context.warn(NO_CLUSTER_SECRETS, message)
    by_name: dict[str, Params] = {}
    for secret in environment.secrets.matching(selector):
        params = _of_secret(secret, context.go_template)
        if params["name"] in by_name:
            message = f"Several cluster secrets have the name `{params['name']}`. Argo CD takes one of them at random."
            context.warn(AMBIGUOUS_CLUSTER, message)
        by_name[params["name"]] = params
    rows = list(by_name.values())
    if _selects_all(spec) and all(row["server"] != IN_CLUSTER_SERVER for row in rows):
        rows.append(_identity(IN_CLUSTER_NAME, IN_CLUSTER_SERVER, ""))
    if environment.snapshot.argo.has(CLUSTER_PROJECT_PARAMETER) is False:
        rows = [{key: value for key, value in row.items() if key != "project"} for row in rows]
    if "values" in spec:
        rows = [context.add_rendered_values(row, spec) for row in rows]
    if not spec.get("flatList"):
        return rows
    if len(by_name) > 1:
        context.warn(RANDOM_ORDER, "With `flatList`, Argo CD lists the clusters in a random order.")
    context.renderer.budget.spend(len(rows))
    return [{"clusters": MapList(rows) or NilMapList()}]


def _selects_all(spec: dict[str, Any]) -> bool:
    """Tells whether the selector is empty. Only then is Argo CD's own cluster included without a secret."""
    return not any(spec.get("selector", {}).values())


def _identity(name: str, server: str, project: str) -> Params:
    return {"name": name, "nameNormalized": normalize(name), "server": server, "project": project}


def _of_secret(secret: Object, go_template: bool) -> Params:
    data, metadata = secret.get("stringData", {}), secret["metadata"]
    params = _identity(data.get("name", ""), data.get("server", ""), data.get("project", ""))
    parts = [part for part in ("annotations", "labels") if metadata.get(part)]
    if go_template:
        params["metadata"] = {part: StringMap(metadata[part]) for part in parts}
    else:
        params.update((f"metadata.{part}.{key}", value) for part in parts for key, value in metadata[part].items())
    return params


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    selector = cluster_selector(spec)
    if not target.secrets:
        yield f"no cluster secret has the name or server `{target.name}`, so the clusters generator does not see it"
    matching = [each for each in target.secrets if selector.matches(each.labels)]
    rivals = {each.name for each in target.namesakes if each.secret and selector.matches(each.labels)}
    target.is_taken_at_random |= any(each.secret and each.name in rivals for each in matching)
    for cluster in matching or target.secrets:
        labels = cluster.labels
        if _selects_all(spec):
            yield "the clusters generator has no selector, so it takes every cluster"
        elif not cluster.secret:
            yield "Argo CD's own cluster has no secret, so it only joins a clusters generator that has no selector"
        elif not matching:
            yield from selector.why_not(labels)
        else:
            facts = (
                f"`{each.key}` is " + (f"`{labels[each.key]}`" if each.key in labels else "not set")
                for each in selector.requirements
            )
            yield f"its labels match the selector: {', '.join(facts) or 'it is a cluster secret'}"


def _selects_any(spec: Object, secrets: list[Object]) -> bool:
    try:
        selector = cluster_selector({"selector": {k: v for k, v in map_at(spec, "selector").items() if v}})
    except (ArgoError, AttributeError):  # a templated selector is not valid until it is rendered
        return True
    return any(selector.matches(labels_of(secret)) for secret in secrets)


CLUSTERS = GeneratorKind(
    "clusters",
    schema=struct(selector=LABEL_SELECTOR, template=TEMPLATE, values=GENERATOR_VALUES, flatList=BOOL),
    params=_params,
    explain=_explain,
    inputs=lambda spec: GeneratorInputs(objects={SECRET: partial(_selects_any, spec)}),
    lists_clusters=True,
)
