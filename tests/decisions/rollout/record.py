"""Follows a commit through a running Argo CD, and rewrites stages.json with its objects at each stage.

    python -m tests.decisions.rollout.record KUBECONFIG

It needs what `tests.decisions.plan.player` does.
"""

import json
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from tests.decisions.plan.player import REFRESH
from tests.decisions.plan.running.record import Cluster
from tests.decisions.rollout import cases
from tests.support.manifests import REPO, manifest

QUIET_SECONDS = 8


class Recorder:
    def __init__(self, cluster, place):
        self.cluster, self.place, self.commits, self.stages = cluster, place, [], {}

    def objects(self):
        found = [
            each for plural in ("applications", "appsets", "appprojects") for each in self.cluster.get(plural).values()
        ]
        for each in found:
            each["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
        return [each for each in found if each["kind"] == "AppProject" or self.place.as_uri() in str(each["spec"])]

    def settle(self):
        last = None
        while last != (last := self.objects()):
            time.sleep(QUIET_SECONDS)
        return last

    def refresh(self, *names):
        self.cluster.run("annotate", "applications", *names, "-n", "argocd", "--overwrite", f"{REFRESH}=normal")

    def refresh_all(self):
        self.cluster.run(
            "annotate", "appsets", "teams", "-n", "argocd", "argocd.argoproj.io/application-set-refresh=true"
        )
        self.refresh(*(each["metadata"]["name"] for each in self.objects() if each["kind"] == "Application"))

    def sync(self, name):
        options = self.cluster.get("applications")[name]["spec"].get("syncPolicy", {}).get("syncOptions", [])
        patch = {"operation": {"initiatedBy": {"username": "admin"}, "sync": {"prune": True, "syncOptions": options}}}
        self.cluster.run("patch", "application", name, "-n", "argocd", "--type=merge", "-p", json.dumps(patch))

    def land(self, files):
        at = datetime.now(UTC).isoformat(timespec="seconds")
        self.commits.append({"id": cases.land(self.place, files, at), "at": at})

    def record(self):
        before, after, later = cases.commits(self.place.as_uri())
        self.land(before)
        self.cluster.apply(
            manifest("v1", "Namespace", cases.NAMESPACE, ""), cases.project(False), cases.root(self.place.as_uri())
        )
        self.settle()
        self.sync("manual")
        self.cluster.apply(cases.project(True))
        self.stages["before"] = self.settle()
        self.land(after)
        self.refresh_all()
        self.stages["noticed"] = self.settle()
        self.land(later)
        self.cluster.apply(cases.project(False))
        self.refresh_all()
        self.settle()
        self.sync("manual")
        self.sync("unpruned")
        self.stages["later"] = self.settle()
        return json.dumps({"commits": self.commits, "stages": self.stages}).replace(self.place.as_uri(), REPO)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        text = Recorder(Cluster(sys.argv[1]), Path(scratch, "fleet.git")).record()
    Path(__file__).with_name("stages.json").write_text(text + "\n")
