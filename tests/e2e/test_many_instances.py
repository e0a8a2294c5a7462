"""More instances than `serve` has connections, and a second watcher. `python -m bench.instances` runs up to 1,000."""

import signal
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.crowds import ConnectionCounter, thread_count
from tests.support.manifests import application
from tests.support.processes import eventually

INSTANCES = 22


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_instances_share_a_few_connections_and_are_spread_over_replicas(hub, argoview, postgres):
    url = argoview.env["DATABASE_URL"] = postgres.new_database()
    hub.apply(application("first"))
    kubeconfig = hub.server.kubeconfig()
    argoview.configure(*(hub.instance(f"hub-{number}", kubeconfig, interval=3600) for number in range(INSTANCES)))
    site, most, states = argoview.serve(), 0, set()

    def all_have(app):
        nonlocal most
        most = max(most, connections())
        now = set(site.column("state", "instances/"))
        states.update(now)
        return now == {"ok"} and site.json("applications/", app=app)["count"] == INSTANCES

    def arrives(app):
        hub.apply(application(app, ["Service"]))
        eventually(lambda: all_have(app))

    def sql(query):
        with psycopg.connect(url) as database:
            return database.execute(query).rowcount

    def watchers():
        return sql("SELECT DISTINCT watcher FROM inventory_watchprogress")

    with closing(ConnectionCounter(url)) as connections:
        eventually(lambda: all_have("first"))
        arrives("watched")
        assert most <= 21
        eventually(lambda: thread_count(site) < 30)

        replica = argoview.start("argoview", "watch", REDIS_URL="redis://unused.invalid")  # so it only watches
        eventually(lambda: watchers() == 2)

        replica.signal(signal.SIGSTOP)
        sql("UPDATE inventory_watcher SET seen_at = now() - interval '1 minute'")
        arrives("while-one-hangs")
        eventually(lambda: watchers() == 1)

        replica.signal(signal.SIGCONT)
        eventually(lambda: watchers() == 2)

        replica.kill()
        sql("UPDATE inventory_watcher SET seen_at = now() + interval '1 hour'")  # its closed connection must tell
        arrives("after-one-died")

    assert "failed" not in states
    assert site.json("history/")["count"] == 3 * INSTANCES, "each change is recorded once"
