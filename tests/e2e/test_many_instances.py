"""More instances than PostgreSQL has connections for. `python -m bench.instances` runs 200."""

import sys
from contextlib import closing

import pytest

from tests.support.crowds import ConnectionCounter, thread_count
from tests.support.manifests import application
from tests.support.processes import eventually

INSTANCES = 30


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_instances_share_a_few_connections_and_threads(hub, argoview, postgres):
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

    with closing(ConnectionCounter(url)) as connections:
        eventually(lambda: all_have("first"))
        hub.apply(application("watched"))
        eventually(lambda: all_have("watched"))

    assert most <= 20
    assert "failed" not in states
    eventually(lambda: thread_count(site) < INSTANCES)
