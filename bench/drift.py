"""`drift/` over HTTP, each right after a change, with a tenth of the apps OutOfSync: `python -m bench.drift`."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.fleet import Fleet, Object, dump
from bench.measuring import installation, print_table
from bench.queries import VIEWERS, Session
from tests.support.installation import BIN

QUESTIONS = ("drift/", "drift/?cluster_label=env=prod", "drift/resources/", "/drift/", "findings/")
_FIELDS = (("spec.replicas", "controller", "kube-controller-manager"), ("metadata.labels.team", "pending"))
# Stores what the background job would have read from Argo CD.
_READER = """
import json, sys, django
django.setup()
from django.utils import timezone
from decisions.models import AppDrift, DriftReading
from inventory.models import Instance
instance = Instance.objects.get()
DriftReading.objects.create(instance=instance, at=timezone.now())
AppDrift.objects.bulk_create(AppDrift(instance=instance, is_due=False, **row) for row in json.load(sys.stdin))
"""


class DriftedFleet(Fleet):
    """Every tenth app is OutOfSync in its first three resources."""

    def applications(self, heavy: bool = False) -> Iterator[Object]:
        for number, app in enumerate(super().applications(heavy)):
            for at, resource in enumerate(app["status"]["resources"]):
                resource["status"] = "Synced" if number % 10 or at >= 3 else "OutOfSync"
            app["status"]["sync"]["status"] = "Synced" if number % 10 else "OutOfSync"
            yield app


def _drift_of(app: Object) -> dict[str, str]:
    keys = (
        [each.get(key, "") for key in ("group", "kind", "namespace", "name")] for each in app["status"]["resources"][:3]
    )
    fields = json.dumps([[*key, _FIELDS] for key in keys])
    return {"namespace": app["metadata"]["namespace"], "name": app["metadata"]["name"], "fields": fields}


def run(fleet: Fleet, folder: Path) -> None:
    rows = [_drift_of(app) for app in fleet.applications() if app["status"]["sync"]["status"] == "OutOfSync"]
    with installation("SQLite") as argoview:
        argoview.run("import", dump(fleet, folder, "drift.json"))
        env = argoview.env | {"DJANGO_SETTINGS_MODULE": "argoview.settings"}
        subprocess.run([BIN / "python", "-c", _READER], input=json.dumps(rows), env=env, text=True, check=True)
        session, times = Session(argoview), {question: [f"`{question}`"] for question in QUESTIONS}
        for viewer in VIEWERS:
            session.sign_in(viewer)
            assert session.site.json("drift/", cause="unknown")["count"] == 0
            for question in QUESTIONS:
                times[question].append(f"{session.milliseconds(question):.0f}")
        session.changer.communicate()
    print_table(f"{len(rows):,} apps OutOfSync, on {fleet.resources:,} resources", ["ms", *VIEWERS], times.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch:
        run(DriftedFleet(1), Path(scratch))
