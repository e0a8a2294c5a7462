"""Each way to break a decision chain, on a real API server.

The CRDs are small ones of our own. `TEST_CRDS=FOLDER` installs Argo CD's and OCM's real ones from there instead.
"""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.support import chains
from tests.support.chains import ACCOUNT, BREAKS, HEALTHY, OCM, RBAC
from tests.support.kubernetes import ARGO_CRDS, KubeApiServer, crd
from tests.support.manifests import manifest
from tests.support.processes import eventually, missing, program

OCM_CRDS = [
    crd(OCM, "ManagedCluster", "managedclusters", "v1", "Cluster"),
    crd(OCM, "ManagedClusterSet", "managedclustersets", "v1beta2", "Cluster"),
    crd(OCM, "ManagedClusterSetBinding", "managedclustersetbindings", "v1beta2"),
    crd(OCM, "Placement", "placements", "v1beta1"),
    crd(OCM, "PlacementDecision", "placementdecisions", "v1beta1"),
    crd(OCM, "AddOnPlacementScore", "addonplacementscores"),
]


def crds():
    if folder := os.environ.get("TEST_CRDS"):
        paths = list(Path(folder).rglob("*.yaml")) or missing(f"TEST_CRDS names {folder}, which holds no CRD")
        return [each for path in paths for each in yaml.safe_load_all(path.read_text()) if each]
    return [*ARGO_CRDS, *OCM_CRDS]


class Cluster:
    """Remembers what was changed, to make it healthy again."""

    def __init__(self, server):
        self.server, self.kubeconfig, self.touched = server, str(server.kubeconfig()), {}
        server.apply(*(manifest("v1", "Namespace", name, "") for name in ("argocd", "team")), *HEALTHY)

    def change(self, put=(), remove=()):
        """Whole objects are replaced, since a status outlives an apply that leaves it out."""
        for obj in (*remove, *put):
            self.server.http.delete(self.server.address(obj))
            self.touched[self.server.address(obj)] = obj
        self.server.apply(*put)

    def heal(self):
        self.change([obj for obj in HEALTHY if self.server.address(obj) in self.touched], list(self.touched.values()))
        self.touched.clear()

    def paste(self, fix):
        for obj in yaml.safe_load_all(fix):
            self.touched[self.server.address(obj)] = obj
        self.kubectl("apply", "-f", "-", stdin=fix)
        # A status has an address of its own, and in real life a controller.
        self.server.apply(*(obj for obj in yaml.safe_load_all(fix) if "status" in obj))

    def kubectl(self, *words, stdin=""):
        own = ["--kubeconfig", self.kubeconfig, "--cache-dir", self.server.folder / "kubectl"]
        done = subprocess.run([program("kubectl"), *own, *words], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def sync(self, kubeconfig=""):
        return sync_instance(InstanceConfig("hub", kubeconfig or self.kubeconfig, "", "argocd"), connect)

    def controller_lists(self, resource):
        """The status that the ApplicationSet controller gets."""
        url = f"{self.server.url}/apis/{OCM}/v1beta1/namespaces/argocd/{resource}"
        as_controller = {"Impersonate-User": f"system:serviceaccount:argocd:{ACCOUNT}"}
        return self.server.http.get(url, headers=as_controller).status_code


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    """Not the other tests' API server: OCM's objects have no namespace to keep them apart."""
    shards = crd("fleet.example.com", "Shard", "shardings", "v1")
    server = KubeApiServer(tmp_path_factory.mktemp("ocm"), [*crds(), shards])
    try:
        yield Cluster(server)
    finally:
        server.close()


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.heal()


@pytest.fixture
def findings(cluster, api):
    def after_a_sync():
        assert cluster.sync().state == "ok"
        return api.results("findings/")

    return after_a_sync


def test_a_healthy_hub_has_its_decisions_and_no_findings(api, findings):
    assert findings() == []
    assert [(row["appset"], row["cluster"], row["values"]) for row in api.results("decisions/")] == [
        ("cache", "eu-1", {"id": "eu-1", "weight": "3"}),
        ("web", "eu-1", {"clusterName": "eu-1", "reason": ""}),
        ("web", "us-1", {"clusterName": "us-1", "reason": ""}),
    ]


@pytest.mark.parametrize("fault", BREAKS.values(), ids=BREAKS)
def test_each_break_gives_its_finding_and_its_fix_clears_it(cluster, findings, fault):
    cluster.change(fault.put, fault.remove)

    [finding] = findings()

    assert finding["code"] == fault.code
    assert fault.says in finding["message"]
    command = shlex.split(finding["fix"], comments=True) if "kubectl " in finding["fix"] else [""]
    if fault.pasting_the_fix_clears_it:
        cluster.paste(finding["fix"])
    elif fault.code == "clusterset-unbound":
        cluster.paste(finding["fix"])
        cluster.change([chains.decision("eu-1", "us-1")])  # as OCM's controller then does
    elif fault.code == "decision-split":
        appset = chains.appset()
        appset["spec"]["generators"] = [yaml.safe_load(finding["fix"])]
        cluster.change([appset])
    elif "patch" in command:
        cluster.kubectl(*command[1:])
    else:
        # Only a person can tell what was meant; the fix leads them to the object.
        if {"get", "describe"} & set(command):
            cluster.kubectl(*command[1:])
        cluster.heal()
    assert findings() == []


def test_the_api_server_refuses_the_controller_just_where_the_doctor_says_so(cluster, findings):
    assert cluster.controller_lists("PlacementDecision") == 403
    cluster.change([chains.role("shardings")])
    eventually(lambda: cluster.controller_lists("placementdecisions") == 403)

    cluster.paste(findings()[0]["fix"])

    eventually(lambda: cluster.controller_lists("placementdecisions") == 200)


def test_a_moved_decision_of_any_duck_type_is_on_the_timeline(cluster, api):
    cluster.sync()
    cluster.change([chains.decision("eu-1"), chains.shard({"targets": [{"id": "us-1"}]})])
    cluster.sync()

    [incident] = api.results("timeline/")

    assert {each["name"]: (each["detail"]["added"], each["detail"]["removed"]) for each in incident["events"]} == {
        "web-decision-1": ([], ["us-1"]),
        "blue": (["us-1"], ["eu-1"]),
    }


def test_a_sync_that_may_read_neither_roles_nor_a_duck_type_says_nothing_false(cluster, api):
    rules = [{"apiGroups": ["", "argoproj.io", OCM], "resources": ["*"], "verbs": ["list"]}]
    grant = {"roleRef": {"kind": "ClusterRole", "name": "sync"}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.change(
        [
            chains.role(),
            manifest(f"{RBAC}/v1", "ClusterRole", "sync", "", rules=rules),
            manifest(f"{RBAC}/v1", "ClusterRoleBinding", "sync", "", **grant),
        ]
    )
    kubeconfig = str(cluster.server.kubeconfig("reader"))

    eventually(lambda: cluster.sync(kubeconfig).error.count("forbidden") == 1)

    assert api.results("findings/") == []
    assert set(api.column("appset", "decisions/")) == {"web"}
    assert api.warnings("decisions/") == ["instance-not-ok", "decisions-unknown"]
