"""The commands of docs/operations.md for backing up and restoring, taken from the page itself."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.support.manifests import application
from tests.support.processes import program

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"


def documented(database):
    text = PAGE.read_text().partition("## Backup and upgrade")[2].partition(f"With {database}")[2]
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)[:2]


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_a_backup_of_a_running_server_is_restored_after_an_upgrade_and_a_crash(argoview, request, database):
    if database == "PostgreSQL":
        argoview.env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    tools = Path(program("sqlite3" if database == "SQLite" else "pg_dump")).parent
    back_up, restore = documented(database)

    def run(script):
        env = argoview.env | {"PATH": f"{tools}{os.pathsep}{os.defpath}"}
        done = subprocess.run(["sh", "-ec", script], env=env, cwd=argoview.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def add_a_later_versions_table():
        url, file = argoview.env.get("DATABASE_URL"), Path(argoview.env["ARGOVIEW_HOME"], "argoview.sqlite3")
        with closing(psycopg.connect(url) if url else sqlite3.connect(file)) as connection:
            connection.execute("CREATE TABLE later (migration bigint REFERENCES django_migrations (id))")
            connection.commit()

    site = argoview.serve()
    argoview.load(application("kept"))
    run(back_up)
    argoview.load(application("later"))
    add_a_later_versions_table()
    site.process.kill()

    run(restore)

    argoview.load(application("new"))
    assert [row["name"] for row in argoview.rows("applications")] == ["kept", "new"]
    add_a_later_versions_table()
