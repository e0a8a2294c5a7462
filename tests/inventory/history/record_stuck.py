"""Gets Applications stuck in a running Argo CD, and rewrites recorded_stuck.json.

    python -m tests.inventory.history.record_stuck KUBECONFIG

It needs an Argo CD on this machine, with the project `default` and no nodes. The script stands in for the kubelet. All
that it makes is named `stuck-…`, and is deleted at the end.
"""

import json
import socket
import sys
import tempfile
import time
from pathlib import Path

from tests.decisions.plan.running.record import Cluster
from tests.support.manifests import application, cluster_secret, manifest
from tests.support.plans import commit_all, deployment, git, plain, write_files

NAMESPACE = "stuck-apps"
FORGE = "https://github.com/example/deploy.git"
AUTOMATIC = {"syncPolicy": {"automated": {"selfHeal": True}}}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": None}
WAITING = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 10s restarting failed container"}}
CRASHING = {"containerStatuses": [{"name": "main", "image": "web", "ready": False, "state": WAITING}]}


def service(name, version):
    pod = plain("Pod", name, spec={"containers": [{"name": "main", "image": f"web:{version}"}]})
    return {f"{name}/pod.yaml": pod, f"{name}/map.yaml": plain("ConfigMap", name, data={"value": "1"})}


def apps_of(url, closed):
    def app(name, path="", repo=url, spec=None, **options):
        made = application(f"stuck-{name}", spec=spec, **options)
        del made["status"]
        made["spec"]["source"] |= {"repoURL": repo, "path": path or name}
        made["spec"]["destination"]["namespace"] = NAMESPACE
        return made

    return [
        *(app(name, spec=AUTOMATIC) for name in ("slow", "flaps", "heals")),
        app("missing"),
        *(app(f"repo-{each}", each, f"http://{closed}/deploy.git") for each in "ab"),
        app("repo-other", "a", f"http://{closed}/other.git"),
        *(app(f"cluster-{each}", path, cluster="stuck-down") for each, path in (("a", "missing"), ("b", "slow"))),
        *(app(f"path-{each}", f"gone/{each}") for each in "ab"),
        *(app(f"project-{each}", "missing", project="stuck-none") for each in "ab"),
        *(app(f"nowhere-{each}", "missing", cluster="stuck-nowhere") for each in "ab"),
    ]


def play(cluster, folder, closed):
    versions, last = [], {}

    def until(is_there):
        deadline = time.monotonic() + 180
        while True:
            assert time.monotonic() < deadline, last
            for name, app in cluster.get("applications").items():
                app["metadata"].pop("annotations", None)
                if name.startswith("stuck-") and "status" in app and app["status"] != last.get(name[6:]):
                    last[name[6:]] = app["status"]
                    versions.append(app)
            try:
                if is_there():
                    return time.sleep(1)  # Argo CD's times are in seconds
            except KeyError:
                pass

    def turn(name, status, health):
        patch = json.dumps({"status": status})
        cluster.run("patch", "pod", name, "-n", NAMESPACE, "--subresource=status", "--type=merge", "-p", patch)
        until(lambda: last[name]["health"]["status"] == health)

    def deploy(name):
        commit_all(write_files(folder, service(name, 2)))
        cluster.run("annotate", "application", f"stuck-{name}", "-n", "argocd", "argocd.argoproj.io/refresh=normal")
        until(lambda: len(last[name]["history"]) == 2 and last[name]["sync"]["status"] == "Synced")

    files = {"slow/web.yaml": deployment(), "missing/map.yaml": plain("ConfigMap", "never-synced")}
    commit_all(write_files(folder, files | service("flaps", 1) | service("heals", 1)))
    apps, secret = apps_of(folder.as_uri(), closed), cluster_secret("stuck-down", None, f"https://{closed}", "{}")
    secret["metadata"]["name"] = "stuck-down"
    made = [manifest("v1", "Namespace", NAMESPACE, ""), secret, *apps]
    try:
        cluster.apply(*made)
        until(lambda: len(last) == len(apps) and all(last[name]["history"] for name in ("slow", "flaps", "heals")))
        for name in ("flaps", "heals"):
            turn(name, READY, "Healthy")
        deploy("flaps")
        for _ in range(2):
            turn("flaps", CRASHING, "Degraded")
            turn("flaps", READY, "Healthy")
        deploy("heals")
        cluster.run("patch", "configmap", "heals", "-n", NAMESPACE, "-p", '{"data": {"value": "2"}}')
        until(lambda: last["heals"]["operationState"]["operation"]["sync"]["resources"])
        until(lambda: last["heals"]["sync"]["status"] == "Synced")
        turn("heals", CRASHING, "Degraded")
    finally:
        everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": made[::-1]})
        cluster.run("delete", "--wait=false", "--ignore-not-found", "-f", "-", text=everything)
    return versions


if __name__ == "__main__":
    # A port that is bound but not listened on refuses connections.
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        git(scratch, "init", "-qb", "main")
        recorded = play(Cluster(sys.argv[1]), Path(scratch), f"127.0.0.1:{port.getsockname()[1]}")
        text = ",\n".join(json.dumps(each, separators=(",", ":")) for each in recorded)
    text = text.replace(Path(scratch).as_uri(), FORGE)
    Path(__file__).with_name("recorded_stuck.json").write_text(f"[\n{text}\n]\n")
