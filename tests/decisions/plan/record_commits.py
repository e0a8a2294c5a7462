"""Plays `commits.py` to a running Argo CD, all at once, and rewrites more_commits.json.

    python -m tests.decisions.plan.record_commits KUBECONFIG

It records what happens by itself, and then what happens once every app is synced and confirmed by hand.
It needs what `tests.decisions.plan.running.record` does, and Kubernetes' garbage collector.
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import CalledProcessError

from tests.decisions.plan.commits import CASES
from tests.decisions.plan.running.record import Cluster
from tests.support.manifests import manifest
from tests.support.plans import commit_all, git, write_files

QUIET_SECONDS = 30
KINDS = "configmaps,customresourcedefinitions,applications,applicationsets,appprojects"
HUB_KINDS = ("Application", "ApplicationSet", "AppProject")


def key_of(obj):
    metadata = obj["metadata"]
    return "/".join(
        [obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace", ""), metadata["name"]]
    )


def settled(cluster):
    """Gives all objects, once none has come, gone or changed its data for a while."""
    last, since = None, 0
    while True:
        items = json.loads(cluster.run("get", KINDS, "-A", "-o", "json"))["items"]
        state = {each["metadata"]["uid"]: (each.get("data"), each.get("status", {}).get("resources")) for each in items}
        if state != last:
            last, since = state, time.monotonic()
        elif time.monotonic() - since > QUIET_SECONDS:
            return {key_of(each): each for each in items}
        time.sleep(5)


def filled(value, name, url):
    return json.loads(
        json.dumps(value).replace("ID", name).replace('\\"URL\\"', f'\\"{url}\\"').replace('"URL"', f'"{url}"')
    )


def commit(folder, files):
    for each in folder.glob("[!.]*"):
        shutil.rmtree(each)
    commit_all(write_files(folder, files))


def as_stored(obj):
    obj["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    obj.get("status", {}).pop("history", None)
    return obj


def hub_of(name, objects):
    own = (each for key, each in objects.items() if name in key and each["kind"] in HUB_KINDS)
    return list(map(as_stored, (objects["argoproj.io/AppProject/argocd/default"], *own)))


def outcome(name, before, after):
    old, new = ({key: each for key, each in side.items() if name in key} for side in (before, after))
    same = {key for key in old.keys() & new.keys() if old[key]["metadata"]["uid"] == new[key]["metadata"]["uid"]}
    return {
        "deleted": sorted(old.keys() - same),
        "created": sorted(new.keys() - same),
        "updated_config_maps": sorted(key for key in same if old[key].get("data") != new[key].get("data")),
    }


def act_by_hand(cluster, objects):
    """Does what `argocd app sync --prune` and `argocd app confirm-deletion` do, for each app."""
    for app in (each for each in objects.values() if each["kind"] == "Application"):
        approval = {"argocd.argoproj.io/deletion-approved": f"{datetime.now(UTC) + timedelta(hours=1):%FT%TZ}"}
        patch = {"metadata": {"annotations": approval}}
        if "operation" not in app:
            options = app["spec"].get("syncPolicy", {}).get("syncOptions", [])
            patch["operation"] = {"initiatedBy": {"username": "admin"}, "sync": {"prune": True, "syncOptions": options}}
        with suppress(CalledProcessError):
            cluster.run(
                "patch", "application", app["metadata"]["name"], "-n", "argocd", "--type=merge", "-p", json.dumps(patch)
            )
    return settled(cluster)


def record(cluster, scratch):
    played, hub, later = {}, [], []
    for number, (title, case) in enumerate(CASES.items()):
        name = f"case{number:02}"
        url = (scratch / f"{name}.git").as_uri()
        objects, before, change, then = filled(case, name, url)
        later += then
        after = {path: each for path, each in (before | change).items() if each is not None}
        played[name] = {"name": title, "url": url, "before": before, "after": after}
        git(write_files(scratch / f"{name}.git", {}), "init", "-qb", "main")
        commit(scratch / f"{name}.git", before)
        hub += [*(manifest("v1", "Namespace", each, "") for each in (name, f"{name}-more")), *objects]
    cluster.apply(*sorted(hub, key=lambda each: each["kind"] not in ("Namespace", "AppProject")))
    settled(cluster)
    cluster.apply(*later)
    before = settled(cluster)
    for name, case in played.items():
        commit(scratch / f"{name}.git", case["after"])
    cluster.run(
        "annotate", "applicationsets", "--all", "-n", "argocd", "argocd.argoproj.io/application-set-refresh=true"
    )
    apps = [each["metadata"]["name"] for each in before.values() if each["kind"] == "Application"]
    for app in apps:
        # One that a parent has deleted by now needs no refresh.
        with suppress(CalledProcessError):
            cluster.run("annotate", "application", app, "-n", "argocd", "argocd.argoproj.io/refresh=normal")
    after = settled(cluster)
    # A parent's sync can leave a child that waits in its turn.
    last = act_by_hand(cluster, act_by_hand(cluster, after))
    return [
        {**case, "hub": hub_of(name, before), **outcome(name, before, after), "by_hand": outcome(name, after, last)}
        for name, case in played.items()
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lines = (json.dumps(case, separators=(",", ":")) for case in record(Cluster(sys.argv[1]), Path(folder)))
        text = ",\n".join(lines).replace(Path(folder).as_uri(), "https://git.example.com")
    Path(__file__).with_name("more_commits.json").write_text(f"[\n{text}\n]\n")
