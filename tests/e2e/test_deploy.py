"""deploy/ on a real API server."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from decisions import ocm
from inventory.kube.objects import guess_plural
from inventory.models import Instance
from inventory.sources.config import InstanceConfig, read_config
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.support.answers import check_api
from tests.support.kubernetes import ARGO_CRDS, KubeApiServer, crd
from tests.support.manifests import config_map, manifest, small_fleet
from tests.support.processes import eventually, program

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its own server, since the names in deploy/ are fixed."""
    scopes = dict.fromkeys((ocm.MANAGED_CLUSTER, ocm.CLUSTER_SET), "Cluster")
    ocm_crds = [
        crd(*kind, guess_plural(kind.kind), version.partition("/")[2], scopes.get(kind, "Namespaced"))
        for kind, version in ocm.API_VERSIONS.items()
    ]
    server = KubeApiServer(tmp_path_factory.mktemp("deploy"), [*ARGO_CRDS, *ocm_crds])
    server.apply(manifest("v1", "Namespace", "argocd", ""))
    yield server
    server.close()


def kubectl(cluster, *words):
    command = [program("kubectl"), "--kubeconfig", cluster.kubeconfig(), "--cache-dir", cluster.folder, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def applied(cluster):
    # A workload that breaks the namespace's Pod Security level gets a warning.
    output = kubectl(cluster, "apply", "-k", DEPLOY, "--validate=strict", "--warnings-as-errors", "-o", "yaml")
    return yaml.safe_load(output)["items"]


def test_every_workload_is_confined_and_probed(applied):
    workloads = {each["metadata"]["name"]: each for each in applied if each["kind"] in ("Deployment", "Job")}
    assert workloads.keys() == {f"argoview-{each}" for each in ("web", "worker", "beat", "watch", "redis", "migration")}
    for workload in workloads.values():
        pod = workload["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        assert "livenessProbe" in container or workload["kind"] == "Job"


def test_its_service_account_can_sync_and_watch_everything_and_change_nothing(cluster, applied, api):
    token = kubectl(cluster, "create", "token", "argoview", "--namespace", "argoview").strip()
    config = InstanceConfig("local", str(cluster.kubeconfig(credentials={"token": token})))
    cluster.apply(*small_fleet(), config_map("argocd-cmd-params-cm", {"application.namespaces": "*"}))

    eventually(lambda: sync_instance(config, connect).state == "ok")

    check_api(api)
    row = Instance.objects.get()
    assert row.unreadable == {}
    for listing in row.listings:
        request = {
            "params": {"watch": "true", "resourceVersion": listing["version"]},
            "headers": {"Authorization": f"Bearer {token}"},
            "stream": True,
        }
        with cluster.http.get(cluster.url + listing["path"], **request) as response:
            assert response.status_code == 200
    assert {verb for each in applied for rule in each.get("rules", []) for verb in rule["verbs"]} == {"list", "watch"}


def test_the_shipped_instances_files_are_valid():
    assert read_config(DEPLOY / "instances.yaml").instances == (InstanceConfig("local"),)
    assert read_config(DEPLOY / "compose" / "instances.yaml").instances == ()


def test_the_image_does_not_run_as_root():
    assert re.findall(r"^USER (.*)", (DEPLOY.parent / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
