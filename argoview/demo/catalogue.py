"""What the demo's add-ons and services deploy."""

from typing import NamedTuple

from inventory.kube.objects import Object

_API_VERSIONS = {
    "apps/v1": "Deployment StatefulSet DaemonSet",
    "batch/v1": "Job CronJob",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "policy/v1": "PodDisruptionBudget",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration",
    "argoproj.io/v1alpha1": "Application ApplicationSet AppProject Rollout",
    "cert-manager.io/v1": "Certificate ClusterIssuer",
    "external-secrets.io/v1": "ExternalSecret ClusterSecretStore",
    "monitoring.coreos.com/v1": "ServiceMonitor PrometheusRule Prometheus Alertmanager",
    "kyverno.io/v1": "ClusterPolicy",
    "velero.io/v1": "Schedule BackupStorageLocation",
    "postgresql.cnpg.io/v1": "Cluster ScheduledBackup",
    "kafka.strimzi.io/v1beta2": "Kafka KafkaTopic KafkaUser",
}
_API_VERSION_OF = {kind: version for version, kinds in _API_VERSIONS.items() for kind in kinds.split()}
_CLUSTER_SCOPED = (
    *("Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "IngressClass", "ClusterIssuer"),
    *("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ClusterSecretStore", "ClusterPolicy"),
)
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")
_HAVE_HEALTH = (*WORKLOADS, "Service", "Ingress", "Job", "PersistentVolumeClaim", "Certificate", "ExternalSecret")


def resources(contents: str, name: str, namespace: str) -> list[Object]:
    """`status.resources` from words such as `Service`, `Service:webhook` and `CronJob@batch/v1beta1:report`."""
    entries = []
    for word in contents.split():
        typed, _, suffix = word.partition(":")
        kind, _, api_version = typed.partition("@")
        group, _, version = (api_version or _API_VERSION_OF.get(kind, "v1")).rpartition("/")
        own_name = suffix.removeprefix("=") if "." in suffix or "=" in suffix else f"{name}-{suffix}".rstrip("-")
        entry: Object = {"group": group, "version": version, "kind": kind, "name": own_name, "status": "Synced"}
        entry["namespace"] = "" if kind in _CLUSTER_SCOPED else namespace
        entries.append(entry | ({"health": {"status": "Healthy"}} if kind in _HAVE_HEALTH else {}))
    return entries


def _each(kinds: str, names: str) -> str:
    return " ".join(f"{kind}:{name}" for name in names.split() for kind in kinds.split()) + " "


def _crds(group: str, plurals: str) -> str:
    return _each("CustomResourceDefinition", " ".join(f"{plural}.{group}" for plural in plurals.split()))


class AddOn(NamedTuple):
    name: str
    repo: str
    versions: tuple[str, str]  # on the stable ring, and on the canary ring
    image: str
    contents: str
    needs_label: str = ""


_CONTROLLER = "Deployment ServiceAccount Service ClusterRole ClusterRoleBinding"
ADD_ONS = (
    AddOn(
        "cert-manager",
        "https://charts.jetstack.io",
        ("v1.17.2", "v1.18.2"),
        "quay.io/jetstack/cert-manager-controller",
        _each(_CONTROLLER, "controller webhook cainjector")
        + _crds("cert-manager.io", "certificates certificaterequests issuers clusterissuers")
        + "ValidatingWebhookConfiguration MutatingWebhookConfiguration ClusterIssuer:=letsencrypt Role RoleBinding",
    ),
    AddOn(
        "ingress-nginx",
        "https://kubernetes.github.io/ingress-nginx",
        ("4.12.3", "4.13.0"),
        "registry.k8s.io/ingress-nginx/controller",
        f"{_CONTROLLER} ConfigMap IngressClass:=nginx HorizontalPodAutoscaler PodDisruptionBudget Role RoleBinding "
        "ServiceMonitor ValidatingWebhookConfiguration:admission",
    ),
    AddOn(
        "external-secrets",
        "https://charts.external-secrets.io",
        ("0.18.2", "0.18.2"),
        "ghcr.io/external-secrets/external-secrets",
        _each(_CONTROLLER, "controller webhook")
        + _crds("external-secrets.io", "externalsecrets secretstores clustersecretstores")
        + "ClusterSecretStore:=vault Secret:webhook",
    ),
    AddOn(
        "kube-prometheus-stack",
        "https://prometheus-community.github.io/helm-charts",
        ("72.6.2", "75.9.0"),
        "quay.io/prometheus-operator/prometheus-operator",
        _each(f"{_CONTROLLER} ServiceMonitor", "operator grafana kube-state-metrics")
        + _crds("monitoring.coreos.com", "prometheuses alertmanagers servicemonitors prometheusrules")
        + _each("PrometheusRule ConfigMap", "apiserver etcd kubelet nodes storage workloads")
        + "DaemonSet:node-exporter Prometheus Alertmanager Secret:grafana PersistentVolumeClaim:grafana",
    ),
    AddOn(
        "kyverno",
        "https://kyverno.github.io/kyverno",
        ("3.4.1", "3.4.4"),
        "ghcr.io/kyverno/kyverno",
        _each(_CONTROLLER, "admission reports")
        + _crds("kyverno.io", "clusterpolicies policies")
        + _each("ClusterPolicy", "=require-requests =disallow-latest-tag =restrict-registries"),
        "policies",
    ),
    AddOn(
        "velero",
        "https://vmware-tanzu.github.io/helm-charts",
        ("10.0.4", "10.0.4"),
        "docker.io/velero/velero",
        f"{_CONTROLLER} DaemonSet:node-agent BackupStorageLocation Schedule:nightly ExternalSecret "
        + _crds("velero.io", "backups restores schedules backupstoragelocations"),
        "backups",
    ),
)


class Service(NamedTuple):
    name: str
    team: str
    version: str
    contents: str


_WEB = "Service ServiceAccount ConfigMap HorizontalPodAutoscaler PodDisruptionBudget ServiceMonitor NetworkPolicy"
_DATABASE = "Cluster:db ScheduledBackup:db ExternalSecret:db"
SERVICES = (
    Service("checkout", "payments", "3.14.2", f"Rollout {_WEB} Ingress Certificate ExternalSecret Deployment:worker"),
    Service("ledger", "payments", "1.22.0", f"Deployment {_WEB} {_DATABASE} CronJob:settle"),
    Service("fraud-check", "payments", "0.9.7", f"Deployment {_WEB} StatefulSet:cache PersistentVolumeClaim:models"),
    Service("catalog", "shop", "5.2.1", f"Deployment {_WEB} {_DATABASE} Ingress Certificate"),
    Service("search", "shop", "2.8.0", f"Deployment {_WEB} StatefulSet:index CronJob:reindex"),
    Service("recommender", "data", "0.31.4", f"Deployment {_WEB} CronJob:train PersistentVolumeClaim:features"),
)
