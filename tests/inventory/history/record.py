"""Plays deploys that go well and badly to a running Argo CD, and rewrites recorded_deploys.json.

    python -m tests.inventory.history.record KUBECONFIG ARGOCD_URL

It needs a fresh, disposable Argo CD on this machine, with Kubernetes' Deployment and ReplicaSet controllers and no
nodes. The script stands in for the kubelet: a Pod gets ready, unless its image is `BROKEN`.
"""

import base64
import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError

import urllib3

from tests.decisions.plan.running.record import Cluster
from tests.support.manifests import app_project, application, manifest
from tests.support.plans import commit_all, deployment, git, plain, write_files

BROKEN = "shop/checkout:1.5.0"
NAMESPACE = "shop"
FORGE = "https://github.com/example/deploy.git"
AUTOMATIC = {"automated": {"prune": True, "selfHeal": True}, "retry": {"limit": 1, "backoff": {"duration": "3s"}}}


def checkout(image):
    web = deployment(image)
    web["spec"]["progressDeadlineSeconds"] = 8
    return {"checkout/web.yaml": web}


def hook(image):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}
    return {"migrate/hook.yaml": plain("Pod", "db-migrate", {"argocd.argoproj.io/hook": "PreSync"}, spec=spec)}


def settings(app, name="", annotations=None, value="1"):
    return {f"{app}/{name or app}.yaml": plain("ConfigMap", name or app, annotations, data={"value": value})}


class Player:
    def __init__(self, cluster, url, folder):
        self.cluster, self.folder, self.steps, self.apps, self.seen = cluster, folder, [], {}, []
        secret = cluster.get("secrets")["argocd-initial-admin-secret"]["data"]["password"]
        self.url, self.headers = f"{url}/api/v1/", {}
        session = self.post("session", username="admin", password=base64.b64decode(secret).decode())
        self.headers = {"Authorization": f"Bearer {session['token']}"}

    def post(self, path, **body):
        reply = urllib3.request("POST", self.url + path, json=body, headers=self.headers, timeout=30)
        assert reply.status == 200, reply.data
        return reply.json()

    def commit(self, files, *refreshed):
        commit_all(write_files(self.folder, files))
        for app in refreshed:
            self.cluster.run("annotate", "application", app, "-n", "argocd", "argocd.argoproj.io/refresh=normal")
        return git(self.folder, "rev-parse", "HEAD")

    def run_pods(self):
        for name, pod in self.cluster.get("pods", NAMESPACE).items():
            is_broken, is_hook = pod["spec"]["containers"][0]["image"] == BROKEN, name == "db-migrate"
            if pod["status"]["phase"] != "Pending" or (is_broken and not is_hook):
                continue
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            if is_hook:
                status = {"phase": "Failed" if is_broken else "Succeeded", "message": "the migration ended"}
            with suppress(CalledProcessError):
                patch = json.dumps({"status": status})
                self.cluster.run("patch", "pod", name, "-n", NAMESPACE, "--subresource=status", "-p", patch)

    def until(self, title, name, is_there, commit=""):
        """Notes each new version of any app until this one is as wanted, and has been for a while."""
        deadline, since = time.monotonic() + 180, None
        while since is None or time.monotonic() - since < 3:
            assert time.monotonic() < deadline, (title, self.apps.get(name))
            self.run_pods()
            for key, app in self.cluster.get("applications").items():
                app["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", "")
                if app != self.apps.get(key):
                    self.apps[key] = app
                    self.seen.append(app)
            try:
                since = (since or time.monotonic()) if is_there(self.apps[name]["status"]) else None
            except KeyError:
                since = None
        self.steps.append({"step": title, "commit": commit, "versions": self.seen})
        self.seen = []


def is_healthy(syncs):
    return lambda status: status["health"]["status"] == "Healthy" and len(status["history"]) == syncs


def play(player):
    cluster, url = player.cluster, player.folder.as_uri()
    files = checkout("shop/checkout:1.3.0") | hook("shop/migrate:1")
    files |= settings("guarded", "old", {"argocd.argoproj.io/sync-options": "Prune=confirm"})
    names = ("checkout", "migrate", "leaving", "guarded", "emptied")
    for name in names[1:]:
        files |= settings(name)
    files["leaving/leaving.yaml"]["metadata"]["finalizers"] = ["example.com/never"]
    first = player.commit(files)
    apps = [application(name) for name in names]
    for app in apps:
        del app["status"]
        app["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
        app["spec"]["source"]["repoURL"] = url
        app["spec"] |= {"syncPolicy": AUTOMATIC} if app is not apps[0] else {}
    cluster.apply(manifest("v1", "Namespace", NAMESPACE, ""), app_project("default"), *apps)
    player.until("created", "migrate", is_healthy(1), first)
    player.post("applications/checkout/sync")
    player.until("first deploy", "checkout", is_healthy(1), first)

    commit = player.commit(checkout("shop/checkout:1.4.0"), "checkout")
    player.post("applications/checkout/sync")
    player.until("good deploy", "checkout", is_healthy(2), commit)
    commit = player.commit(checkout(BROKEN), "checkout")
    player.post("applications/checkout/sync")
    player.until("bad deploy", "checkout", lambda status: status["health"]["status"] == "Degraded", commit)
    player.post("applications/checkout/rollback", id=1)
    player.until("rollback", "checkout", is_healthy(4))

    commit = player.commit(hook(BROKEN) | settings("migrate", value="2"), "migrate")
    player.until("failed hook", "migrate", lambda status: status["operationState"]["phase"] == "Failed", commit)
    (player.folder / "guarded/old.yaml").unlink()
    commit = player.commit({}, "guarded")
    player.until("confirmation", "guarded", lambda status: "confirm" in status["operationState"]["message"], commit)
    commit = player.commit({"emptied/emptied.yaml": ""}, "emptied")
    player.until("refused", "emptied", lambda status: status["conditions"], commit)
    cluster.run("delete", "application", "leaving", "-n", "argocd", "--wait=false")
    player.until("stuck deletion", "leaving", lambda status: True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        git(scratch, "init", "-qb", "main")
        recording = Player(Cluster(sys.argv[1]), sys.argv[2], Path(scratch))
        play(recording)
        lines = (json.dumps(step, separators=(",", ":")) for step in recording.steps)
        text = ",\n".join(lines).replace(Path(scratch).as_uri(), FORGE)
    Path(__file__).with_name("recorded_deploys.json").write_text(f"[\n{text}\n]\n")
