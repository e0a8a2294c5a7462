"""Imports of dumps, and syncs and watches of a real API server."""

import shutil
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

from bench.fleet import Fleet, Object, dump
from bench.measuring import PeakMemory, cost_of, installation, print_table, seconds_of
from tests.support.installation import Site
from tests.support.kubernetes import KubeApiServer
from tests.support.manifests import application, manifest
from tests.support.processes import eventually, program


def imports(fleet: Fleet, folder: Path, databases: list[str]) -> None:
    rows = []
    for name in ("lean.json", "heavy.json", "heavy.yaml"):
        path, costs = dump(fleet, folder, name), []
        for database in databases:
            with installation(database) as argoview:
                costs.append(cost_of(["argoview", "import", path], argoview.env))
        peer = cost_of(["jq", ".items | length", path]) if path.suffix == ".json" else ""
        rows.append([f"{name}, {path.stat().st_size / 1e6:.0f} MB", *costs, peer])
    print_table(f"First import of {fleet.apps:,} Applications", ["", *databases, "jq, only reading it"], rows)


def _create(server: KubeApiServer, obj: Object) -> None:
    server.http.post(server.address(obj).rpartition("/")[0], json=obj).raise_for_status()


def _change_arrives(server: KubeApiServer, site: Site, name: str) -> None:
    server.apply(application(name))
    eventually(lambda: site.json("applications/", app=name)["count"] == 1)


def syncs(fleet: Fleet, folder: Path, databases: list[str]) -> None:
    rows = defaultdict(list)
    for weight in ("lean", "heavy"):
        # kubectl fetches the heavy list in one request, which can outlast the default minute.
        server = KubeApiServer(Path(tempfile.mkdtemp(dir=folder)), flags=["--request-timeout=5m"])
        try:
            server.apply(manifest("v1", "Namespace", "argocd", ""), *fleet.others())
            with ThreadPoolExecutor(4) as pool:
                apps = fleet.applications(weight == "heavy")
                while batch := list(islice(apps, 200)):
                    list(pool.map(partial(_create, server), batch))
            first, again, change, peak = (
                rows[f"{weight}: {title}"]
                for title in (
                    "first sync",
                    "with no change",
                    "a change reaches the API, median and slowest of 20",
                    "peak of `serve`, from empty",
                )
            )
            for database in databases:
                with installation(database) as argoview:
                    argoview.configure({"name": "hub", "kubeconfig": str(server.kubeconfig())})
                    first.append(cost_of(["argoview", "sync"], argoview.env))
                    again.append(cost_of(["argoview", "sync"], argoview.env))
                    assert " 0 written" in again[-1].output
                with installation(database) as argoview:
                    site = argoview.serve("--kubeconfig", server.kubeconfig())
                    names = (f"new-{database.lower()}-{number}" for number in range(20))
                    with PeakMemory(site.process.popen.pid) as memory:
                        eventually(lambda: site.column("state", "instances/") == ["ok"], 600)  # noqa: B023
                        times = [seconds_of(partial(_change_arrives, server, site, name)) for name in names]
                    change.append(f"{statistics.median(times):.2f} s, {max(times):.2f} s")
                    peak.append(str(memory))
            page = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications"
            first.append(cost_of([program("kubectl"), "--kubeconfig", server.kubeconfig(), "get", "--raw", page]))
            for row in (again, change, peak):
                row.append("")
        finally:
            server.close()
            shutil.rmtree(server.folder)
    header = ["", *databases, "`kubectl get --raw`, only fetching"]
    print_table(f"Syncs of {fleet.apps:,} Applications", header, ([title, *row] for title, row in rows.items()))
