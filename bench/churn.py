"""The memory of a server at a million resources, while 200,000 changes are stored and questions are asked."""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from subprocess import PIPE

from bench.fleet import Fleet, dump
from bench.measuring import DATABASES, PeakMemory, installation, megabytes_of, print_table
from bench.queries import SIX
from tests.support.installation import Installation, Site

INTERVALS = 10
_QUESTIONS = [
    *(path for path, _ in SIX.values()),
    *("resources/facets/", "resources/?ordering=name", "search/?q=gateway", "findings/", "/metrics"),
    *("history/", "timeline/", "deploys/"),
]
# Each change gives an app a new label, and a new name to one of its resources. History expires as after a full sync.
_CHANGER = """
import itertools, sys, django
django.setup()
import orjson
from bench.fleet import Fleet
from inventory.history.retention import expire_history
from inventory.models import Instance
from inventory.sync import store
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.records import to_record
apps = [orjson.dumps(app) for app in Fleet(float(sys.argv[1])).applications()]
instance, done = Instance.objects.get().pk, 0
for batch in store.batched(zip(range(int(sys.argv[2])), map(orjson.loads, itertools.cycle(apps)))):
    for number, app in batch:
        app["metadata"]["labels"][f"change-{number % 7}"] = str(number)
        for resource in app["status"]["resources"][:1]:
            resource["name"] += f"-{number}"
    store.Store(instance, APPLICATIONS).put([to_record(APPLICATIONS, app) for _, app in batch], lambda *_: False)
    done += len(batch)
    if done % 5000 == 0:
        expire_history(instance)
    print(done, flush=True)
    input()
"""


def _rows(argoview: Installation, site: Site, scale: float, changes: int) -> list[list[object]]:
    pid, questions, started = site.process.popen.pid, cycle(_QUESTIONS), time.monotonic()

    def ask(path: str) -> None:
        # A new connection each time, so that every worker is asked.
        site.http.close()
        site.get(path).raise_for_status()

    for path in _QUESTIONS * 3:
        ask(path)
    rows: list[list[object]] = [[0, f"{megabytes_of(pid):.0f} MB", "", "0 s"]]
    env = {"DJANGO_SETTINGS_MODULE": "argoview.settings", "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", _CHANGER, str(scale), str(changes)]
    with subprocess.Popen(command, env=argoview.env | env, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as changer:
        assert changer.stdin and changer.stdout
        done = 0
        for interval in range(1, INTERVALS + 1):
            with PeakMemory(pid) as peak:
                # One question for each batch, so that a slow machine asks as many as a quick one.
                while done < changes * interval // INTERVALS:
                    done = int(changer.stdout.readline() or sys.exit("the process that stores changes has ended"))
                    changer.stdin.write("\n")
                    ask(next(questions))
            rows.append([f"{done:,}", f"{megabytes_of(pid):.0f} MB", peak, f"{time.monotonic() - started:.0f} s"])
            print(*rows[-1], sep=", ", file=sys.stderr)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.churn", description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--changes", type=int, help="default: ten for each Application")
    parser.add_argument("--database", choices=DATABASES, default=DATABASES[0])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated dump here, for the next run")
    options = parser.parse_args()
    fleet = Fleet(options.scale)
    with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch, installation(options.database) as argoview:
        argoview.run("import", dump(fleet, options.keep or Path(scratch), "lean.json"))
        rows = _rows(argoview, argoview.serve(), options.scale, options.changes or 10 * fleet.apps)
    title = f"Memory of all processes at {fleet.resources:,} resources, on {options.database}"
    print_table(title, ["Changes", "Memory (PSS)", "Peak since the last row", "After"], rows)


if __name__ == "__main__":
    main()
