"""Answers right after a change in one instance, as the instances go from 16 to 1,000."""

import argparse
import statistics
import subprocess
from collections.abc import Iterator
from subprocess import PIPE
from typing import Any

from bench import hub
from bench.access import milliseconds
from bench.measuring import installation, print_table
from tests.support import chains
from tests.support.installation import BIN
from tests.support.manifests import app_project, application, policy

COUNTS = (16, 64, 65, 200, 257, 1000)
PATHS = ("findings/", "/metrics", "applications/", "applicationsets/")
REPEATS = 7
# Imports the instance that each line names, with a changed Application. A command for each would take an hour.
_IMPORTER = """
import sys, django
django.setup()
from bench.cliffs import objects
from tests.support import clients, manifests
for change, number in enumerate(map(int, sys.stdin)):
    changing = manifests.application("changing", labels={"change": str(change)})
    clients.load(*objects(number), changing, instance=f"hub-{number}")
    print(flush=True)
"""


def objects(number: int) -> Iterator[dict[str, Any]]:
    """A small hub: four clusters, and five ApplicationSets that each have a Placement and four Applications."""
    clusters = [f"cluster-{number}-{at}" for at in range(4)]
    yield from (chains.cluster_set(), chains.binding(), chains.config_map(), app_project("default"))
    yield policy("g, readers, role:readonly")
    for name in clusters:
        yield from (chains.cluster(name), chains.secret(name))
    for name in (f"set-{at}" for at in range(5)):
        yield from (chains.placement(name), chains.decision(*clusters, of=name))
        yield chains.appset(name, labelSelector={"matchLabels": {f"{chains.OCM}/placement": name}})
        yield from (application(f"{name}-{each}", ["Deployment"], cluster=each, appset=name) for each in clusters)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cliffs", description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=COUNTS, metavar="INSTANCES")
    counts, rows = sorted(parser.parse_args().counts), []
    with installation("SQLite") as argoview:
        env = argoview.env | {"DJANGO_SETTINGS_MODULE": "argoview.settings"}
        site = argoview.serve(**hub.PROXY, ARGOVIEW_METRICS_TOKEN="bench")
        site.http.headers.update(
            {"X-Forwarded-User": "ana", "X-Forwarded-Groups": "readers", "Authorization": "Bearer bench"}
        )
        importer = subprocess.Popen([BIN / "python", "-c", _IMPORTER], env=env, stdin=PIPE, stdout=PIPE, text=True)

        def store(number: int) -> None:
            print(number, file=importer.stdin, flush=True)
            importer.stdout.readline()

        def after_a_change(path: str) -> float:
            store(0)
            return milliseconds(site, path)

        for start, count in zip([0, *counts], counts, strict=False):
            for number in range(start, count):
                store(number)
            times = (statistics.median(after_a_change(path) for _ in range(REPEATS)) for path in PATHS)
            rows.append([count, *(f"{each:.0f}" for each in times)])
        importer.communicate()
    title = f"ms for a viewer, with about 20 Applications in each instance; median of {REPEATS}"
    print_table(title, ["instances", *(f"`{path}`" for path in PATHS)], rows)


if __name__ == "__main__":
    main()
