"""The files that the recorded databases were filled from, and those that previews and what-ifs are asked about.

The recordings depend on every value here, so this module builds its objects by itself.
"""

import base64
import json

ARGO, OCM = "argoproj.io/v1alpha1", "cluster.open-cluster-management.io"
REPO = "https://git.example.com/fleet.git"
COMMIT = "0123456789abcdef0123456789abcdef01234567"
POLICY = """\
p, role:shop, applications, get, shop/*, allow
p, role:shop, projects, get, shop, allow
g, shoppers, role:shop
"""
PLACEMENT_LABEL = {f"{OCM}/placement": "cache"}
ALL_CLUSTERS = [{"clusters": {"selector": {"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}}}}]
PROD_CLUSTERS = [{"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}]
DECIDED = [{"clusterDecisionResource": {"configMapRef": "ocm", "labelSelector": {"matchLabels": PLACEMENT_LABEL}}}]


def manifest(api_version, kind, name, labels=None, namespace="argocd", **rest):
    metadata = {"name": name, "uid": f"uid-{kind}-{name}".lower(), "labels": labels or {}}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def server(cluster):
    return f"https://{cluster}.example.com"


def secret(cluster, env):
    data = {"name": cluster, "server": server(cluster), "config": "{}"}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    labels = {"argocd.argoproj.io/secret-type": "cluster", "env": env}
    return manifest("v1", "Secret", f"cluster-{cluster}", labels, data=encoded)


def managed_cluster(cluster, env):
    labels = {"env": env, f"{OCM}/clusterset": "fleet"}
    return manifest(f"{OCM}/v1", "ManagedCluster", cluster, labels, "", spec={"hubAcceptsClient": True})


def project(name, **spec):
    anything = {
        "description": f"The {name} team",
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return manifest(ARGO, "AppProject", name, spec=anything | spec)


def resource(api_version, kind, name, namespace="", **rest):
    group, _, version = api_version.rpartition("/")
    entry = {"group": group, "version": version, "kind": kind, "namespace": namespace, "name": name, "status": "Synced"}
    return {key: value for key, value in (entry | rest).items() if value}


def spec(name, team, address):
    source = {"repoURL": REPO, "path": name, "targetRevision": "main"}
    if name == "exporter":
        source = {"repoURL": "https://charts.example.com", "chart": name, "targetRevision": "4.1.0"}
    return {"project": team, "source": source, "destination": {"server": address, "namespace": name}}


def application(name, team, cluster, *more, generated=False, health="Healthy", sync="Synced"):
    wanted = spec(name, team, server(cluster))
    app = manifest(ARGO, "Application", f"{name}-{cluster}" if generated else name, {"team": team}, spec=wanted)
    app["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    if generated:
        owner = {"apiVersion": ARGO, "kind": "ApplicationSet", "name": name, "uid": f"uid-applicationset-{name}"}
        app["metadata"]["ownerReferences"] = [owner | {"controller": True, "blockOwnerDeletion": True}]
    revision = "4.1.0" if "chart" in wanted["source"] else COMMIT
    app["status"] = {
        "controllerNamespace": "argocd",
        "resourceHealthSource": "appTree",
        "sync": {"status": sync, "revision": revision},
        "health": {"status": health},
        "summary": {"images": [f"registry.example.com/{name}:1.0"]},
        "resources": [resource("apps/v1", "Deployment", name, name), *more],
        "history": [{"id": 0, "revision": revision, "source": wanted["source"], "deployedAt": "2026-01-05T08:00:00Z"}],
    }
    return app


def application_set(name, generators, team="platform", app_name=""):
    metadata = {"name": app_name or name + "-{{name}}", "labels": {"team": team}}
    template = {"metadata": metadata, "spec": spec(name, team, "{{server}}")}
    return manifest(ARGO, "ApplicationSet", name, spec={"generators": generators, "template": template})


def settings(instance):
    labels = {"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/version": "v3.6.0"}
    return [
        manifest("v1", "ConfigMap", "argocd-cm", labels, data={"url": f"https://argocd-{instance}.example.com"}),
        manifest("v1", "ConfigMap", "argocd-cmd-params-cm", labels, data={}),
        manifest("v1", "ConfigMap", "argocd-rbac-cm", labels, data={"policy.csv": POLICY}),
        project("platform"),
        project("shop"),
    ]


def hub(clusters, decided):
    duck = {"apiVersion": f"{OCM}/v1beta1", "kind": "placementdecisions"}
    duck |= {"statusListKey": "decisions", "matchKey": "clusterName"}
    placement = {
        "clusterSets": ["fleet"],
        "predicates": [{"requiredClusterSelector": {"labelSelector": {"matchLabels": {"env": "prod"}}}}],
        "tolerations": [{"key": f"{OCM}/{each}", "operator": "Exists"} for each in ("unreachable", "unavailable")],
    }
    decisions = {"decisions": [{"clusterName": each, "reason": ""} for each in decided]}
    return [
        *(managed_cluster(*each) for each in clusters.items()),
        manifest("v1", "ConfigMap", "ocm", data=duck),
        manifest(f"{OCM}/v1beta2", "ManagedClusterSet", "fleet", namespace="", spec={}),
        manifest(f"{OCM}/v1beta2", "ManagedClusterSetBinding", "fleet", spec={"clusterSet": "fleet"}),
        manifest(f"{OCM}/v1beta1", "Placement", "cache", spec=placement),
        manifest(f"{OCM}/v1beta1", "PlacementDecision", "cache-decision-1", PLACEMENT_LABEL, status=decisions),
    ]


def production(later):
    """A healthy instance. Later one cluster has left, one has joined, one has a new label, and an app has changed."""
    clusters = (
        {"east": "prod", "lab": "test", "west": "prod"} if later else {"east": "prod", "lab": "dev", "old": "prod"}
    )
    prod = [name for name, env in clusters.items() if env == "prod"]
    claim = resource("v1", "PersistentVolumeClaim", "data", "cache")
    role = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "exporter:Überblick")
    extras = [
        resource("batch/v1", "Job", "migrate", "checkout", hook=True, status=""),
        resource("v1", "ConfigMap", "flags", "checkout", requiresPruning=True, status="OutOfSync"),
    ]
    if not later:
        extras = [resource("v1", "Service", "checkout", "checkout")]
    return [
        *settings("production"),
        *(secret(*each) for each in clusters.items()),
        *hub(clusters, prod),
        application_set("exporter", ALL_CLUSTERS),
        *(application("exporter", "platform", each, role, generated=True) for each in clusters),
        application_set("cache", DECIDED, "shop"),
        *(application("cache", "shop", each, claim, generated=True) for each in prod),
        application("checkout", "shop", "east", *extras, health="Degraded", sync="OutOfSync"),
    ]


def staging():
    """An instance with a removed API, a resource that two apps manage, and an app whose cluster is gone."""
    shared = resource("v1", "ConfigMap", "shared", "billing")
    return [
        *settings("staging"),
        secret("stage", "stage"),
        application("billing", "shop", "stage", shared, resource("batch/v1beta1", "CronJob", "invoices", "billing")),
        application("reports", "platform", "stage", shared),
        application("lost", "platform", "gone"),
    ]


def _listed(*elements):
    return [{"list": {"elements": [{"name": "east", "server": server("east")} | each for each in elements]}}]


FILES = {
    "earlier.json": production(later=False),
    "later.json": production(later=True),
    "staging.json": staging(),
    "same.json": [application_set("exporter", ALL_CLUSTERS)],
    "narrower.json": [application_set("exporter", PROD_CLUSTERS)],
    "moved.json": [application_set("exporter", ALL_CLUSTERS, "shop")],
    "renamed.json": [application_set("exporter", ALL_CLUSTERS, app_name="{{name}}-exporter")],
    "new.json": [application_set("search", _listed({}))],
    "twice.json": [application_set("search", _listed({}, {}))],
    "number.json": [application_set("search", _listed({"replicas": 2}))],
    "unresolved.json": [application_set("search", _listed({}), app_name="search-{{nmae}}")],
    "plugin.json": [application_set("search", [{"plugin": {"configMapRef": {"name": "plugin"}}}])],
    "relabelled.json": [managed_cluster("west", "dev")],
    "joining.json": [secret("north", "prod"), managed_cluster("north", "prod")],
    "strict.json": [project("platform", clusterResourceWhitelist=[])],
}


def text_of(name):
    return "\n---\n".join(json.dumps(each) for each in FILES[name])


def write_files(folder):
    for name, objects in FILES.items():
        (folder / name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
