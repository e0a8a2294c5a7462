"""The tightest AppProject that still permits what its apps do."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import orjson

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import KIND_LISTS, ProjectRules, names_kind
from inventory.argocd.repositories import as_project_rule_text
from inventory.kube.objects import GroupKind, Object, list_at, map_at, object_name, text_at

_POD, _REPLICA_SET = GroupKind("", "Pod"), GroupKind("apps", "ReplicaSet")
_JOB, _REVISION = GroupKind("batch", "Job"), GroupKind("apps", "ControllerRevision")
# Argo CD's tree, logs and terminal leave out the children that the project does not permit.
_CHILDREN = {
    GroupKind("apps", "Deployment"): (_REPLICA_SET, _POD),
    GroupKind("apps", "StatefulSet"): (_REVISION, _POD),
    GroupKind("apps", "DaemonSet"): (_REVISION, _POD),
    GroupKind("argoproj.io", "Rollout"): (_REPLICA_SET, _POD),
    GroupKind("argoproj.io", "Workflow"): (_POD,),
    GroupKind("batch", "CronJob"): (_JOB, _POD),
    GroupKind("", "ReplicationController"): (_POD,),
    _REPLICA_SET: (_POD,),
    _JOB: (_POD,),
}


@dataclass
class Needs:
    """What a project must permit for its apps to sync."""

    namespaced: set[GroupKind] = field(default_factory=set)
    # Each cluster-scoped kind with its objects' names; None stands for a name that is not known.
    cluster_scoped: dict[GroupKind, set[str | None]] = field(default_factory=dict)
    destinations: set[tuple[str, str, str]] = field(default_factory=set)  # the cluster's name and server; namespace
    repos: set[str] = field(default_factory=set)


def _escape_glob(text: str) -> str:
    return re.sub(r"[*?\[\]{}\\]|^!", r"\\\g<0>", text)


def _repo_pattern(url: str) -> str:
    """Returns a `sourceRepos` pattern that matches the URL.

    Argo CD parses a pattern as a URL, which breaks an IPv6 address and the `*` that replaces a password. It leaves the
    text after a `?` alone, so the wildcard `?` replaces the last letter of the scheme.
    """
    odd = re.fullmatch(r"([a-z]+)://([^/]*[*\[][^/]*)(/.*)", url)
    if not odd:
        return url
    if odd[1] == "ssh":
        return f"**{odd[3]}"
    return f"{odd[1][:-1]}?://" + "*@".join(map(_escape_glob, odd[2].split("***@"))) + odd[3]


def _cluster_entries(kind: GroupKind, names: set[str | None], spec: Object) -> Iterator[Object]:
    """Yields the allow-list entries for a cluster-scoped kind. Existing name patterns stay if they suffice."""
    allowing = [each for each in list_at(spec, "clusterResourceWhitelist") if names_kind(each, kind, None)]
    patterns = [text_at(each, "name") for each in allowing]
    if patterns and all(patterns) and all(any(names_kind(each, kind, name) for each in allowing) for name in names):
        yield from ({**kind._asdict(), "name": pattern} for pattern in dict.fromkeys(patterns))
    else:
        yield kind._asdict()


def _denials_to_keep(entries: Iterable[Object], objects: list[tuple[GroupKind, str | None]]) -> list[Object]:
    """Returns the entries of a deny list that match none of these objects.

    A hook's name is unknown, but since it ran, an entry that is limited to a name did not match it.
    """

    def hits(entry: Object, kind: GroupKind, name: str | None) -> bool:
        return names_kind(entry, kind, name) and not (name is None and text_at(entry, "name"))

    return [entry for entry in entries if not any(hits(entry, *each) for each in objects)]


def tightest(project: Object, today: ProjectRules, needs: Needs) -> Object:
    """Returns the project narrowed to the needed kinds, destinations and repositories. All else is kept."""
    spec = map_at(project, "spec")
    children = {child for kind in needs.namespaced for child in _CHILDREN.get(kind, ())}
    namespaced = sorted(needs.namespaced | {child for child in children if not today.refuses_kind(child, "", True)})
    cluster_objects = [(kind, name) for kind, names in needs.cluster_scoped.items() for name in names]
    places = sorted(
        {("server", server, space) if server else ("name", name, space) for name, server, space in needs.destinations}
    )
    rules = {
        "sourceRepos": sorted(
            map(_repo_pattern, {as_project_rule_text(url): url for url in sorted(needs.repos)}.values())
        ),
        "destinations": [
            {key: _escape_glob(cluster), "namespace": _escape_glob(space)} for key, cluster, space in places
        ],
        "clusterResourceWhitelist": [
            entry
            for kind, names in sorted(needs.cluster_scoped.items())
            for entry in _cluster_entries(kind, names, spec)
        ],
        "namespaceResourceWhitelist": [kind._asdict() for kind in namespaced],
    }
    denied = {
        "clusterResourceBlacklist": _denials_to_keep(list_at(spec, "clusterResourceBlacklist"), cluster_objects),
        "namespaceResourceBlacklist": _denials_to_keep(
            list_at(spec, "namespaceResourceBlacklist"), [(kind, "") for kind in namespaced]
        ),
    }
    others = {key: value for key, value in spec.items() if key not in (*KIND_LISTS, *rules)}
    kept = ("name", "namespace", "labels", "annotations", "finalizers")
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": {key: project["metadata"][key] for key in kept if key in project["metadata"]},
        "spec": rules | {key: entries for key, entries in denied.items() if entries} | others,
    }


def patch_command(suggested: Object) -> str:
    """A command that sets the suggested rules and touches nothing else, such as the tokens of roles."""
    rules = {key: suggested["spec"].get(key) for key in ("sourceRepos", "destinations", *KIND_LISTS)}
    namespace, name = object_name(suggested)
    patch = orjson.dumps({"spec": rules}).decode()
    return shlex.join(["kubectl", "patch", "appproject", name, "-n", namespace, "--type", "merge", "-p", patch])


def _names_to_check(rules: ProjectRules, kind: GroupKind, names: set[str | None]) -> list[str | None]:
    """One name stands for all, unless an entry for the kind is limited to certain names."""
    entries = (*list_at(rules.spec, "clusterResourceWhitelist"), *list_at(rules.spec, "clusterResourceBlacklist"))
    names_matter = any(text_at(each, "name") and names_kind(each, kind, None) for each in entries)
    return sorted(names, key=str)[: None if names_matter else 1]


def refusals(rules: ProjectRules, needs: Needs, registered: list[RegisteredCluster]) -> list[str]:
    """Returns a reason for each need that these rules forbid."""
    reasons = [
        *(rules.refuses_repo(url) for url in sorted(needs.repos)),
        *(rules.refuses_kind(kind, "", True) for kind in sorted(needs.namespaced)),
        *(
            rules.refuses_kind(kind, name, False)
            for kind, names in sorted(needs.cluster_scoped.items())
            for name in _names_to_check(rules, kind, names)
        ),
        *(
            rules.refuses_destination(RegisteredCluster(name, server), namespace, registered)
            for name, server, namespace in sorted(needs.destinations)
        ),
    ]
    return list(dict.fromkeys(filter(None, reasons)))
