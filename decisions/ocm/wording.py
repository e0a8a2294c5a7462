"""The selectors and tolerations of Placements and cluster sets, in words. An invalid one is worded as it is written."""

from collections.abc import Iterator

from decisions import ocm
from decisions.ocm.hub import ManagedCluster, selector_type
from inventory.kube.objects import Object, dig, list_at, map_at, object_name, text_at
from inventory.wording import counted

_OPERATORS = {"In": "is", "NotIn": "is not", "Exists": "is set", "DoesNotExist": "is not set"}


def _requirements(selector: Object, noun: str) -> Iterator[str]:
    for key, value in map_at(selector, "matchLabels").items():
        yield f"the {noun} `{key}` is {_quoted(value)}"
    for each in list_at(selector, "matchExpressions"):
        operator, values = text_at(each, "operator"), " or ".join(map(_quoted, list_at(each, "values")))
        verb = _OPERATORS.get(operator, f"has the invalid operator {_quoted(operator)}")
        yield f"the {noun} `{text_at(each, 'key')}` {verb} {values}".rstrip()


def _quoted(value: str) -> str:
    return f"`{value}`" if value else "empty"


def predicates(placement: Object) -> list[str]:
    """Words each predicate. A cluster must meet one of them."""
    found = []
    for predicate in list_at(placement, "spec", "predicates"):
        selector = map_at(predicate, "requiredClusterSelector")
        parts = [
            *_requirements(map_at(selector, "labelSelector"), "label"),
            *_requirements(map_at(selector, "claimSelector"), "claim"),
            *(f"`{source}` is true" for source in list_at(selector, "celSelector", "celExpressions")),
        ]
        found.append(", and ".join(parts) or "any cluster matches")
    return found


def toleration(spec: Object) -> str:
    key, effect, seconds = text_at(spec, "key"), text_at(spec, "effect"), spec.get("tolerationSeconds")
    taint = f"the taint `{key}`" if key else "any taint"
    if text_at(spec, "operator") != "Exists":
        taint += f" whose value is {_quoted(text_at(spec, 'value'))}"
    if effect:
        taint += f", with the effect `{effect}`"
    return f"{taint}, {'without a time limit' if seconds is None else 'for ' + counted(seconds, 'second')}"


def _member_selector(cluster_set: Object) -> Object | None:
    if selector_type(cluster_set) != "LabelSelector":
        return {"matchLabels": {ocm.CLUSTER_SET_LABEL: object_name(cluster_set).name}}
    selector: Object | None = dig(cluster_set, "spec", "clusterSelector", "labelSelector")
    return selector


def membership(cluster_set: Object) -> str:
    selector = _member_selector(cluster_set)
    if selector is None:
        return "it has no `labelSelector`, so it holds no cluster"
    wanted = ", and ".join(_requirements(selector, "label"))
    return f"it holds the clusters where {wanted}" if wanted else "its selector is empty, so it holds every cluster"


def why_member(cluster_set: Object, cluster: ManagedCluster) -> str:
    """Gives the cluster's values of the labels that the set selects by."""
    selector = _member_selector(cluster_set) or {}
    keys = [*map_at(selector, "matchLabels"), *(text_at(each, "key") for each in list_at(selector, "matchExpressions"))]
    facts = (
        f"its label `{key}` is {_quoted(cluster.labels[key]) if key in cluster.labels else 'not set'}"
        for key in dict.fromkeys(keys)
    )
    return ", and ".join(facts) or "the set holds every cluster"
