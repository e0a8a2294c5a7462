"""Versions, comparisons and audits over HTTP, each right after a change: `python -m bench.versions`."""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.fleet import Fleet, Object, dump
from bench.measuring import installation, print_table
from bench.queries import VIEWERS, Session

QUESTIONS = (
    "versions/",
    "versions/?of=image",
    "versions/?by=cluster_label:env",
    "versions/?of=image&by=label:team",
    "versions/?behind=true",
    "versions/?missing=true",
    "compare/?a=cluster-000&b=cluster-001",
    "applications/?image=registry.example.com/set-000/api&image_tag=<1.4",
    "applications/?image_tag=<1.4",
    "applications/?deployed=<2.1",
    "applications/counts/?by=target,deployed",
    "applications/?auto_sync=false&pinned=false",
    "applications/?app_q=gateway-1",
    "applications/?app__regex=^(api|cache)-.*7$",
    "resources/?name__regex=^api-0012.*-worker",
    "resources/?name__regex=[0-4]$",
    "/versions/",
    "/versions/?of=image",
    "/versions/?chart=set-000",
    "/compare/?a=cluster-000&b=cluster-001",
)
# What is known of a pattern is kept, so each of these is new to the server.
NEW_PATTERNS = {"few": "^api-0012.*-worker|{}", "half": "[0-4]$|{}"}


class ChartFleet(Fleet):
    """Four of five apps run their ApplicationSet's chart, and one in twenty of those is in mid-upgrade."""

    def applications(self, heavy: bool = False) -> Iterator[Object]:
        rng, start = random.Random(11), datetime(2026, 1, 1, tzinfo=UTC)
        for number, app in enumerate(super().applications(heavy)):
            spec, status, runs = app["spec"], app["status"], f"{number:040x}"
            if rng.random() < 0.8:
                chart, runs = app["metadata"]["ownerReferences"][0]["name"], f"2.{rng.randrange(3)}.{rng.randrange(2)}"
                target = "3.0.0" if rng.random() < 0.05 else runs
                spec["source"] = {"repoURL": "https://charts.example.com", "chart": chart, "targetRevision": target}
                status["sync"]["status"] = "Synced" if target == runs else "OutOfSync"
            status["sync"]["revision"] = runs
            at = f"{start + timedelta(minutes=number):%Y-%m-%dT%H:%M:%SZ}"
            status["history"] = [{"id": 0, "revision": runs, "deployedAt": at}]
            yield app


def run(fleet: Fleet, folder: Path) -> None:
    times = defaultdict(list)
    with installation("SQLite") as argoview:
        argoview.run("import", dump(fleet, folder, "charts.json"))
        session = Session(argoview)
        for viewer in VIEWERS:
            session.sign_in(viewer)
            for path in QUESTIONS:
                times[f"`{path}`".replace("|", r"\|")].append(session.milliseconds(path))
            for share, pattern in NEW_PATTERNS.items():
                first = session.milliseconds(f"resources/?name__regex={pattern.format(viewer)}", repeats=1)
                times[f"the first use of a pattern that matches {share} of the names"].append(first)
        session.changer.communicate()
    rows = ([title, *(f"{each:.0f}" for each in found)] for title, found in times.items())
    print_table(f"Versions and audits on {fleet.resources:,} resources", ["ms", *VIEWERS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.versions", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is a million resources")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated dump here, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch:
        run(ChartFleet(options.scale), options.keep or Path(scratch))
