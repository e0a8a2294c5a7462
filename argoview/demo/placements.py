"""The demo's OCM hub: one decision chain that works, and two that are broken in the ways people break them."""

from collections.abc import Iterator

from argoview.demo.activity import ago
from argoview.demo.builders import Cluster, application, application_set, git_source, manifest, template
from argoview.demo.catalogue import resources
from decisions import ocm
from decisions.appset.generators.decision_resources import OCM_DUCK_TYPE
from decisions.doctor import fixes
from inventory.kube.objects import GroupKind, Object, ObjectName

_IN_MAINTENANCE = "prod-us-west"
_CPUS = {"prod-eu-west": 96, "prod-eu-north": 32, "prod-us-east": 64, "prod-us-west": 64, "prod-ap-south": 128}
_FORBIDDEN = (
    'PlacementDecision.cluster.open-cluster-management.io is forbidden: User "system:serviceaccount:argocd:'
    'argocd-applicationset-controller" cannot list resource "PlacementDecision"'
)


def _ocm(kind: GroupKind, name: str, labels: dict[str, str] | None = None, **rest: object) -> Object:
    return manifest(ocm.API_VERSIONS[kind], kind.kind, name, labels, **rest)


def _managed(cluster: Cluster) -> Object:
    taint = {"key": "maintenance", "effect": "NoSelect", "timeAdded": "2026-01-05T08:00:00Z"}
    spec = {"hubAcceptsClient": True, "taints": [taint] if cluster.name == _IN_MAINTENANCE else []}
    size = {"cpu": str(_CPUS.get(cluster.name, 8))}
    labels = {**cluster.labels, ocm.CLUSTER_SET_LABEL: cluster.labels["env"]}
    return _ocm(ocm.MANAGED_CLUSTER, cluster.name, labels, spec=spec, status={"allocatable": size, "capacity": size})


def _chain(name: str, team: str, config_map: str, decided: list[Cluster], **spec: object) -> Iterator[Object]:
    """Yields one decision chain: the ApplicationSet first, then its Placement, the decision and the Applications."""

    def of(cluster: str, server: str) -> Object:
        return template(f"{name}-{cluster}", team, git_source(team, name), server, name, team=team)

    label = {ocm.PLACEMENT_LABEL: name}
    generator = {"configMapRef": config_map, "labelSelector": {"matchLabels": label}}
    yield application_set(name, [{"clusterDecisionResource": generator}], of("{{name}}", "{{server}}"))
    tolerations = [{"key": key, "operator": "Exists", "tolerationSeconds": 3600} for key in ocm.OUTAGE_TAINTS]
    yield _ocm(ocm.PLACEMENT, name, spec={**spec, "tolerations": tolerations})
    entries = [{"clusterName": each, "reason": ""} for each in sorted(cluster.name for cluster in decided)]
    yield _ocm(ocm.PLACEMENT_DECISION, f"{name}-decision-1", label, status={"decisions": entries})
    for cluster in decided:
        contents = resources("Deployment Service ConfigMap", name, name)
        yield application(
            of(cluster.name, cluster.server), contents, [f"registry.example.com/{team}/{name}:2.3.0"], name
        )


def hub(clusters: list[Cluster]) -> Iterator[Object]:
    yield from map(_managed, clusters)
    yield from (fixes.cluster_set("prod"), fixes.cluster_set("edge"), fixes.binding("argocd", "prod"))
    right = fixes.config_map(ObjectName("argocd", "ocm-placement"), OCM_DUCK_TYPE)
    yield from (right, manifest("v1", "ConfigMap", "placements", data=right["data"] | {"kind": "PlacementDecision"}))
    available = [each for each in clusters if each.labels["env"] == "prod" and each.name != _IN_MAINTENANCE]

    largest = sorted(available, key=lambda each: -_CPUS[each.name])[:2]
    by_size = {"mode": "Exact", "configurations": [{"scoreCoordinate": {"builtIn": "ResourceAllocatableCPU"}}]}
    yield from _chain(
        "fraud-model",
        "payments",
        "ocm-placement",
        largest,
        clusterSets=["prod"],
        numberOfClusters=2,
        prioritizerPolicy=by_size,
    )

    # The ConfigMap names the kind where Argo CD needs the plural, so these Applications are frozen.
    in_europe = [{"requiredClusterSelector": {"labelSelector": {"matchLabels": {"region": "eu"}}}}]
    european = [each for each in available if each.labels["region"] == "eu"]
    frozen, *rest = _chain("consent", "shop", "placements", european, clusterSets=["prod"], predicates=in_europe)
    error = {"type": "ErrorOccurred", "status": "True", "reason": "ApplicationGenerationFromParamsError"}
    error |= {"message": _FORBIDDEN, "lastTransitionTime": ago(days=8)}
    yield from (frozen | {"status": {"conditions": [error]}}, *rest)

    # Nobody bound the set `edge`, so there is no Application and no error.
    yield from _chain("edge-cache", "shop", "ocm-placement", [], clusterSets=["edge"])
