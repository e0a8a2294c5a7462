"""Plays the scenarios to Argo CD's ApplicationSet controller, and rewrites controller_answers.json.

    python -m tests.decisions.plan.record CONTROLLER CRD_FOLDER

The answers must be the real controller's, so this needs programs that a clone does not have:

- CONTROLLER: Argo CD's binary under the name `argocd-applicationset-controller`, by which it picks its role;
- CRD_FOLDER: `manifests/crds` of the same Argo CD version;
- `etcd`, `kube-apiserver` and `kube-controller-manager` (for the garbage collector). They run on loopback.

No application controller runs, so an Application that keeps its resources finalizer stays, marked for deletion.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from inventory.sources.files import read_objects
from tests.decisions.plan.scenarios import FINALIZER, SCENARIOS, merged
from tests.support.kubernetes import KubeApiServer
from tests.support.manifests import ARGO, manifest
from tests.support.processes import Process, free_port, program

QUIET_SECONDS = 2
_KEPT = ("name", "labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp")


class Argo:
    """The controller, in a namespace of its own."""

    def __init__(self, server, controller, params):
        self.server, self.hub = server, server.hub()
        labels = {"app.kubernetes.io/part-of": "argocd"}
        self.hub.apply(
            manifest("v1", "ConfigMap", "argocd-cm", labels=labels),
            manifest("v1", "Secret", "argocd-secret", labels=labels, stringData={"server.secretkey": "test"}),
        )
        addresses = ("metrics-addr", "probe-addr", "webhook-addr", "argocd-repo-server")
        flags = [f"--{name}=127.0.0.1:{free_port()}" for name in addresses]
        env = {"PATH": os.environ["PATH"], "KUBECONFIG": str(server.kubeconfig())} | {
            key.replace("applicationsetcontroller", "argocd.applicationset.controller").replace(".", "_").upper(): value
            for key, value in params.items()
        }
        log = server.folder / f"{self.hub.namespace}.log"
        self.process = Process([controller, f"--namespace={self.hub.namespace}", *flags], log, env=env)
        self.process.wait_until(lambda: "Starting workers" in self.process.output)

    def _url(self, plural):
        return f"{self.server.url}/apis/{ARGO}/namespaces/{self.hub.namespace}/{plural}"

    def _list(self, plural):
        return self.server.http.get(self._url(plural)).json()["items"]

    def patch(self, plural, name, patch):
        headers = {"Content-Type": "application/merge-patch+json"}
        self.server.http.patch(f"{self._url(plural)}/{name}", json.dumps(patch), headers=headers)

    def settled(self):
        """The Applications, once every ApplicationSet has been reconciled again and nothing moves."""
        time.sleep(0.5)
        refresh = {"metadata": {"annotations": {"argocd.argoproj.io/application-set-refresh": str(time.time())}}}
        for appset in self._list("applicationsets"):
            self.patch("applicationsets", appset["metadata"]["name"], refresh)
        apps = None
        while apps != (apps := self._list("applications")):
            time.sleep(QUIET_SECONDS)
        return {app["metadata"]["name"]: _essence(app) for app in apps}

    def failing(self):
        return sorted(
            appset["metadata"]["name"]
            for appset in self._list("applicationsets")
            for each in appset.get("status", {}).get("conditions", ())
            if (each["type"], each["status"]) == ("ErrorOccurred", "True")
        )


def _essence(app):
    metadata = {key: app["metadata"][key] for key in _KEPT if key in app["metadata"]}
    for owner in metadata.get("ownerReferences", ()):
        del owner["uid"]
    return {"apiVersion": ARGO, "kind": "Application", "metadata": metadata, "spec": app["spec"]}


def _changed_fields(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted({*old, *new})
        return [each for key in keys for each in _changed_fields(old.get(key), new.get(key), f"{path}.{key}")]
    return [path[1:]] * (old != new)


def fate(old, new):
    if old is None:
        return "created"
    if new is None or "deletionTimestamp" in new["metadata"]:
        return "destroyed" if new and FINALIZER in new["metadata"]["finalizers"] else "deleted"
    if "ownerReferences" in old["metadata"] and "ownerReferences" not in new["metadata"]:
        return "orphaned"
    blank = {"metadata": {"labels": {}, "annotations": {}}}
    return _changed_fields(merged(blank, old), merged(blank, new))


def play(server, controller, scenario):
    argo = Argo(server, controller, scenario.params)
    try:
        argo.hub.apply(*scenario.fleet)
        before = argo.settled()
        for name, patch in scenario.edits.items():
            argo.patch("applications", name, patch)
            before = argo.settled()
        # The change lands while the controller is stopped, so that it never acts on half of it.
        argo.process.kill()
        argo.hub.apply(*scenario.apply)
        argo.hub.delete(*scenario.remove)
        starts = argo.process.output.count("Starting workers")
        argo.process.start()
        argo.process.wait_until(lambda: argo.process.output.count("Starting workers") > starts)
        after = argo.settled()
        fates = {name: fate(before.get(name), after.get(name)) for name in sorted({*before, *after})}
        return {"fates": fates, "failing": argo.failing(), "live": list(before.values())}
    finally:
        argo.process.kill()


def play_all(controller, crds, scenarios):
    definitions = [each.obj for each in read_objects([crds]) if each.obj["spec"]["group"] == "argoproj.io"]
    with tempfile.TemporaryDirectory() as scratch:
        server = KubeApiServer(Path(scratch), definitions)
        flags = ["--controllers=garbagecollector", "--secure-port=0", "--leader-elect=false"]
        command = [program("kube-controller-manager"), f"--kubeconfig={server.kubeconfig()}", *flags]
        collector = Process(command, server.folder / "collector.log")
        try:
            for name, scenario in scenarios.items():
                yield name, play(server, controller, scenario)
        finally:
            collector.kill()
            server.close()


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(played)}" for name, played in play_all(*sys.argv[1:], SCENARIOS)]
    Path(__file__).with_name("controller_answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
