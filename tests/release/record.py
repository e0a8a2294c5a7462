"""Records the stored fleet and its answers, by running the release of each format. From the root of a clone:

    git worktree add ../argoview-1 213be44
    git worktree add ../argoview-2 4020b62
    .venv/bin/python -m tests.release.record ../argoview-1 ../argoview-2

It needs PostgreSQL's programs, which `.ci/install` installs. Run it after changing `fleet.py` or `steps.py`. A failing
test is no reason to run it: a release gives the same answers each time.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.release import harness, steps
from tests.support.databases import Postgres
from tests.support.processes import program


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def dump(argoview):
    if url := argoview.env["DATABASE_URL"]:
        lines = output_of(program("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url).splitlines()
        # Comments, psql's own commands, and settings that not every version of PostgreSQL has.
        return "\n".join(each for each in lines if each and not each.startswith(("--", "\\", "SET ")))
    with closing(sqlite3.connect(harness.sqlite_file(argoview))) as connection:
        return "\n".join(connection.iterdump())


def write_dump(argoview, name):
    (harness.RECORDED / f"{name}.sql.gz").write_bytes(gzip.compress(dump(argoview).encode(), mtime=0))


def write(name, entries):
    """One line for each entry, so that a diff names the step that changed."""
    lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in entries.items()]
    (harness.RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def pinned(results):
    return {step: harness.pinned(step, result) for step, result in results.items()}


def record(version, checkout, scratch, postgres):
    def install(database):
        url = postgres.new_database() if database == "postgresql" else ""
        return harness.installation(Path(tempfile.mkdtemp(dir=scratch)), checkout, url)

    stored, answers = {}, {}
    for database in ("sqlite", "postgresql"):
        writer, reader = install(database), install(database)
        create = ["run", "token create --user ana --group shoppers --name ci"]
        results = harness.probe(writer, steps.IMPORTS | {"token": create})
        assert not any(each["exit"] for each in results.values()), results
        token = results["token"]["printed"].strip()
        write_dump(writer, f"fleet-{version}-{database}")

        harness.restore(reader, version, database)
        results = harness.probe(reader, steps.questions(token, version))
        # Without its prefix, secret scanners do not take the token for a leak. It opens only this dump.
        stored[database] = {"token": token.removeprefix("argoview_"), "times": harness.stored_times(results)}
        answers[database] = pinned(results)
    assert answers["sqlite"] == answers["postgresql"], "the databases disagree"
    write(f"answers-{version}", answers["sqlite"])
    write(f"stored-{version}", stored)
    if version == 1:
        write("surface", pinned(harness.probe(install("sqlite"), steps.surface())))


def clean_checkout(folder, commit):
    git = ("git", "-C", folder)
    if not output_of(*git, "rev-parse", "HEAD").startswith(commit) or output_of(*git, "status", "-uno", "-s"):
        sys.exit(f"{folder} is not a clean checkout of {commit}")
    return Path(folder).resolve()


def main():
    if len(sys.argv) != len(harness.FORMATS) + 1:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        for (version, commit), folder in zip(harness.FORMATS.items(), sys.argv[1:], strict=True):
            record(version, clean_checkout(folder, commit), scratch, postgres)


if __name__ == "__main__":
    main()
