"""Fills a database of each released format with the planted secrets, and dumps it. From the root of a clone:

    git worktree add ../argoview-1 213be44
    git worktree add ../argoview-2 4020b62
    .venv/bin/python -m tests.release.record_secrets ../argoview-1 ../argoview-2

It needs the programs that `.ci/install` installs.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.release import harness, record
from tests.support import planted
from tests.support.databases import Postgres
from tests.support.manifests import REPO, application


def fill(argoview, version):
    """An app that is not compared and one that is deleted leave copies of their status in other columns and tables."""
    planted.lay_out(argoview)
    [shop] = [each for each in planted.fleet(2) if each["metadata"]["name"] == "shop"]
    gone = shop | {"metadata": application("gone")["metadata"]}
    uncompared = shop | {"status": shop["status"] | {"sync": {"status": "Unknown"}}}
    for objects in ([*planted.fleet(2), gone], [uncompared]):
        argoview.run("import", "-", stdin=json.dumps(objects))
    argoview.run("import", "fleet.json", "--prune")
    argoview.run("import", "earlier.json", "--instance", "other")
    argoview.run("import", "-", "--instance", "other", stdin=json.dumps([uncompared]))
    if version > 1:
        argoview.configure(repositories=[{"url": REPO, "render": True}])
        argoview.serve().plan(REPO, "change")


def main():
    if len(sys.argv) != len(harness.FORMATS) + 1:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        for (version, commit), folder in zip(harness.FORMATS.items(), sys.argv[1:], strict=True):
            for database, url in (("sqlite", ""), ("postgresql", postgres.new_database())):
                code = record.clean_checkout(folder, commit)
                with closing(harness.installation(Path(tempfile.mkdtemp(dir=scratch)), code, url)) as argoview:
                    fill(argoview, version)
                    record.write_dump(argoview, f"secrets-{version}-{database}")


if __name__ == "__main__":
    main()
