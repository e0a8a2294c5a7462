"""`make bench`: prints the tables of docs/performance.md. It needs Linux and what `.ci/install` installs."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import argocd_api, loading, queries
from bench.fleet import Fleet
from bench.measuring import DATABASES

ON_THE_FLEET = {"queries": queries.run, "imports": loading.imports, "syncs": loading.syncs, "api": argocd_api.run}
# These bring their own data, and take options of their own when run alone.
SEPARATE = (
    "access",
    "decisions",
    "preview",
    "plan",
    "versions",
    "deploys",
    "drift",
    "serving",
    "instances",
    "cliffs",
    "suggestion",
    "restart",
    "churn",
)

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("--only", action="append", choices=[*ON_THE_FLEET, *SEPARATE])
parser.add_argument("--scale", action="append", type=float, help="1 is a million resources; default: 0.1 and 1")
parser.add_argument("--database", action="append", choices=DATABASES)
parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated dumps here, for the next run")
options = parser.parse_args()

with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch:
    folder = options.keep or Path(scratch)
    folder.mkdir(exist_ok=True)
    for part in options.only or [*ON_THE_FLEET, *SEPARATE]:
        if part in SEPARATE:
            subprocess.run([sys.executable, "-m", f"bench.{part}"], check=True)
            continue
        for scale in options.scale or (0.1, 1):
            ON_THE_FLEET[part](Fleet(scale), folder, options.database or list(DATABASES))
