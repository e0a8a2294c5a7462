"""Answers right after a change in one instance, as the instances go from 16 to 1,000."""

import argparse
import statistics
import subprocess
from collections.abc import Iterator
from typing import Any

from bench import hub
from bench.access import milliseconds
from bench.measuring import installation, print_table
from tests.support import chains
from tests.support.installation import BIN
from tests.support.manifests import app_project, application, policy

COUNTS = (16, 64, 65, 200, 257, 1000)
PATHS = ("findings/", "/metrics", "applications/", "applicationsets/")
REPEATS = 5
# Imports the instances of a range in one process, since a command for each would take an hour.
_IMPORTER = """
import sys, django
django.setup()
from bench.cliffs import objects
from tests.support import clients
for number in range(*map(int, sys.argv[1:])):
    clients.load(*objects(number), instance=f"hub-{number}")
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
        argoview.load(application("changing"))
        site = argoview.serve(**hub.PROXY)
        site.http.headers.update({"X-Forwarded-User": "ana", "X-Forwarded-Groups": "readers"})
        for start, count in zip([1, *counts], counts, strict=False):
            subprocess.run([BIN / "python", "-c", _IMPORTER, str(start), str(count)], env=env, check=True)
            times: dict[str, list[float]] = {path: [] for path in PATHS}
            for number in range(REPEATS):
                for path in PATHS:
                    argoview.load(application("changing", labels={"change": f"{count}-{number}-{len(path)}"}))
                    times[path].append(milliseconds(site, path))
            rows.append([count, *(f"{statistics.median(times[path]):.0f}" for path in PATHS)])
    title = f"ms for a viewer, with 20 Applications in each instance; median of {REPEATS}"
    print_table(title, ["instances", *(f"`{path}`" for path in PATHS)], rows)


if __name__ == "__main__":
    main()
