"""A healthy decision chain as manifests, and each way to break it."""

from copy import deepcopy
from typing import NamedTuple

OCM = "cluster.open-cluster-management.io"
RBAC = "rbac.authorization.k8s.io"
ACCOUNT = "argocd-applicationset-controller"
OUTAGE_TOLERATIONS = [{"key": f"{OCM}/{key}", "operator": "Exists"} for key in ("unreachable", "unavailable")]


def manifest(api_version, kind, name, namespace="argocd", labels=None, **rest):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **deepcopy(rest)}


def cluster(name, taints=(), status=None, **labels):
    labels = {f"{OCM}/clusterset": "prod", **labels}
    spec = {"hubAcceptsClient": True, "taints": list(taints)}
    return manifest(
        f"{OCM}/v1", "ManagedCluster", name, "", labels, spec=spec, **({"status": status} if status else {})
    )


def secret(name):
    data = {"name": name, "server": f"https://{name}.example.com", "config": "{}"}
    return manifest(
        "v1", "Secret", f"cluster-{name}", labels={"argocd.argoproj.io/secret-type": "cluster"}, stringData=data
    )


def cluster_set(name="prod", **selector):
    return manifest(
        f"{OCM}/v1beta2", "ManagedClusterSet", name, "", spec={"clusterSelector": selector} if selector else {}
    )


def binding(name="prod", namespace="argocd"):
    return manifest(f"{OCM}/v1beta2", "ManagedClusterSetBinding", name, namespace, spec={"clusterSet": name})


def placement(name="web", namespace="argocd", **spec):
    spec = {"clusterSets": ["prod"], "tolerations": OUTAGE_TOLERATIONS, **spec}
    return manifest(f"{OCM}/v1beta1", "Placement", name, namespace, spec=spec)


def decision(*clusters, of="web", number=1, namespace="argocd"):
    status = {"decisions": [{"clusterName": name, "reason": ""} for name in clusters]}
    name = f"{of}-decision-{number}"
    return manifest(f"{OCM}/v1beta1", "PlacementDecision", name, namespace, {f"{OCM}/placement": of}, status=status)


def config_map(name="ocm", **changes):
    data = {
        "apiVersion": f"{OCM}/v1beta1",
        "kind": "placementdecisions",
        "statusListKey": "decisions",
        "matchKey": "clusterName",
        **changes,
    }
    return manifest("v1", "ConfigMap", name, data={key: value for key, value in data.items() if value is not None})


def appset(appset_name="web", status=None, project="default", **generator):
    generator = {
        "configMapRef": "ocm",
        **(generator or {"labelSelector": {"matchLabels": {f"{OCM}/placement": "web"}}}),
    }
    template = {
        "metadata": {"name": appset_name + "-{{name}}"},
        "spec": {
            "project": project,
            "source": {"repoURL": "https://git.example.com/web.git", "path": "."},
            "destination": {"server": "{{server}}", "namespace": "web"},
        },
    }
    spec = {"generators": [{"clusterDecisionResource": generator}], "template": template}
    return manifest(
        "argoproj.io/v1alpha1", "ApplicationSet", appset_name, spec=spec, **({"status": status} if status else {})
    )


def role(*resources):
    rules = [{"apiGroups": [OCM, "fleet.example.com"], "resources": ["nothings", *resources], "verbs": ["get", "list"]}]
    return manifest(f"{RBAC}/v1", "Role", ACCOUNT, rules=rules)


def role_binding():
    reference = {"apiGroup": RBAC, "kind": "Role", "name": ACCOUNT}
    subjects = [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": "argocd"}]
    return manifest(f"{RBAC}/v1", "RoleBinding", ACCOUNT, roleRef=reference, subjects=subjects)


def shard(status, namespace="argocd"):
    """A made-up duck type whose plural, `shardings`, cannot be guessed."""
    return manifest(
        "fleet.example.com/v1", "Shard", "blue", namespace, **({} if status is None else {"status": status})
    )


def shard_map(**changes):
    data = {"apiVersion": "fleet.example.com/v1", "kind": "shardings", "statusListKey": "targets", "matchKey": "id"}
    return config_map("shards", **{**data, **changes})


def error_status(message):
    return {"conditions": [{"type": "ErrorOccurred", "status": "True", "reason": "Failed", "message": message}]}


def predicate(**selector):
    return [{"requiredClusterSelector": selector}]


TARGETS = {"targets": [{"id": "eu-1", "weight": 3}]}
HEALTHY = [
    manifest(
        "argoproj.io/v1alpha1",
        "AppProject",
        "default",
        spec={"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]},
    ),
    *(make(name) for name in ("eu-1", "us-1") for make in (cluster, secret)),
    *(cluster_set(), binding(), placement(), decision("eu-1", "us-1"), config_map(), appset()),
    *(shard(TARGETS), shard_map(), appset("cache", configMapRef="shards", name="blue")),
    *(role("placementdecisions", "shardings"), role_binding()),
]


class Break(NamedTuple):
    code: str
    says: str
    put: tuple = ()
    remove: tuple = ()
    pasting_the_fix_clears_it: bool = False


BAD_SELECTOR = {"matchExpressions": [{"key": "env", "operator": "Is", "values": ["prod"]}]}
BAD_PRIORITIZER = {"configurations": [{"scoreCoordinate": {"type": "BuiltIn", "builtIn": "Cheapest"}}]}
NOT_RESOURCE, MISSING, MISCONFIGURED = (
    "decision-kind-not-resource",
    "decision-resource-missing",
    "placement-misconfigured",
)
BREAKS = {
    "kind is the kind": Break(NOT_RESOURCE, "`placementdecisions`", [config_map(kind="PlacementDecision")], (), True),
    "only resource": Break(NOT_RESOURCE, "ignores", [config_map(kind=None, resource="placementdecisions")], (), True),
    "kind of an irregular plural": Break(NOT_RESOURCE, "`shardings`", [shard_map(kind="Shard")], (), True),
    "no ConfigMap": Break("decision-configmap-missing", "frozen", (), [config_map()], True),
    "no object": Break(MISSING, "frozen", (), [shard(None)]),
    "CRD not installed": Break(MISSING, "not installed", [shard_map(apiVersion="absent.example.com/v1")]),
    "version not served": Break(MISSING, "v1beta1", [config_map(apiVersion=f"{OCM}/v1alpha1")], (), True),
    "core group": Break(MISSING, "group/version", [shard_map(apiVersion="v1")]),
    "neither name nor selector": Break(MISSING, "exactly one", [appset(configMapRef="ocm")]),
    "other namespace": Break("decision-namespace", "`team`", [shard(TARGETS, "team")], [shard(None)], True),
    "wrong list key": Break("decision-list-key", "`decisions`", [config_map(statusListKey="clusters")], (), True),
    "status without a list": Break("decision-list-key", "`phase`", [shard({"phase": "Pending"})]),
    "null entry": Break("decision-list-key", "panics", [shard({"targets": [None]})]),
    "misspelt match key": Break("decision-match-key", "deletes", [config_map(matchKey="clustername")], (), True),
    "no match key": Break("decision-match-key", "`id`, `weight`", [shard_map(matchKey=None)], (), True),
    "forbidden": Break("decision-forbidden", ACCOUNT, [role("shardings")], (), True),
    "no status": Break("decision-empty", "no controller", [shard(None)]),
    "empty list": Break("decision-empty", "deletes", [decision()]),
    "no cluster secret": Break("decision-cluster-unknown", "`us-1`", (), [secret("us-1")], True),
    "split": Break(
        "decision-split",
        "2 PlacementDecisions",
        [appset(name="web-decision-1"), decision("us-1", number=2), decision("eu-1")],
    ),
    "unbound": Break("clusterset-unbound", "`prod`", [decision()], [binding()]),
    "one set of two unbound": Break("clusterset-unbound", "`qa`", [placement(clusterSets=["prod", "qa"])], (), True),
    "bad selector": Break(
        MISCONFIGURED, "'Is'", [placement(predicates=predicate(labelSelector=BAD_SELECTOR)), decision()]
    ),
    "bad CEL": Break(
        MISCONFIGURED,
        "celExpressions[0]",
        [placement(predicates=predicate(celSelector={"celExpressions": ["1 =="]})), decision()],
    ),
    "bad toleration": Break(MISCONFIGURED, "tolerations[0]", [placement(tolerations=[{"value": "x"}]), decision()]),
    "bad prioritizer": Break(MISCONFIGURED, "Cheapest", [placement(prioritizerPolicy=BAD_PRIORITIZER), decision()]),
    "no outage toleration": Break("placement-no-outage-toleration", "unreachable", [placement(tolerations=[])]),
    "controller's own error": Break("appset-error", "it broke", [appset(status=error_status("it broke"))]),
    "explained error": Break(
        NOT_RESOURCE, "frozen", [config_map(kind="PlacementDecision"), appset(status=error_status("forbidden"))]
    ),
}
