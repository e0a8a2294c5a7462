import io

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from argoview.database import is_migrated


def test_the_migrations_match_the_models(db):
    output = io.StringIO()
    call_command("makemigrations", check=True, dry_run=True, stdout=output)
    assert output.getvalue() == "No changes detected\n"


def test_the_quick_check_misses_no_migration(db):
    recorder = MigrationRecorder(connection)
    for app, name in MigrationLoader(connection).graph.nodes:
        assert is_migrated()
        recorder.record_unapplied(app, name)
        assert not is_migrated()
        recorder.record_applied(app, name)
