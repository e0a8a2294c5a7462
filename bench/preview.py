"""Previews of 5,000 Applications, and what-ifs on 500 clusters, 2,000 ApplicationSets and 20,000 Applications.

`--argo PROGRAM` times Argo CD's own generators and renderer on the same input. tests/decisions/appset/record.py
says what that program reads and writes.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import yaml

from bench.measuring import installation, print_table
from tests.decisions.plan.scenarios import FINALIZER, listing, merged, web
from tests.support import chains
from tests.support.installation import Site
from tests.support.manifests import app_project, application, cluster_secret, config_map, resource, server_of

Object = dict[str, Any]
CLUSTERS, APPSETS, PER_APPSET = 500, 2000, 10
RUNS, ARGO_RUNS = 5, 2
GROUPS = CLUSTERS // PER_APPSET
_KINDS = ["Namespace", "Deployment", "Service", "ConfigMap", "ServiceAccount"]


def _matrix(go_template: bool, name: str, **spec: Any) -> Object:
    def tag(key: str) -> str:
        return "{{" + ("." if go_template else "") + key + "}}"

    sides = [
        [{"name": f"c{at}", "server": server_of(f"c{at}")} for at in range(100)],
        [{"service": f"Service_{at}", "short": f"s{at}", "count": str(at % 5)} for at in range(50)],
    ]
    source = {"path": f"apps/{tag('short')}", "kustomize": {"replicas": [{"name": "web", "count": tag("count")}]}}
    template = {
        "metadata": {"name": name or f"{tag('short')}-{tag('name')}", "labels": {"cluster": tag("name")}},
        "spec": {"source": source, "destination": {"server": tag("server"), "namespace": tag("short")}},
    }
    generators = [{"matrix": {"generators": [{"list": {"elements": each}} for each in sides]}}]
    return web(generators, "matrix", goTemplate=go_template, template=template, **spec)


_WITH_FUNCTIONS = '{{printf "%s-%s" (.service | lower | replace "_" "-") .name | trunc 53}}'
_PATCH = '{{- if ne .count "0" }}\nspec:\n  syncPolicy:\n    automated: {prune: true}\n{{- end }}\n'
MATRICES = {
    "`{{tag}}`": _matrix(False, ""),
    "Go fields": _matrix(True, ""),
    "Go with Sprig functions": _matrix(True, _WITH_FUNCTIONS),
    "Go with Sprig functions and a `templatePatch`": _matrix(True, _WITH_FUNCTIONS, templatePatch=_PATCH),
}


def _members(group: int) -> list[str]:
    return [f"c{at}" for at in range(group, CLUSTERS, GROUPS)]


def _appset(number: int) -> Object:
    """A quarter each of clusters, list, matrix and decision generators; every other one in Go's language."""
    group, name = number % GROUPS, f"set{number}"
    by_label = {"clusters": {"selector": {"matchLabels": {"group": f"g{group}"}}}}
    placement = {"matchLabels": {f"{chains.OCM}/placement": f"g{group}"}}
    generator = [
        by_label,
        *listing(*_members(group)),
        {"matrix": {"generators": [{"list": {"elements": [{"part": "web"}]}}, by_label]}},
        {"clusterDecisionResource": {"configMapRef": "ocm", "labelSelector": placement}},
    ][number // GROUPS % 4]
    if number // GROUPS // 4 % 2:
        return web([generator], name)
    template = {"metadata": {"name": name + "-{{.name | lower}}"}, "spec": {"destination": {"server": "{{.server}}"}}}
    return web([generator], name, goTemplate=True, template=template)


def _fleet() -> Iterator[Object]:
    yield from (app_project("default"), chains.cluster_set(), chains.binding(), chains.config_map())
    for group in range(GROUPS):
        label = {"group": f"g{group}"}
        yield chains.placement(f"g{group}", predicates=chains.predicate(labelSelector={"matchLabels": label}))
        yield chains.decision(*sorted(_members(group)), of=f"g{group}")
        for name in _members(group):
            yield from (cluster_secret(name, label), chains.cluster(name, **label))
    yield from map(_appset, range(APPSETS))


def _applications() -> Iterator[Object]:
    resources = [resource(kind, f"part{at}") for kind in _KINDS for at in range(10)]
    for number in range(APPSETS):
        for cluster in _members(number % GROUPS):
            app = application(f"set{number}-{cluster}", resources, cluster=server_of(cluster), appset=f"set{number}")
            app["metadata"]["finalizers"], app["spec"]["source"]["path"] = [FINALIZER], f"set{number}"
            yield app


_RENAMED = merged(cluster_secret("new", {"group": "g0"}, server_of("c0")), {"metadata": {"name": "cluster-c0"}})
CHANGES = {
    "relabel a cluster": {"manifest": json.dumps(cluster_secret("c0", {"group": "g1"}))},
    "rename it": {"manifest": json.dumps(_RENAMED)},
    "taint it": {"manifest": json.dumps(chains.cluster("c0", [{"key": "drain", "effect": "NoSelect"}], group="g0"))},
    "remove its secret": {"remove": [{"kind": "Secret", "name": "cluster-c0"}]},
    "change the controller's policy, which reaches everything": {
        "manifest": json.dumps(config_map("argocd-cmd-params-cm", {"applicationsetcontroller.policy": "sync"}))
    },
}


def _timed(site: Site, path: str, body: Object) -> tuple[list[str], Object]:
    """The first run, the best one, and the reply."""
    seconds = []
    for _ in range(RUNS):
        started = time.perf_counter()
        response = site.http.post(f"{site.url}/api/v1/{path}", json=body)
        seconds.append(time.perf_counter() - started)
    reply = response.json()
    if not response.ok or reply["unknown"]:
        raise SystemExit(f"{path} has no full answer: {response.text[:500]}")
    return [f"{seconds[0]:.2f} s", f"{min(seconds):.2f} s"], reply


def _argo_seconds(program: str | None, objects: list[Object], appsets: list[Object], apps: int) -> str:
    if not program:
        return "not given"
    asked = json.dumps({"objects": objects, "appsets": appsets}) * ARGO_RUNS
    done = subprocess.run([program], input=asked.encode(), capture_output=True, check=True)
    runs = list(map(json.loads, done.stdout.splitlines()))
    if sum(len(each.get("applications", ())) for each in runs[0]["results"]) != apps:
        raise SystemExit("Argo CD made another number of Applications")
    return f"{min(run['seconds'] for run in runs):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.preview", description=__doc__)
    parser.add_argument("--argo", metavar="PROGRAM")
    program, fleet = parser.parse_args().argo, list(_fleet())
    with installation("SQLite") as argoview:
        argoview.load(*fleet, *_applications())
        site, rows = argoview.serve(), []
        for title, appset in MATRICES.items():
            times, reply = _timed(site, "preview/", {"instance": "default", "manifest": yaml.safe_dump(appset)})
            count = len(reply["applications"])
            rows.append([title, f"{count:,}", *times, _argo_seconds(program, [], [appset], count)])
        print_table(
            "Preview of a matrix, against live", ["Template", "Apps", "First", "Best", "Argo CD, generating"], rows
        )
        rows = []
        for title, change in CHANGES.items():
            times, reply = _timed(site, "whatif/", {"instance": "default", **change})
            rows.append([title, len(reply["changes"]), *times])
    others, appsets = fleet[:-APPSETS], fleet[-APPSETS:]
    peer = _argo_seconds(program, others, appsets, APPSETS * PER_APPSET)
    rows.append(["Argo CD, generating the fleet once", "", "", peer])
    print_table(f"What-if on {APPSETS * PER_APPSET:,} Applications", ["Change", "Changes", "First", "Best"], rows)


if __name__ == "__main__":
    main()
