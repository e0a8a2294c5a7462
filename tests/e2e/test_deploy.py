"""The chart, and the manifests that are generated from it, on a real API server."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from decisions import ocm
from inventory.kube.objects import guess_plural
from inventory.models import Instance
from inventory.sources.config import ApiConfig, InstanceConfig, Supplement, read_config
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.support.answers import check_api
from tests.support.charts import rendered
from tests.support.installation import Site
from tests.support.kubernetes import ARGO_CRDS, KubeApiServer, crd
from tests.support.manifests import config_map, manifest, small_fleet
from tests.support.pods import enter_pod
from tests.support.processes import eventually, free_port, missing, program

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its own server, since the names in deploy/ are fixed."""
    scopes = dict.fromkeys((ocm.MANAGED_CLUSTER, ocm.CLUSTER_SET), "Cluster")
    ocm_crds = [
        crd(*kind, guess_plural(kind.kind), version.partition("/")[2], scopes.get(kind, "Namespaced"))
        for kind, version in ocm.API_VERSIONS.items()
    ]
    others = [
        crd("monitoring.coreos.com", kind, guess_plural(kind), "v1") for kind in ("ServiceMonitor", "PrometheusRule")
    ]
    server = KubeApiServer(tmp_path_factory.mktemp("deploy"), [*ARGO_CRDS, *ocm_crds, *others])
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


@pytest.mark.parametrize("workers", ["1", "2"])
def test_prometheus_gets_the_metrics_and_the_ingress_does_not(applied, argoview, workers):
    def named(kind, name):
        return next(each for each in applied if each["kind"] == kind and each["metadata"]["name"].startswith(name))

    pod = named("Deployment", "argoview-web")["spec"]["template"]
    [container] = pod["spec"]["containers"]
    numbers = {each["name"]: str(each["containerPort"]) for each in container["ports"]}
    here = {"0.0.0.0": "127.0.0.1"} | {number: free_port() for number in numbers.values()}
    services = {
        each["metadata"]["name"]: [here[numbers[port["targetPort"]]] for port in each["spec"]["ports"]]
        for each in applied
        if each["kind"] == "Service" and each["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    }
    [public], scraped = services["argoview"], here[pod["metadata"]["annotations"]["prometheus.io/port"]]
    sign_in = {"ARGOVIEW_AUTH", "ARGOVIEW_URL", "ARGOVIEW_OIDC_ISSUER", "ARGOVIEW_OIDC_CLIENT_ID"}
    env = {name: value for name, value in named("ConfigMap", "argoview-settings")["data"].items() if name in sign_in}
    argoview.load(*small_fleet())
    command = [here.get(word, word) for word in container["command"]]
    site = Site(argoview.start(*command, **env, ARGOVIEW_WORKERS=workers), public)

    def get(port, path, **headers):
        return site.http.get(f"http://127.0.0.1:{port}{path}", headers=headers, allow_redirects=False)

    assert services["argoview-metrics"] == [scraped]
    assert 'argoview_applications{argocd_instance="default"} 5.0' in get(scraped, "/metrics", Host="10.0.0.7").text
    assert [get(scraped, path).status_code for path in ("/", "/api/v1/applications/")] == [404, 404]
    assert [get(public, "/metrics", Host=host).status_code for host in ("localhost", f"localhost:{scraped}")] == [
        401,
        401,
    ]


def test_its_service_account_can_sync_and_watch_everything_and_change_nothing(cluster, applied, api):
    token = kubectl(cluster, "create", "token", "argoview", "--namespace", "argoview").strip()
    config = InstanceConfig("local", str(cluster.kubeconfig(credentials={"token": token})))
    cluster.apply(*small_fleet(), config_map("argocd-cmd-params-cm", {"application.namespaces": "*"}))

    eventually(lambda: sync_instance(config, connect).state == "ok")

    check_api(api)
    row = Instance.objects.get()
    assert (row.unreadable, row.is_watchable) == ({}, True)
    for listing in row.listings:
        request = {
            "params": {"watch": "true", "resourceVersion": listing["version"]},
            "headers": {"Authorization": f"Bearer {token}"},
            "stream": True,
        }
        with cluster.http.get(cluster.url + listing["path"], **request) as response:
            assert response.status_code == 200
    assert {verb for each in applied for rule in each.get("rules", []) for verb in rule["verbs"]} == {"list", "watch"}


def pods_of(folder):
    built = subprocess.run([program("kustomize"), "build", folder], capture_output=True, check=True).stdout
    objects = yaml.safe_load_all(built)
    return {
        each["metadata"]["name"]: each["spec"]["template"]["spec"] for each in objects if each["kind"] == "Deployment"
    }


def mounts_of(pod):
    volumes = {each["name"]: each for each in pod["volumes"]}
    return {each["mountPath"]: volumes[each["name"]] for each in pod["containers"][0]["volumeMounts"]}


def test_the_documented_kubeconfig_reaches_the_worker_and_the_watches_alone(cluster, applied, tmp_path, monkeypatch):
    text = (DEPLOY.parent / "docs" / "install.md").read_text().partition("For an instance in another cluster")[2]
    command, entry = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    shutil.copy(cluster.kubeconfig(), "prod.kubeconfig")
    instances = shutil.copytree(DEPLOY, tmp_path / "deploy") / "instances.yaml"
    instances.write_text(instances.read_text() + entry)

    secret = yaml.safe_load(kubectl(cluster, *command.split()[1:], "-o", "yaml"))
    pods = pods_of(instances.parent)

    path = Path(read_config(instances).instances[-1].kubeconfig)
    mounted = {name: mounts_of(pod).get(str(path.parent)) for name, pod in pods.items() if "redis" not in name}
    assert path.name in secret["data"]
    assert {name: volume["secret"]["secretName"] for name, volume in mounted.items() if volume} == dict.fromkeys(
        ("argoview-worker", "argoview-watch"), secret["metadata"]["name"]
    )


def test_the_manifests_are_those_that_the_chart_generates(tmp_path):
    path = f"{Path(program('helm')).parent}{os.pathsep}{os.defpath}"
    subprocess.run([DEPLOY / "generate.sh", tmp_path], env={"PATH": path}, check=True, capture_output=True)

    generated = {each.name: each.read_text() for each in tmp_path.iterdir()}
    assert len(generated) == 5
    assert generated == {name: (DEPLOY / name).read_text() for name in generated}, "run `make deploy`"


def install(cluster, argocd, namespace, **values):
    """Applies the chart in a restricted namespace, and gives its objects by kind and name."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    token = manifest("v1", "Secret", "argocd-token", namespace, stringData={"token": argocd.token})
    cluster.apply(manifest("v1", "Namespace", namespace, "", labels=labels), token)
    file = cluster.folder / "chart.yaml"
    file.write_text(rendered(namespace, argocd=values.pop("argocd_values", {}) | {"url": argocd.url}, **values).stdout)
    output = kubectl(cluster, "apply", "-f", file, "--validate=strict", "--warnings-as-errors", "-o", "yaml")
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load(output)["items"]}


def reading(cluster, token, path):
    return cluster.http.get(cluster.url + path, headers={"Authorization": f"Bearer {token}"}).status_code


def test_with_three_values_one_pod_syncs_and_knows_the_policy_with_no_right_to_secrets(cluster, argocd, argoview):
    cluster.apply(config_map("argocd-rbac-cm", {"policy.csv": "g, admins, role:readonly"}))
    objects = install(cluster, argocd, "alone")
    token = enter_pod(argoview, cluster, objects["Deployment", "argoview-web"])

    eventually(lambda: reading(cluster, token, "/api/v1/namespaces/argocd/configmaps/argocd-rbac-cm") == 200)
    argoview.run_quickly("sync")

    kinds = "ConfigMap Deployment Ingress PersistentVolumeClaim Role RoleBinding Service ServiceAccount"
    assert {kind for kind, _ in objects} == set(kinds.split())
    assert [(each["name"], each["state"]) for each in argoview.rows("instances")] == [("local", "ok")]
    seen = [
        argoview.rows("access", "--user", "ana", "--group", each)[0]["applications"] for each in ("admins", "others")
    ]
    assert seen == [len(argocd.items("applications")), 0]
    forbidden = ("secrets", "secrets/argocd-secret", "configmaps", "configmaps/argocd-tls-certs-cm")
    assert {reading(cluster, token, f"/api/v1/namespaces/argocd/{each}") for each in forbidden} == {403}


def test_one_more_value_moves_it_to_postgresql_and_a_switch_reads_ocm(cluster, argocd, argoview, postgres):
    database = {"DATABASE_URL": postgres.new_database(), "ARGOVIEW_SECRET_KEY": "k" * 64}
    objects = install(cluster, argocd, "spread", databaseSecret="database", ocm=True, monitoring={"enabled": True})
    cluster.apply(
        manifest("v1", "Secret", "database", "spread", stringData=database),
        manifest(ocm.API_VERSIONS[ocm.PLACEMENT], "Placement", "everywhere", "argocd", spec={}),
    )
    token = enter_pod(argoview, cluster, objects["Deployment", "argoview-worker"])

    eventually(lambda: reading(cluster, token, f"/apis/{ocm.API_VERSIONS[ocm.PLACEMENT]}/placements") == 200)
    argoview.run_quickly("sync")

    workloads = {name.removeprefix("argoview-") for kind, name in objects if kind in ("Deployment", "Job")}
    assert workloads == {"web", "worker", "beat", "watch", "redis", "migration"}
    assert [each["state"] for each in argoview.rows("instances")] == ["ok"]
    assert [each["name"] for each in argoview.rows("placements")] == ["everywhere"]
    assert reading(cluster, token, "/api/v1/namespaces/argocd/secrets") == 403
    monitored = objects["ServiceMonitor", "argoview"]["spec"]["selector"]["matchLabels"].items()
    services = [
        name
        for (kind, name), each in objects.items()
        if kind == "Service" and monitored <= each["metadata"]["labels"].items()
    ]
    assert services == ["argoview-metrics"]
    assert objects["PrometheusRule", "argoview"]["spec"] == yaml.safe_load(
        (DEPLOY / "monitoring/alerts.yaml").read_text()
    )


def test_a_missing_right_is_named_with_its_rule(cluster, argocd, monkeypatch, api):
    supplement = Supplement(("argocd-rbac-cm",), has_decisions=True)
    config = InstanceConfig(
        "local", str(cluster.kubeconfig("reader")), api=ApiConfig(argocd.url, supplement=supplement)
    )

    unread = sync_instance(config, connect)
    without_ocm = sync_instance(replace(config, api=replace(config.api, supplement=Supplement((), True))), connect)

    assert (unread.state, without_ocm.state) == ("failed", "partial")
    assert (
        'in the namespace argocd: {apiGroups: [""], resources: ["configmaps"], resourceNames: ["argocd-rbac-cm"]'
        in unread.error
    )
    assert "listing placements is forbidden; grant it with this rule in a ClusterRole" in without_ocm.error
    assert without_ocm.applications == len(argocd.items("applications"))


def test_credentials_reach_the_pod_as_files(cluster, argocd, argoview):
    secrets = {"git": {"password": "for git"}, "deploy-key": {"sshPrivateKey": "for ssh"}}
    credentials = [
        {"url": "https://git.example.com/a", "username": "ci", "secret": "git"},
        {"url": "git@git.example.com:b", "secret": "deploy-key"},
    ]
    config = {
        "repositories": [{"url": "https://git.example.com/a/fleet"}],
        "instances": [{"name": "local", "interval": 9}],
    }
    more = {
        "knownHosts": "git.example.com ssh-ed25519 AAAA\n",
        "argocd_values": {"ca": "PEM\n"},
        "env": {"ARGOVIEW_SYNCS": 2},
    }
    objects = install(cluster, argocd, "private", credentials=credentials, config=config, **more)
    cluster.apply(*(manifest("v1", "Secret", name, "private", stringData=data) for name, data in secrets.items()))
    enter_pod(argoview, cluster, objects["Deployment", "argoview-web"])

    read = read_config(Path(argoview.env["ARGOVIEW_CONFIG"]))

    [instance], (git, ssh) = read.instances, read.credentials
    assert (instance.interval, Path(instance.api.ca_file).read_text()) == (9, "PEM\n")
    assert (git.username, git.secret.read(), Path(ssh.ssh_key_file).read_text()) == ("ci", "for git", "for ssh")
    assert (read.repositories, argoview.env["ARGOVIEW_SYNCS"]) == (("https://git.example.com/a/fleet",), "2")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another user id")
def test_the_images_ssh_runs_under_a_user_id_with_no_passwd_entry():
    if not list(Path("/usr/lib").glob("*/libnss_wrapper.so")):
        missing("nss_wrapper is not installed")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 54321, 0)
        options = {"user": 54321, "cwd": folder, "env": {"PATH": os.defpath, "TMPDIR": folder}, "text": True}
        # -G prints the settings, and connects to nothing.
        plain, wrapped = (
            subprocess.run([ssh, "-G", "git@localhost"], capture_output=True, **options)
            for ssh in (program("ssh"), shutil.copy(DEPLOY / "ssh", folder))
        )

    assert "No user exists for uid" in plain.stderr
    assert "/var/lib/argoview/.ssh/known_hosts" in wrapped.stdout, wrapped.stderr


def test_the_shipped_instances_files_are_valid():
    assert read_config(DEPLOY / "instances.yaml").instances == (InstanceConfig("local"),)
    assert read_config(DEPLOY / "compose" / "instances.yaml").instances == ()


def test_the_image_does_not_run_as_root():
    assert re.findall(r"^USER (.*)", (DEPLOY.parent / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
