"""Gives the cases to a running Argo CD, and rewrites that version's file in answers/.

    python -m tests.decisions.plan.running.record VERSION KUBECONFIG

KUBECONFIG names a fresh, disposable cluster, and `kubectl` is on PATH. Argo CD runs in its namespace `argocd`, with
the CRDs of its version, its repo server and both controllers. The repo server must see the recorder's temporary files.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.decisions.plan.running import cases
from tests.support.manifests import app_project, manifest
from tests.support.processes import eventually

QUIET_SECONDS = 5


class Cluster:
    def __init__(self, kubeconfig):
        self._command = ["kubectl", f"--kubeconfig={kubeconfig}"]

    def run(self, *words, text=None):
        return subprocess.run(
            [*self._command, *words], input=text, text=True, check=True, stdout=subprocess.PIPE
        ).stdout

    def apply(self, *objects):
        self.run("apply", "-f", "-", text=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def get(self, plural, namespace="argocd"):
        items = json.loads(self.run("get", plural, "-n", namespace, "-o", "json"))["items"]
        return {each["metadata"]["name"]: each for each in items}


def commit_config_maps(folder):
    for name in cases.DELETIONS:
        (folder / name).mkdir()
        (folder / name / "map.json").write_text(json.dumps(manifest("v1", "ConfigMap", name, "")))
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Add"]):
        subprocess.run(
            ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words], cwd=folder, check=True
        )


def survivors(cluster):
    """Tells of each deleted Application whether its ConfigMap stayed."""
    with tempfile.TemporaryDirectory() as scratch:
        commit_config_maps(Path(scratch))
        apps = (cases.to_delete(name, f"file://{scratch}", *options) for name, options in cases.DELETIONS.items())
        cluster.apply(manifest("v1", "Namespace", "shop", ""), app_project("default"), *apps)

        def are_synced():
            statuses = [each.get("status", {}) for each in cluster.get("applications").values()]
            return all(each.get("sync", {}).get("status") == "Synced" for each in statuses)

        eventually(are_synced, 180)
        assert cluster.get("configmaps", "shop").keys() >= cases.DELETIONS.keys()
        cluster.run("delete", "applications", "-n", "argocd", *cases.DELETIONS, "--timeout=120s")
    return {name: name in cluster.get("configmaps", "shop") for name in cases.DELETIONS}


def conditions(obj, *types):
    found = obj.get("status", {}).get("conditions", ())
    return [each["message"] for each in found if each["type"] in types and each.get("status", "True") == "True"]


def verdicts(cluster):
    apps, appsets = cluster.get("applications"), cluster.get("applicationsets")
    assert all(each.get("status", {}).get("sync") for each in apps.values())
    assert all(each.get("status", {}).get("conditions") for each in appsets.values())
    generated = {name: {"paths": {}, "errors": conditions(each, "ErrorOccurred")} for name, each in appsets.items()}
    for name, app in apps.items():
        for owner in app["metadata"].get("ownerReferences", ()):
            generated[owner["name"]]["paths"][name] = app["spec"].get("source", {}).get("path", "")
    invalid = {name: conditions(app, "InvalidSpecError", "UnknownError") for name, app in apps.items()}
    return {"appsets": generated, "invalid": invalid}


def record(cluster):
    stayed = survivors(cluster)
    cluster.apply(*cases.SETTING)
    time.sleep(QUIET_SECONDS)
    cluster.apply(*cases.APPSETS, *cases.APPS)
    found = None
    while found != (found := eventually(lambda: verdicts(cluster), 180)):
        time.sleep(QUIET_SECONDS)
    return {"resources_stayed": stayed, **found}


if __name__ == "__main__":
    version, kubeconfig = sys.argv[1:]
    answers = json.dumps(record(Cluster(kubeconfig)), indent=1)
    (Path(__file__).with_name("answers") / f"{version}.json").write_text(answers + "\n")
