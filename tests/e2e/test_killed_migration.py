"""A migration that is killed at the worst moment, between its last statement and its record."""

import subprocess
import sys

import pytest

from tests.support.manifests import small_fleet

# Each child is killed as it records one more migration than the last. Forking saves starting Python each time.
KILLED_AT_EACH_RECORD = """
import os, signal, sys, django
django.setup()
from django.db.migrations.recorder import MigrationRecorder
from argoview import database

record, killed = MigrationRecorder.record_applied, 0
while True:
    if not os.fork():
        def record_or_die(self, app, name):
            if self.migration_qs.count() == killed:
                os.kill(os.getpid(), signal.SIGKILL)
            record(self, app, name)
        MigrationRecorder.record_applied = record_or_die
        database.migrate()
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != -signal.SIGKILL:
        print(killed)
        sys.exit(status)
    killed += 1
"""


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_next_start_finishes_it(argoview, request, database):
    if database == "postgresql":
        argoview.env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    env = argoview.env | {"DJANGO_SETTINGS_MODULE": "argoview.settings"}

    done = subprocess.run([sys.executable, "-c", KILLED_AT_EACH_RECORD], env=env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout) >= 6
    assert "imported 5 Application" in argoview.load(*small_fleet()).stderr
