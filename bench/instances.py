"""`argoview serve` with 200 instances on PostgreSQL, all in one namespace of a real API server."""

import argparse
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from argoview.process_metrics import cpu_seconds
from bench.measuring import PeakMemory, installation, print_table, seconds_of
from tests.support.crowds import ConnectionCounter, thread_count
from tests.support.installation import Site
from tests.support.kubernetes import Hub, KubeApiServer
from tests.support.manifests import application, small_fleet

STEADY_SECONDS = 60


def _measure(site: Site, hub: Hub, count: int, connections: ConnectionCounter) -> list[tuple[str, object]]:
    samples, states, done, pid = [], set(), threading.Event(), site.process.popen.pid

    def sample() -> None:
        while not done.wait(0.1):
            samples.append((connections(), thread_count(site)))

    def look() -> set[str]:
        time.sleep(0.5)
        now = set(site.column("state", "instances/", limit=count))
        states.update(now)
        return now

    def arrives(name: str) -> float:
        hub.apply(application(name))
        return seconds_of(
            lambda: site.process.wait_until(lambda: site.json("applications/", app=name)["count"] == count)
        )

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    with PeakMemory(pid) as memory:
        synced = seconds_of(lambda: site.process.wait_until(lambda: look() == {"ok"}, 300))
        arrives("first")
        started, cpu, first = time.monotonic(), cpu_seconds(pid), len(samples)
        while time.monotonic() - started < STEADY_SECONDS:
            look()
        cores, change = (cpu_seconds(pid) - cpu) / (time.monotonic() - started), arrives("second")
    oldest = min(site.column("synced_at", "instances/", limit=count))
    done.set()
    sampler.join()
    threads = sorted(threads for _, threads in samples[first:])
    return [
        ("all synced after", f"{synced:.0f} s"),
        ("states seen", ", ".join(sorted(states))),
        ("most connections", max(each for each, _ in samples)),
        ("threads: median, and most", f"{threads[len(threads) // 2]}, {max(each for _, each in samples)}"),
        ("cores used, with a full sync of each due every minute", f"{cores:.2f}"),
        ("the oldest full sync at the end", f"{(datetime.now(UTC) - datetime.fromisoformat(oldest)).seconds} s"),
        ("a change reaches all instances", f"{change:.1f} s"),
        ("memory of all processes", memory),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.instances", description=__doc__)
    parser.add_argument("--instances", type=int, default=200)
    count = parser.parse_args().instances
    with (
        tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch,
        closing(KubeApiServer(Path(scratch))) as apiserver,
        installation("PostgreSQL") as argoview,
        closing(ConnectionCounter(argoview.env["DATABASE_URL"])) as connections,
    ):
        hub, kubeconfig = apiserver.hub(), apiserver.kubeconfig()
        hub.apply(*small_fleet())
        argoview.configure(*(hub.instance(f"hub-{number}", kubeconfig) for number in range(count)))
        rows = _measure(argoview.serve(), hub, count, connections)
    print_table(f"{count} instances", ["", "PostgreSQL"], rows)


if __name__ == "__main__":
    main()
