"""Builds the objects that relabel, rename, drain or remove a cluster, or simulate its outage."""

import re
from dataclasses import dataclass

import orjson

from decisions import ocm
from decisions.base.snapshot import Snapshot
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.inputs.overlay import ObjectToRemove
from decisions.plan.inputs.validation import DNS_LABEL_RULE, is_dns_label
from decisions.plan.model import Change
from inventory.formats.documents import InputError
from inventory.kube.objects import SECRET, Object, labels_of, list_at, map_at, object_name

CLUSTER_ACTIONS = ("relabel", "rename", "drain", "outage", "remove")
TARGETS = ("both", "secret", "managed")
_TAINTS = {"drain": "maintenance", "outage": f"{ocm.GROUP}/unreachable"}


@dataclass(frozen=True)
class ClusterObjects:
    """What stands for one cluster: its secrets in Argo CD, and the ManagedCluster of that name in OCM."""

    secrets: list[Object]
    managed: Object | None

    @classmethod
    def of(cls, snapshot: Snapshot, name: str, server: str) -> "ClusterObjects":
        registered = snapshot.clusters.with_secret
        own = [each for each in registered if (each.server == server if server else each.name == name)]
        secrets = [secret for each in own if (secret := snapshot.get(SECRET, snapshot.namespace, each.secret))]
        return cls(secrets, snapshot.get(ocm.MANAGED_CLUSTER, "", name))

    @property
    def actions(self) -> list[str]:
        """The actions that apply: taints need a ManagedCluster, and a rename needs a secret."""
        lacking = [*([] if self.managed else _TAINTS), *([] if self.secrets else ["rename"])]
        return [action for action in CLUSTER_ACTIONS if action not in lacking]


def _applying(objects: list[Object]) -> Change:
    return Change("whatif", Manifest.read(orjson.dumps(objects), "the change"))


def cluster_change(cluster: ClusterObjects, action: str, value: str, target: str) -> Change:
    """Builds the change for an action. `value` is the labels, the new name or the taint's key. Raises InputError."""
    if action in _TAINTS:
        if cluster.managed is None:
            raise InputError("only a cluster that OCM manages has taints, and no ManagedCluster has this name")
        return _applying([_tainted(cluster.managed, value or _TAINTS[action])])
    secrets = cluster.secrets if target != "managed" or action == "rename" else []
    managed = [cluster.managed] if cluster.managed and target != "secret" and action != "rename" else []
    if not secrets and not managed:
        raise InputError("the cluster has no such object to change")
    if action == "remove":
        return Change(
            "whatif", removals=[ObjectToRemove(obj["kind"], *object_name(obj)) for obj in (*secrets, *managed)]
        )
    if action == "rename":
        _check_new_name(cluster, value)
        return _applying([{**obj, "stringData": {**obj["stringData"], "name": value}} for obj in secrets])
    return _applying(_relabelled([*secrets, *managed], value))


def _check_new_name(cluster: ClusterObjects, name: str) -> None:
    """Argo CD takes any text for a name, but a decision can only name a ManagedCluster."""
    if not name.strip():
        raise InputError("give the cluster's new name")
    if cluster.managed and not is_dns_label(name):
        raise InputError(f"`{name[:100]}` cannot be the name of a cluster in OCM. It takes {DNS_LABEL_RULE}")


def _tainted(managed: Object, key: str) -> Object:
    taints = [taint for taint in list_at(managed, "spec", "taints") if taint.get("key") != key]
    return {**managed, "spec": {**map_at(managed, "spec"), "taints": [*taints, {"key": key, "effect": "NoSelect"}]}}


def _relabelled(objects: list[Object], written: str) -> list[Object]:
    """Applies labels as `kubectl label` takes them: `key=value` sets one, and `key-` removes one."""
    words = re.findall(r"[^\s,]+", written)
    if not words:
        raise InputError("give the labels to change, such as `env=prod` to set one or `env-` to remove it")
    changes: dict[str, str | None] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals and not (word.endswith("-") and any(word[:-1] in labels_of(obj) for obj in objects)):
            raise InputError(f"`{word[:100]}` is neither `key=value` nor `key-` for a label that the cluster has")
        changes[key if equals else word[:-1]] = value if equals else None

    def labels(obj: Object) -> dict[str, str]:
        return {key: value for key, value in (labels_of(obj) | changes).items() if value is not None}

    return [{**obj, "metadata": {**obj["metadata"], "labels": labels(obj)}} for obj in objects]
