"""Makes each kind of drift on a running Argo CD, and rewrites answers.json.

    python -m tests.decisions.drift.record KUBECONFIG

It needs what `tests.decisions.plan.player` does. It also tries the fixes that argoview gives, and syncs at the end.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import requests
import yaml

from decisions.drift.fields import drift_of
from decisions.drift.fixes import fix_for
from tests.decisions.drift import cases
from tests.decisions.plan.running.record import Cluster
from tests.decisions.rollout.record import Recorder
from tests.support.manifests import REPO
from tests.support.plans import git


def replies(name):
    headers = {"Authorization": f"Bearer {os.environ['ARGOCD_TOKEN']}"}
    address = f"{os.environ['ARGOCD_URL']}/api/v1/applications/{name}"
    return {
        route: requests.get(f"{address}/{route}", headers=headers).json()
        for route in ("managed-resources", "resource-tree")
    }


def try_fixes(recorder, api):
    fixes = {}
    for name in cases.NAMES:
        for key, fields in drift_of(api[name]["managed-resources"]["items"], name in cases.CHANGED).items():
            for each in (each for each in fields if each.cause == "controller"):
                fixes[name] = fix_for(key.group_kind, each.field, each.cause, [each.jq_path])
                patch = json.dumps({"spec": yaml.safe_load(fixes[name])})
                recorder.cluster.run("patch", "application", name, "-n", "argocd", "--type=merge", "-p", patch)
    recorder.refresh(*fixes)
    apps = {each["metadata"]["name"]: each for each in recorder.settle()}
    return {name: {"fix": fix, "sync": apps[name]["status"]["sync"]["status"]} for name, fix in fixes.items()}


def record(recorder):
    (before, after), cluster = cases.commits(), recorder.cluster
    recorder.land(before)
    git(recorder.place, "tag", "first")
    cluster.apply(*(cases.application(name, recorder.place.as_uri()) for name in cases.NAMES))
    recorder.settle()
    for name in cases.NAMES:
        recorder.sync(name)
    recorder.settle()
    recorder.land(after)
    for name, words in cases.EDITS.items():
        cluster.run(*words, "-n", f"drift-{name}")
    recorder.refresh(*cases.NAMES)
    answers = {
        "commits": recorder.commits,
        "hub": recorder.settle(),
        "api": {name: replies(name) for name in cases.NAMES},
    }
    answers["fixes"] = try_fixes(recorder, answers["api"])
    recorder.sync("bumped")
    answers["deployed"] = next(each for each in recorder.settle() if each["metadata"]["name"] == "bumped")
    return json.dumps(answers).replace(recorder.place.as_uri(), REPO)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        text = record(Recorder(Cluster(sys.argv[1]), Path(scratch, "fleet.git")))
    Path(__file__).with_name("answers.json").write_text(text + "\n")
