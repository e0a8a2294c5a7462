"""Rewrites answers.json with what a running Argo CD renders for each branch, and deletes when it is merged.

    python -m tests.decisions.plan.plugins.record KUBECONFIG

It needs what `player.py` does, and an `argocd-cmp-server` with `cases.PLUGIN` beside the repo server.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import requests

from tests.decisions.plan.player import REFRESH, api_replies, key_of
from tests.decisions.plan.plugins import cases
from tests.decisions.plan.running.record import Cluster
from tests.support.manifests import REPO, manifest
from tests.support.plans import git
from tests.support.processes import eventually

NAMES = [each["metadata"]["name"] for each in cases.applications()]


def rendered(app, commit):
    query = {"revision": commit, "sourcePositions": [1, 2], "revisions": [commit, commit]}
    headers = {"Authorization": f"Bearer {os.environ['ARGOCD_TOKEN']}"}
    reply = requests.get(f"{os.environ['ARGOCD_URL']}/api/v1/applications/{app}/manifests", query, headers=headers)
    return reply.status_code, reply.json()


def synced_to(cluster, commit):
    cluster.run("annotate", "applications", *NAMES, "-n", "argocd", "--overwrite", f"{REFRESH}=hard")

    def apps():
        found = [cluster.get("applications")[name] for name in NAMES]
        states = [each.get("status", {}).get("sync", {}) for each in found]
        return all(each.get("status") == "Synced" and commit in str(each) for each in states) and found

    return eventually(apps, 120)


def claims(cluster):
    found = cluster.get("persistentvolumeclaims", "plugins").values()
    return {key_of(each) for each in found if "deletionTimestamp" not in each["metadata"]}


def record(cluster, place):
    branches = {name: commit for commit, name in cases.make_repository(place).items()}
    cluster.apply(manifest("v1", "Namespace", "plugins", ""), *cases.applications(place.as_uri()))
    hub = synced_to(cluster, branches["main"])
    answers = {
        "hub": hub,
        "api": api_replies({key_of(each): each for each in hub}),
        "manifests": {app: {name: rendered(app, commit) for name, commit in branches.items()} for app in NAMES},
        "deleted_claims": {},
    }
    for name in ("claim-dropped", "second-source"):
        before = claims(cluster)
        git(place, "merge", "-q", "--no-edit", name)
        synced_to(cluster, git(place, "rev-parse", "HEAD"))
        answers["deleted_claims"][name] = sorted(before - claims(cluster))
    return json.dumps(answers).replace(place.as_uri(), REPO) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(__file__).with_name("answers.json").write_text(record(Cluster(sys.argv[1]), Path(scratch, "fleet.git")))
