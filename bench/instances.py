"""Many instances of one real API server: under `argoview serve` alone, or with Celery and replicas of `watch`."""

import argparse
import signal
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any

import psycopg

from argoview.process_metrics import cpu_seconds
from bench.measuring import DATABASES, installation, megabytes_of, print_table, seconds_of
from tests.support.databases import Redis
from tests.support.installation import Installation
from tests.support.kubernetes import RBAC, Hub, KubeApiServer
from tests.support.manifests import application, small_fleet

STEADY_SECONDS = 90
CHANGED = 20  # so many instances have a namespace of their own, and get the changes; the others share one
Rows = Iterator[tuple[str, object]]


class Run:
    def __init__(self, argoview: Installation, hubs: list[Hub], instances: int, replicas: int) -> None:
        self._argoview, self._hubs, self._instances = argoview, hubs, instances
        self._numbers, self._states = count(), set[str]()
        self._site = argoview.serve()
        self._others = [self._site.process]
        if replicas:
            self._others += [argoview.start("celery", "-A", "argoview", each) for each in ("worker", "beat")]
        self._replicas = [argoview.start("argoview", "watch") for _ in range(replicas)]

    def _sql(self, query: str) -> list[Any]:
        env = self._argoview.env
        file = Path(env["ARGOVIEW_HOME"], "argoview.sqlite3")
        connection = psycopg.connect(env["DATABASE_URL"]) if "DATABASE_URL" in env else sqlite3.connect(file, 60)
        with closing(connection), connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def _look(self) -> set[str]:
        time.sleep(2)
        states = set(self._site.column("state", "instances/", limit=self._instances))
        self._states |= states
        return states

    def _until(self, query: str) -> float:
        started = time.monotonic()
        while not self._sql(query)[0][0]:
            time.sleep(0.5)
        return time.monotonic() - started

    def _change(self) -> float:
        number = next(self._numbers)
        asked = {"app": f"change-{number}", "instance": f"hub-{number % len(self._hubs)}"}
        started = time.monotonic()
        self._hubs[number % len(self._hubs)].apply(application(asked["app"]))
        self._site.process.wait_until(lambda: self._site.json("applications/", **asked)["count"] == 1)
        return time.monotonic() - started

    def _changes(self) -> str:
        times = [self._change() for _ in self._hubs]
        return f"{statistics.median(times):.2f} s, {max(times):.2f} s"

    def _pids(self) -> list[int]:
        return [each.popen.pid for each in (*self._others, *self._replicas)]

    def _shares(self) -> dict[str, int]:
        return dict(self._sql("SELECT watcher, count(*) FROM inventory_watchprogress GROUP BY watcher"))

    def start(self) -> Rows:
        yield (
            "all synced after",
            f"{self._until(f'SELECT count(synced_at) = {self._instances} FROM inventory_instance'):.0f} s",
        )
        self._until(f"SELECT count(current_at) = {self._instances} FROM inventory_watchprogress")
        self._site.process.wait_until(lambda: self._look() == {"ok"}, 300)
        self._states.clear()

    def at_rest(self) -> Rows:
        started, cpu = time.monotonic(), sum(map(cpu_seconds, self._pids()))
        synced = set(self._sql("SELECT name, synced_at FROM inventory_instance"))
        time.sleep(STEADY_SECONDS)
        yield "cores used at rest", f"{(sum(map(cpu_seconds, self._pids())) - cpu) / (time.monotonic() - started):.2f}"
        again = set(self._sql("SELECT name, synced_at FROM inventory_instance")) - synced
        yield f"instances synced in full in those {STEADY_SECONDS} s", len(again)
        yield "memory of all processes", f"{sum(map(megabytes_of, self._pids())):.0f} MB"
        if "DATABASE_URL" in self._argoview.env:
            query = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
            yield "database connections", self._sql(query)[0][0]
        yield "a change shows after: median, slowest", self._changes()
        scrapes = [(self._change(), seconds_of(lambda: self._site.get("/metrics")))[1] for _ in range(7)]
        yield "`/metrics` after a change, median", f"{statistics.median(scrapes):.2f} s"
        self._look()

    def during_syncs(self) -> Rows:
        self._sql("UPDATE inventory_instance SET syncs_asked = syncs_asked + 1")
        time.sleep(4)
        yield "a change, while all instances wait for a full sync", self._changes()
        waiting = "SELECT count(*) FROM inventory_instance WHERE syncs_asked > syncs_answered"
        yield "those that still waited after the last change", self._sql(waiting)[0][0]

    def _settle(self) -> None:
        until = time.monotonic() + 30
        while time.monotonic() < until:
            self._look()

    def takeovers(self) -> Rows:
        """A replica reports an instance once it has opened all its watches."""
        yield "the replicas' shares", ", ".join(map(str, self._shares().values()))
        for fate, number in (("is killed", signal.SIGKILL), ("hangs", signal.SIGSTOP)):
            before, replica = self._shares(), self._replicas.pop(0)
            replica.signal(number)
            seconds = self._until(f"SELECT count(DISTINCT watcher) < {len(before)} FROM inventory_watchprogress")
            yield f"all are watched again, after one {fate}", f"{seconds:.0f} s"
            replica.kill()
            self._settle()
            self._replicas.append(self._argoview.start("argoview", "watch"))
            self._until(f"SELECT count(DISTINCT watcher) = {len(before)} FROM inventory_watchprogress")
            yield "a change, while a new one takes its share", self._changes()
            self._settle()
        yield "the shares after that", ", ".join(map(str, self._shares().values()))
        yield "states seen meanwhile", ", ".join(sorted(self._states))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.instances", description=__doc__)
    parser.add_argument("--instances", type=int, default=200)
    parser.add_argument("--replicas", type=int, default=0, help="of `watch`, two or more; they need PostgreSQL")
    parser.add_argument("--database", choices=DATABASES, default="PostgreSQL")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="argoview-bench-")))
        apiserver = stack.enter_context(closing(KubeApiServer(scratch)))
        argoview = stack.enter_context(installation(options.database))
        if options.replicas:
            redis = Redis(scratch)
            stack.callback(redis.stop)
            argoview.env["REDIS_URL"] = redis.url
        for plural in ("clusterrolebindings", "clusterroles"):  # Kubernetes' own would be most of each instance
            apiserver.http.delete(f"{apiserver.url}/apis/{RBAC}/v1/{plural}").raise_for_status()
        hubs, kubeconfig = [apiserver.hub() for _ in range(CHANGED + 1)], apiserver.kubeconfig()
        for hub in hubs:
            hub.apply(*small_fleet())
        argoview.configure(
            *(hubs[min(at, CHANGED)].instance(f"hub-{at}", kubeconfig) for at in range(options.instances))
        )
        run = Run(argoview, hubs[:CHANGED], options.instances, options.replicas)
        print_table(f"{options.instances} instances", ["", options.database], [])
        for step in (run.start, run.at_rest, *([run.takeovers] if options.replicas else []), run.during_syncs):
            for name, value in step():
                print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main()
