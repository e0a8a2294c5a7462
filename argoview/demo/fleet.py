"""Two instances: `production`, and `staging`, whose Argo CD 3 does not report the health of resources."""

from collections.abc import Iterator
from datetime import timedelta

from argoview.demo import activity, builders, placements
from argoview.demo.builders import ARGO, Cluster, application, application_set, git_source, manifest, template
from argoview.demo.catalogue import ADD_ONS, SERVICES, AddOn, Service, resources
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.kube.objects import Object

# What has happened to the fleet, and how long ago.
STORY = {
    "a cluster joins": timedelta(days=6),
    "the queue is retired": timedelta(days=2),
    activity.MISTYPED_LABEL: timedelta(hours=3),
    activity.BAD_DEPLOY: timedelta(minutes=40),
}
_REPLICAS = {"qa": "1", "e2e": "2", "stage": "3", "prod": "5"}
_POLICY = """\
p, role:payments, applications, get, payments/*, allow
p, role:payments, projects, get, payments, allow
g, payments, role:payments
g, platform, role:admin
"""


def _cluster(name: str, env: str, ring: str, *features: str) -> Cluster:
    region = next((each for each in ("eu", "us", "ap") if f"-{each}" in name), "eu")
    return Cluster(name, {"env": env, "region": region, "ring": ring, **dict.fromkeys(features, "enabled")})


def _production_clusters(happened: frozenset[str]) -> list[Cluster]:
    clusters = [
        _cluster("prod-eu-west", "prod", "canary", "policies", "backups"),
        *(
            _cluster(f"prod-{each}", "prod", "stable", "policies", "backups")
            for each in ("eu-north", "us-east", "us-west")
        ),
        *(_cluster(f"edge-{each}", "edge", "stable") for each in ("eu-berlin", "eu-lisbon", "us-denver")),
    ]
    if activity.MISTYPED_LABEL in happened:
        clusters[3].labels["backups"] = "enable"
    if "a cluster joins" in happened:
        clusters.append(_cluster("prod-ap-south", "prod", "stable", "policies", "backups"))
    return clusters


def _add_on(add_on: AddOn, clusters: list[Cluster]) -> Iterator[Object]:
    def of(cluster: str, server: str, version: str) -> Object:
        source = {"repoURL": add_on.repo, "chart": add_on.name, "targetRevision": version}
        return template(f"{add_on.name}-{cluster}", "platform", source, server, add_on.name, team="platform")

    generators = []
    for ring, version in zip(("stable", "canary"), add_on.versions, strict=True):
        wanted = {"ring": ring} | ({add_on.needs_label: "enabled"} if add_on.needs_label else {})
        generators.append({"clusters": {"selector": {"matchLabels": wanted}, "values": {"version": version}}})
        for cluster in (each for each in clusters if wanted.items() <= each.labels.items()):
            entries = resources(add_on.contents, add_on.name, add_on.name)
            yield application(
                of(cluster.name, cluster.server, version), entries, [f"{add_on.image}:{version}"], add_on.name
            )
    yield application_set(add_on.name, generators, of("{{name}}", "{{server}}", "{{values.version}}"))


def _service(service: Service, clusters: list[Cluster], env: str) -> Iterator[Object]:
    def of(cluster: str, server: str) -> Object:
        source = git_source(service.team, f"{service.name}/overlays/{env}")
        return template(f"{service.name}-{cluster}", service.team, source, server, service.name, team=service.team)

    images = [f"registry.example.com/{service.team}/{service.name}:{service.version}"]
    images += ["redis:7.4.2"] if "StatefulSet:cache" in service.contents else []
    for cluster in (each for each in clusters if each.labels["env"] == env):
        entries = resources(service.contents, service.name, service.name)
        yield application(of(cluster.name, cluster.server), entries, images, service.name)
    generators = [{"clusters": {"selector": {"matchLabels": {"env": env}}}}]
    yield application_set(service.name, generators, of("{{name}}", "{{server}}"))


def _storefront(server: str) -> Iterator[Object]:
    """A list generator that sets the replicas of each environment."""

    def of(env: str, count: str) -> Object:
        source = git_source("shop", "storefront") | {
            "kustomize": {"replicas": [{"name": "storefront", "count": count}]}
        }
        return template(f"storefront-{env}", "shop", source, server, f"storefront-{env}", team="shop")

    for env, count in _REPLICAS.items():
        entries = resources("Deployment Service Ingress ConfigMap Certificate", "storefront", f"storefront-{env}")
        yield application(of(env, count), entries, ["registry.example.com/shop/storefront:8.0.3"], "storefront")
    elements = [{"env": env, "values": {"replicas": count}} for env, count in _REPLICAS.items()]
    yield application_set("storefront", [{"list": {"elements": elements}}], of("{{env}}", "{{values.replicas}}"))


def _single(name: str, team: str, server: str, contents: str, image: str, namespace: str = "") -> Object:
    rendered = template(name, team, git_source(team, name), server, namespace or name, team=team)
    return application(rendered, resources(contents, name, namespace or name), [image] if image else [])


def _instance(name: str, clusters: list[Cluster], env: str) -> list[Object]:
    everything = [{"group": "*", "kind": "*"}]
    projects = {
        "platform": "Cluster add-ons",
        "payments": "Checkout and money",
        "shop": "The shop",
        "data": "Analytics",
    }
    objects = [
        manifest("v1", "ConfigMap", "argocd-cm", data={"url": f"https://argocd-{name}.example.com"}),
        manifest("v1", "ConfigMap", "argocd-rbac-cm", data={"policy.csv": _POLICY}),
        *(cluster.secret for cluster in clusters),
        *(obj for add_on in ADD_ONS for obj in _add_on(add_on, clusters)),
        *(obj for service in SERVICES for obj in _service(service, clusters, env)),
    ]
    for project, description in projects.items():
        spec = {"description": description, "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
        objects.append(manifest(ARGO, "AppProject", project, spec=spec | {"clusterResourceWhitelist": everything}))
    children = (
        f"{obj['kind']}:={obj['metadata']['name']}"
        for obj in objects
        if obj["kind"] in ("ApplicationSet", "AppProject")
    )
    return [*objects, _single("bootstrap", "platform", IN_CLUSTER_SERVER, " ".join(children), "", "argocd")]


def _apps(objects: list[Object]) -> dict[str, Object]:
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == "Application"}


def _add_histories(apps: dict[str, Object]) -> None:
    stable = {add_on.name: add_on.versions[0] for add_on in ADD_ONS}
    for app in apps.values():
        if app["status"]["sync"]["status"] != "Unknown":
            activity.add_history(app, stable.get(app["spec"]["source"].get("chart"), ""))


def _production(happened: frozenset[str]) -> list[Object]:
    clusters = _production_clusters(happened)
    west, east = clusters[0].server, clusters[2].server
    old_apis = "Deployment Service CronJob@batch/v1beta1:invoices HorizontalPodAutoscaler@autoscaling/v2beta2"
    topics = "Kafka KafkaUser:ledger KafkaTopic:orders KafkaTopic:payments KafkaTopic:clicks Namespace"
    objects = [
        *_instance("production", clusters, "prod"),
        *placements.hub(clusters),
        _single("events", "data", west, topics, "quay.io/strimzi/kafka:0.46.0-kafka-4.0.0"),
        _single("legacy-billing", "payments", east, old_apis, "registry.example.com/payments/billing:7.1"),
        _single("edge-tuning", "platform", west, "ConfigMap:=ingress-nginx", "", "ingress-nginx"),
    ]
    if "the queue is retired" not in happened:
        queue = "RabbitmqCluster@rabbitmq.com/v1beta1 Service ExternalSecret PersistentVolumeClaim Namespace"
        objects.append(_single("queue", "data", east, queue, "rabbitmq:3.13"))
    apps = _apps(objects)
    builders.set_state(apps["kube-prometheus-stack-edge-eu-lisbon"], health="Degraded")
    builders.set_state(apps["search-prod-eu-north"], health="Progressing")
    builders.set_state(apps["ingress-nginx-prod-eu-west"], sync="OutOfSync")
    builders.set_state(apps["catalog-prod-us-west"], sync="OutOfSync")
    leftover = resources("ConfigMap:flags-v1", "catalog", "catalog")[0] | {"status": "OutOfSync"}
    apps["catalog-prod-us-west"]["status"]["resources"].append(leftover | {"requiresPruning": True})
    hook = resources("Job:migrate", "ledger", "ledger")[0] | {"status": "", "hook": True}
    apps["ledger-prod-eu-west"]["status"]["resources"].append(hook)
    _add_histories(apps)
    activity.add_incidents(apps, happened)
    return objects


def _staging() -> list[Object]:
    clusters = [
        _cluster("stage-eu", "stage", "canary", "policies"),
        _cluster("stage-us", "stage", "stable", "policies"),
        _cluster("dev-eu", "dev", "canary"),
    ]
    lost = _single("load-test", "data", Cluster("perf-eu").server, "Deployment Service ConfigMap", "grafana/k6:1.0.0")
    builders.set_state(lost, health="Unknown", sync="Unknown")
    invalid = {"type": "InvalidSpecError", "message": "the destination cluster was not found"}
    lost["status"]["conditions"] = [invalid | {"lastTransitionTime": activity.ago(days=4)}]
    objects = [*_instance("staging", clusters, "stage"), *_storefront(clusters[0].server), lost]
    builders.set_state(_apps(objects)["recommender-stage-us"], health="Degraded")
    _add_histories(_apps(objects))
    activity.unreachable_cluster(_apps(objects), clusters[2].server)
    logs = _single("logs", "platform", clusters[0].server, "StatefulSet Service ConfigMap", "grafana/loki:3.5.0")
    reports = _single("reports", "data", clusters[1].server, "Deployment Service", "")
    objects += [activity.with_values(logs, "loki", ("6.29.0", "6.30.1")), activity.never_synced(reports)]
    for app in _apps(objects).values():
        builders.as_argo_cd_3(app)
    return objects


def instances(happened: frozenset[str]) -> dict[str, list[Object]]:
    return {"production": _production(happened), "staging": _staging()}
