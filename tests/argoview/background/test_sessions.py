import dj_database_url
import psycopg
from django.db.backends.signals import connection_created
from django.db.utils import ConnectionHandler

from argoview.background import sessions


def test_a_process_that_hangs_in_a_transaction_loses_its_locks(postgres, django_db_blocker, monkeypatch):
    monkeypatch.setitem(sessions.LIMITS, "idle_in_transaction_session_timeout", "50ms")
    monkeypatch.setattr(connection_created, "receivers", [])
    url = postgres.url("postgres")
    sessions.limit_sessions()
    hanging = ConnectionHandler({"default": dj_database_url.parse(url)})["default"]
    with django_db_blocker.unblock(), psycopg.connect(url, options="-c lock_timeout=60s") as other:
        hanging.cursor().execute("BEGIN; SELECT pg_advisory_xact_lock(1)")

        assert other.execute("SELECT true, pg_advisory_xact_lock(1)").fetchone()[0]
        hanging.close()
