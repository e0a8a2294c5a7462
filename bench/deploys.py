"""Deploys, stuck apps and the timeline over HTTP, each right after a change: `python -m bench.deploys`."""

import argparse
import hashlib
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.fleet import Fleet, Object, dump
from bench.measuring import DATABASES, cost_of, installation, print_table
from bench.queries import VIEWERS, Session

DEPLOYS_OF_AN_APP = 25
QUESTIONS = (
    "deploys/",
    "deploys/?since=1d",
    "deploys/?result=Failed",
    "deploys/?cluster=cluster-000&label=team=payments",
    "deploys/?app=api-00004",
    "deploys/revisions/",
    "deploys/revisions/?cluster_label=env=prod",
    "stuck/",
    "stuck/causes/",
    "timeline/?limit=25",
    "/deploys/",
    "/stuck/",
    "/timeline/",
    "/",
)


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


class DeployedFleet(Fleet):
    """Each ApplicationSet has a commit a day, which reaches its apps within three minutes. Some last syncs fail."""

    def applications(self, heavy: bool = False) -> Iterator[Object]:
        rng, now = random.Random(13), datetime.now(UTC)
        for app in super().applications(heavy):
            appset, status, history = app["metadata"]["ownerReferences"][0]["name"], app["status"], []
            for number in range(DEPLOYS_OF_AN_APP):
                commit = hashlib.sha1(f"{appset} {number}".encode(), usedforsecurity=False).hexdigest()
                ago = timedelta(DEPLOYS_OF_AN_APP - 1 - number, 200 + int(commit[:8], 16) % 86_000 - rng.randrange(180))
                entry = {"id": number, "revision": commit, "initiatedBy": {"automated": True}}
                history.append(entry | {"deployedAt": _time(now - ago), "deployStartedAt": _time(now - ago)})
            last, has_failed = history[-1], rng.random() < 0.02
            status["history"] = history[:-1] if has_failed else history
            status["sync"] |= {"revision": last["revision"], "status": "OutOfSync" if has_failed else "Synced"}
            status["operationState"] = {
                "phase": "Failed" if has_failed else "Succeeded",
                "message": "one or more synchronization tasks completed unsuccessfully" if has_failed else "",
                "operation": {"initiatedBy": {"automated": True}, "sync": {"revision": last["revision"]}},
                "startedAt": last["deployStartedAt"],
                "finishedAt": last["deployedAt"],
                "syncResult": {"revision": last["revision"]},
            }
            yield app


def run(fleet: Fleet, folder: Path, databases: list[str]) -> None:
    times, imports, path = defaultdict(list), [], dump(fleet, folder, "deploys.json")
    for database in databases:
        with installation(database) as argoview:
            imports += [cost_of(["argoview", "import", path], argoview.env), ""]
            session = Session(argoview)
            session.sign_in("admin")
            deploys = session.site.json("deploys/")["count"]
            assert deploys == fleet.apps * DEPLOYS_OF_AN_APP, deploys
            for viewer in VIEWERS:
                session.sign_in(viewer)
                for question in QUESTIONS:
                    times[f"`{question}`"].append(f"{session.milliseconds(question):.0f}")
            session.changer.communicate()
    header = ["ms", *(f"{database}, {viewer}" for database in databases for viewer in VIEWERS)]
    rows = [*([title, *found] for title, found in times.items()), ["the first import", *imports]]
    print_table(f"{deploys:,} deploys on {fleet.resources:,} resources", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.deploys", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is a million resources")
    parser.add_argument("--database", action="append", choices=DATABASES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch:
        run(DeployedFleet(options.scale), Path(scratch), options.database or list(DATABASES))
