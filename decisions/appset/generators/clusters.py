"""The clusters and clusterDecisionResource generators."""

from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.decision_resources import read_decisions
from decisions.appset.generators.secrets import cluster_selector
from decisions.base.errors import ArgoError, Unknown
from decisions.languages.templates.go.names import normalize
from decisions.languages.templates.go.values import MapList, NilMapList, StringMap
from decisions.languages.templates.renderer import Params
from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, Object

AMBIGUOUS_CLUSTER = "ambiguous-cluster"


def cluster_params(spec: dict[str, Any], context: Context) -> list[Params]:
    environment = context.environment
    selector = cluster_selector(spec)
    environment.require_all_clusters()
    if not environment.secrets.all and (not environment.has_instance or environment.snapshot.imported):
        context.warnings["no-cluster-secrets"] = (
            "The input has no cluster secret, so the clusters generator sees at most Argo CD's own cluster."
        )
    by_name: dict[str, Params] = {}
    for secret in environment.secrets.matching(selector):
        params = _of_secret(secret, context.go_template)
        if params["name"] in by_name:
            context.warnings[AMBIGUOUS_CLUSTER] = (
                f"Several cluster secrets have the name `{params['name']}`. Argo CD takes one of them at random."
            )
        by_name[params["name"]] = params
    rows = list(by_name.values())
    if selects_all(spec) and all(row["server"] != IN_CLUSTER_SERVER for row in rows):
        rows.append(_identity(IN_CLUSTER_NAME, IN_CLUSTER_SERVER, ""))
    if "values" in spec:
        rows = [context.add_rendered_values(row, spec) for row in rows]
    if not spec.get("flatList"):
        return rows
    if len(by_name) > 1:
        context.warnings["random-order"] = "With `flatList`, Argo CD lists the clusters in a random order."
    context.renderer.budget.spend(len(rows))
    return [{"clusters": MapList(rows) or NilMapList()}]


def selects_all(spec: dict[str, Any]) -> bool:
    """Only then does Argo CD's own cluster join without a secret."""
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


def decision_params(spec: dict[str, Any], context: Context) -> list[Params]:
    context.environment.require_all_clusters()
    result = read_decisions(context.environment.snapshot, spec)
    if result.kind in (APPLICATION_SET, APP_PROJECT):
        raise Unknown(f"argoview does not read {result.kind.kind}s as decisions")  # they have rights of their own
    if result.unknown:
        raise Unknown(result.unknown)
    if result.error:
        raise ArgoError(result.error)
    rows = [dict(params) for params in result.params]
    for row in rows:
        if context.go_template and "values" in row and "values" in spec:
            raise ArgoError("a decision has a key `values`, which clashes with the generator's and crashes it")
        context.add_values(row, spec.get("values", {}))
    return rows
