"""The commands of docs/operations.md for backing up and restoring, taken from the page itself."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from django.utils import timezone

from inventory.argocd.syncs import time_text
from tests.support.manifests import application
from tests.support.processes import program

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"


def documented(database):
    text = PAGE.read_text().partition("## Backup and upgrade")[2].partition(f"With {database}")[2]
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)[:2]


def run(argoview, script):
    tools = Path(program("pg_dump" if "DATABASE_URL" in argoview.env else "sqlite3")).parent
    env = argoview.env | {"PATH": f"{tools}{os.pathsep}{os.defpath}"}
    done = subprocess.run(["sh", "-ec", script], env=env, cwd=argoview.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_server_that_runs_through_a_restore_shows_what_is_stored(argoview, postgres):
    argoview.env["DATABASE_URL"] = postgres.new_database()
    back_up, restore = documented("PostgreSQL")
    site, at = argoview.serve(ARGOVIEW_WORKERS="1"), time_text(timezone.now())

    def deployed(name):
        return application(name, ["Service"], status={"history": [{"id": 0, "revision": "a", "deployedAt": at}]})

    def shown():
        events = {event["name"] for row in site.results("timeline/") for event in row["events"]}
        return [events, *(set(site.column("app", path)) for path in ("resources/", "history/", "deploys/"))]

    argoview.load(deployed("kept"))
    run(argoview, back_up)
    argoview.load(deployed("lost"))
    assert shown() == [{"kept", "lost"}, {"kept", "lost"}, {"lost"}, {"kept", "lost"}]

    run(argoview, restore)
    argoview.load(deployed("new"))

    assert shown() == [{"kept", "new"}, {"kept", "new"}, {"new"}, {"kept", "new"}]


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_a_backup_of_a_running_server_is_restored_after_an_upgrade_and_a_crash(argoview, request, database):
    if database == "PostgreSQL":
        argoview.env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    back_up, restore = documented(database)

    def add_a_later_versions_table():
        url, file = argoview.env.get("DATABASE_URL"), Path(argoview.env["ARGOVIEW_HOME"], "argoview.sqlite3")
        with closing(psycopg.connect(url) if url else sqlite3.connect(file)) as connection:
            connection.execute("CREATE TABLE later (migration bigint REFERENCES django_migrations (id))")
            connection.commit()

    site = argoview.serve()
    argoview.load(application("kept"))
    run(argoview, back_up)
    argoview.load(application("later"))
    add_a_later_versions_table()
    site.process.kill()

    run(argoview, restore)

    argoview.load(application("new"))
    assert [row["name"] for row in argoview.rows("applications")] == ["kept", "new"]
    add_a_later_versions_table()
