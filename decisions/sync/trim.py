"""What is kept of OCM's objects, of Kubernetes' roles and of decision resources, with the CRDs' defaults."""

import re
from typing import Any

from decisions.ocm.hub import parse_time
from inventory.kube.objects import MalformedObject, Object, text_at
from inventory.kube.quantity import parse_quantity
from inventory.kube.trim import list_of, skeleton, string_map, typed, without_empty

_EFFECTS = ("NoSelect", "PreferNoSelect", "NoSelectIfNew")
_GROUP_SIZE = re.compile(r"(100|[1-9][0-9]?)%|[1-9][0-9]*")


def _integer(parent: Object, key: str, path: str, limit: int = 2**31 - 1) -> Object:
    """The field as a map to merge in; empty where it is absent."""
    value = parent.get(key)
    if value is None:
        return {}
    if type(value) not in (int, float) or not abs(value) <= limit or value != int(value):
        raise MalformedObject(f"`{path}.{key}` must be a whole number from {-limit} to {limit}")
    return {key: int(value)}


def _one_of(parent: Object, key: str, path: str, choices: tuple[str, ...], default: str = "") -> str:
    value: str = typed(parent, key, str, path) or default
    if value not in choices:
        raise MalformedObject(f"`{path}.{key}` must be one of {', '.join(filter(None, choices))}")
    return value


def _time(parent: Object, key: str, path: str) -> str:
    value: str = typed(parent, key, str, path)
    if value and parse_time(value) is None:
        raise MalformedObject(f"`{path}.{key}` must be a time such as 2026-01-31T12:00:00Z")
    return value


def _texts(parent: Object, path: str, *keys: str) -> Object:
    return without_empty({key: typed(parent, key, str, path) for key in keys})


def _maps(parent: Object, key: str, path: str) -> list[tuple[Object, str]]:
    return [(item, f"{path}.{key}[{index}]".lstrip(".")) for index, item in enumerate(list_of(parent, key, dict, path))]


def _selector(parent: Object, key: str, path: str) -> Object:
    """Trims a selector, checking only its shape: the API server accepts a wrong operator."""
    selector, path = typed(parent, key, dict, path), f"{path}.{key}"
    expressions = [
        {
            **_texts(each, item_path, "key", "operator"),
            **without_empty({"values": list_of(each, "values", str, item_path)}),
        }
        for each, item_path in _maps(selector, "matchExpressions", path)
    ]
    return without_empty({"matchLabels": string_map(selector, "matchLabels", path), "matchExpressions": expressions})


def _conditions(status: Object) -> Object:
    keys = ("type", "status", "reason", "message", "lastTransitionTime")
    conditions = [{key: text_at(each, key) for key in keys} for each in list_of(status, "conditions", dict, "status")]
    return without_empty({"conditions": conditions})


def _whole(obj: Object, spec: Object | None, status: Object) -> Object:
    return {
        **skeleton(obj),
        **({} if spec is None else {"spec": spec}),
        **({} if obj.get("status") is None else {"status": status}),
    }


def _quantities(status: Object, key: str) -> dict[str, str]:
    quantities = {name: str(value) for name, value in typed(status, key, dict, "status").items()}
    for name, value in quantities.items():
        if parse_quantity(value) is None:
            raise MalformedObject(f"`status.{key}.{name}` must be a quantity such as 16Gi")
    return quantities


def _taint(taint: Object, path: str) -> Object:
    if not typed(taint, "key", str, path):
        raise MalformedObject(f"`{path}.key` is missing")
    rest = {"effect": _one_of(taint, "effect", path, _EFFECTS), "timeAdded": _time(taint, "timeAdded", path)}
    return {**_texts(taint, path, "key", "value"), **without_empty(rest)}


def trim_managed_cluster(obj: Object) -> Object:
    spec, status = typed(obj, "spec", dict), typed(obj, "status", dict)
    kept_spec = {
        "hubAcceptsClient": typed(spec, "hubAcceptsClient", bool, "spec"),
        "leaseDurationSeconds": 60,
        **_integer(spec, "leaseDurationSeconds", "spec"),
        "taints": [_taint(*each) for each in _maps(spec, "taints", "spec")],
        "managedClusterClientConfigs": [
            _texts(*each, "url") for each in _maps(spec, "managedClusterClientConfigs", "spec")
        ],
    }
    kept_status = {
        **_conditions(status),
        "allocatable": _quantities(status, "allocatable"),
        "capacity": _quantities(status, "capacity"),
        "version": _texts(typed(status, "version", dict, "status"), "status.version", "kubernetes"),
        "clusterClaims": [_texts(*each, "name", "value") for each in _maps(status, "clusterClaims", "status")],
    }
    return _whole(obj, without_empty(kept_spec), without_empty(kept_status))


def trim_cluster_set(obj: Object) -> Object:
    path, types = "spec.clusterSelector", ("ExclusiveClusterSetLabel", "LabelSelector")
    selector = typed(typed(obj, "spec", dict), "clusterSelector", dict, "spec")
    if selector.get("selectorType") == "LegacyClusterSetLabel":  # its name in v1beta1
        selector = {**selector, "selectorType": types[0]}
    kept: Object = {"selectorType": _one_of(selector, "selectorType", path, types, default=types[0])}
    if selector.get("labelSelector") is not None:  # an empty selector is every cluster, an absent one none
        kept["labelSelector"] = _selector(selector, "labelSelector", path)
    return _whole(obj, {"clusterSelector": kept}, _conditions(typed(obj, "status", dict)))


def trim_cluster_set_binding(obj: Object) -> Object:
    return _whole(obj, _texts(typed(obj, "spec", dict), "spec", "clusterSet"), _conditions(typed(obj, "status", dict)))


def _cluster_selector(parent: Object, key: str, path: str, with_cel: bool) -> Object:
    selector, path = typed(parent, key, dict, path), f"{path}.{key}"
    cel = typed(selector, "celSelector", dict, path) if with_cel else {}
    kept = {
        "labelSelector": _selector(selector, "labelSelector", path),
        "claimSelector": _selector(selector, "claimSelector", path),
        "celSelector": without_empty({"celExpressions": list_of(cel, "celExpressions", str, f"{path}.celSelector")}),
    }
    return {key: without_empty(kept)}


def _toleration(toleration: Object, path: str) -> Object:
    _one_of(toleration, "effect", path, ("", *_EFFECTS))
    seconds = _integer(toleration, "tolerationSeconds", path, 2**63 - 1)
    return {"operator": "Equal", **_texts(toleration, path, "key", "operator", "value", "effect"), **seconds}


def _prioritizer(entry: Object, path: str) -> Object:
    kept: Object = {"weight": 1, **_integer(entry, "weight", path, 10)}
    if entry.get("scoreCoordinate") is not None:
        coordinate, path = typed(entry, "scoreCoordinate", dict, path), f"{path}.scoreCoordinate"
        kind = _one_of(coordinate, "type", path, ("BuiltIn", "AddOn"), default="BuiltIn")
        add_on = _texts(typed(coordinate, "addOn", dict, path), f"{path}.addOn", "resourceName", "scoreName")
        kept["scoreCoordinate"] = without_empty({"type": kind, **_texts(coordinate, path, "builtIn"), "addOn": add_on})
    return kept


def _decision_strategy(spec: Object) -> Object:
    path = "spec.decisionStrategy.groupStrategy"
    strategy = typed(typed(spec, "decisionStrategy", dict, "spec"), "groupStrategy", dict, "spec.decisionStrategy")
    size: Any = strategy.get("clustersPerDecisionGroup")
    if size is not None and not isinstance(size, str):
        size = _integer(strategy, "clustersPerDecisionGroup", path)["clustersPerDecisionGroup"]
    elif size is not None and not _GROUP_SIZE.fullmatch(size):
        raise MalformedObject(f"`{path}.clustersPerDecisionGroup` must be a number or a percentage such as 25%")
    groups = [
        {
            **_texts(group, item_path, "groupName"),
            **_cluster_selector(group, "groupClusterSelector", item_path, with_cel=False),
        }
        for group, item_path in _maps(strategy, "decisionGroups", path)
    ]
    kept = without_empty({"clustersPerDecisionGroup": None if size == "100%" else size, "decisionGroups": groups})
    return without_empty({"groupStrategy": kept})


def trim_placement(obj: Object) -> Object:
    spec, status = typed(obj, "spec", dict), typed(obj, "status", dict)
    policy, policy_path = typed(spec, "prioritizerPolicy", dict, "spec"), "spec.prioritizerPolicy"
    kept = {
        "clusterSets": list_of(spec, "clusterSets", str, "spec"),
        "predicates": [
            _cluster_selector(predicate, "requiredClusterSelector", item_path, with_cel=True)
            for predicate, item_path in _maps(spec, "predicates", "spec")
        ],
        "tolerations": [_toleration(*each) for each in _maps(spec, "tolerations", "spec")],
        "prioritizerPolicy": {
            "mode": typed(policy, "mode", str, policy_path) or "Additive",
            "configurations": [_prioritizer(*each) for each in _maps(policy, "configurations", policy_path)],
        },
        "decisionStrategy": _decision_strategy(spec),
    }
    kept_status = {**_conditions(status), **_integer(status, "numberOfSelectedClusters", "status")}
    return _whole(obj, {**without_empty(kept), **_integer(spec, "numberOfClusters", "spec")}, kept_status)


def trim_add_on_score(obj: Object) -> Object:
    status = typed(obj, "status", dict)
    scores = [
        {"name": typed(score, "name", str, item_path), "value": 0, **_integer(score, "value", item_path, 100)}
        for score, item_path in _maps(status, "scores", "status")
    ]
    return _whole(obj, None, without_empty({"scores": scores, "validUntil": _time(status, "validUntil", "status")}))


def trim_decision_resource(obj: Object) -> Object:
    """Keeps the lists in the status whole. Of its other fields, which may hold anything, only keys stay."""
    status = obj.get("status")
    trimmed = _whole(obj, None, {})
    trimmed["metadata"].pop("annotations", None)
    if isinstance(status, dict):
        trimmed["status"] = {key: value if isinstance(value, list) else None for key, value in status.items()}
    elif status is not None:
        trimmed["status"] = "not a map"
    else:
        # A list at the top level explains why the generator finds none. Its entries are not kept.
        trimmed |= {key: [] for key, value in obj.items() if isinstance(value, list)}
    return trimmed


def _bare(obj: Object) -> Object:
    trimmed = skeleton(obj)
    trimmed["metadata"].pop("annotations", None)
    return trimmed


def trim_role(obj: Object) -> Object:
    """Keeps the rules that allow `list`."""
    rules = [
        without_empty({key: list_of(rule, key, str, item_path) for key in ("apiGroups", "resources", "resourceNames")})
        for rule, item_path in _maps(obj, "rules", "")
        if {"list", "*"} & set(list_of(rule, "verbs", str, item_path))
    ]
    aggregation = typed(obj, "aggregationRule", dict)
    selectors = list_of(aggregation, "clusterRoleSelectors", dict, "aggregationRule")
    return {
        **_bare(obj),
        "rules": [{**rule, "verbs": ["list"]} for rule in rules],
        **({"aggregationRule": {"clusterRoleSelectors": selectors}} if selectors else {}),
    }


def trim_role_binding(obj: Object) -> Object:
    """Keeps the subjects that can be a service account, and so no person's name."""
    subjects = [_texts(*each, "kind", "name", "namespace") for each in _maps(obj, "subjects", "")]
    return {
        **_bare(obj),
        "roleRef": _texts(typed(obj, "roleRef", dict), "roleRef", "kind", "name"),
        "subjects": [
            each
            for each in subjects
            if each.get("kind") == "ServiceAccount" or text_at(each, "name").startswith("system:")
        ],
    }
