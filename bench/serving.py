"""The server at a million resources: many clients, stalled and idle ones, and heavy requests at once."""

import argparse
import http.client
import json
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle
from pathlib import Path

from argoview.process_metrics import cpu_seconds
from argoview.server.capacity import raise_open_file_limit
from bench.fleet import Fleet, dump
from bench.measuring import DATABASES, PeakMemory, installation, print_table, seconds_of
from bench.queries import SIX
from tests.decisions.plan.scenarios import web
from tests.support import crowds
from tests.support.installation import Installation, Site
from tests.support.manifests import server_of

SECONDS = 10
# As a watch does, it stores each change by itself.
_CHANGER = """
import itertools, sys, time, django
django.setup()
from bench.fleet import Fleet
from inventory.models import Instance
from inventory.sync import store
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.records import to_record
apps = list(itertools.islice(Fleet(float(sys.argv[1])).applications(), 1000))
stored, started = store.Store(Instance.objects.get().pk, APPLICATIONS), time.monotonic()
for number, app in enumerate(itertools.cycle(apps)):
    app["metadata"].setdefault("labels", {})["change"] = str(number)
    stored.put([to_record(APPLICATIONS, app)], lambda *_: False)
    print(stored.tally.written, flush=True)
    time.sleep(max(started + number / 20 - time.monotonic(), 0))
"""
Row = tuple[str, str]


def _rate(site: Site, clients: int) -> tuple[float, float]:
    """Requests a second, and the cores that the server used for them."""
    pid = site.process.popen.pid
    started, cpu, together = time.monotonic(), cpu_seconds(pid), threading.Barrier(clients)

    def ask(_: int) -> int:
        paths, answered = cycle(path for path, _ in SIX.values()), 0
        together.wait()
        with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as client:
            while time.monotonic() - started < SECONDS:
                client.request("GET", f"/api/v1/{next(paths)}")
                reply = client.getresponse()
                assert reply.read() and reply.status == 200
                answered += 1
        return answered

    with ThreadPoolExecutor(clients) as pool:
        answered = sum(pool.map(ask, range(clients)))
    seconds = time.monotonic() - started
    return answered / seconds, (cpu_seconds(pid) - cpu) / seconds


def _load(argoview: Installation, site: Site, scale: float) -> Iterator[Row]:
    root = str(Path(__file__).parents[1])
    changer = argoview.start(
        sys.executable, "-c", _CHANGER, scale, DJANGO_SETTINGS_MODULE="argoview.settings", PYTHONPATH=root
    )
    changer.wait_until(lambda: "\n20\n" in changer.output)
    started, before = time.monotonic(), int(changer.output.split()[-1])
    with PeakMemory(site.process.popen.pid) as memory:
        one, many = _rate(site, 1), _rate(site, 16)
    yield "changes a second", f"{(int(changer.output.split()[-1]) - before) / (time.monotonic() - started):.0f}"
    changer.kill()
    yield "1 client, the six questions", f"{one[0]:.0f} a second, on {one[1]:.2f} cores"
    yield "16 clients", f"{many[0]:.0f} a second, on {many[1]:.2f} cores: {many[0] / one[0]:.2f} times"
    yield "memory of all processes meanwhile", str(memory)


def _waits(site: Site) -> str:
    def median(path: str) -> float:
        return 1000 * statistics.median(seconds_of(lambda: site.get(path).raise_for_status()) for _ in range(9))

    return f"`/healthz` {median('/healthz'):.0f} ms, a question {median(next(iter(SIX.values()))[0]):.0f} ms"


def _crowds(site: Site) -> Iterator[Row]:
    with ExitStack() as clients:
        for _ in range(1000):
            clients.enter_context(crowds.connect(site))
        yield "beside 1,000 idle connections", _waits(site)
    with ExitStack() as clients:
        with PeakMemory(site.process.popen.pid) as memory:
            asked = [clients.enter_context(crowds.ask(site, crowds.CSV)) for _ in range(50)]
            statuses = Counter(clients.enter_context(crowds.head_of(each)).status for each in asked)
            time.sleep(3)
        yield "beside 50 clients that do not read a CSV", f"{_waits(site)}; {statuses[503]} refused; {memory}"


def _previews(site: Site, count: int) -> Row:
    sides = [
        [{"name": f"c{at}", "server": server_of("cluster-000")} for at in range(200)],
        [{"n": str(at)} for at in range(100)],
    ]
    matrix = {"matrix": {"generators": [{"list": {"elements": each}} for each in sides]}}
    appset = web([matrix], "matrix", template={"metadata": {"name": "{{name}}-{{n}}"}})
    body = json.dumps({"instance": "default", "manifest": json.dumps(appset)})

    def preview(_: int) -> int:
        with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as client:
            client.request("POST", "/api/v1/preview/", body, {"Content-Type": "application/json"})
            reply = client.getresponse()
            assert b"c199-99" in reply.read() or reply.status == 503
            return reply.status

    started = time.monotonic()
    with PeakMemory(site.process.popen.pid) as memory, ThreadPoolExecutor(count) as pool:
        replies = pool.map(preview, range(count))
        time.sleep(1)
        waits, statuses = _waits(site), Counter(replies)
    outcome = f"{statuses[200]} answered in {time.monotonic() - started:.0f} s, {statuses[503]} refused"
    return f"{count} previews of 20,000 apps at once", f"{outcome}; {waits}; {memory}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serving", description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--database", choices=DATABASES, default=DATABASES[0])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated dump here, for the next run")
    options, fleet = parser.parse_args(), Fleet(parser.parse_args().scale)
    raise_open_file_limit()
    with tempfile.TemporaryDirectory(prefix="argoview-bench-") as scratch, installation(options.database) as argoview:
        argoview.run("import", dump(fleet, options.keep or Path(scratch), "lean.json"))
        site = argoview.serve()
        rows = [*_load(argoview, site, options.scale), *_crowds(site), _previews(site, 12)]
    print_table(f"Serving {fleet.resources:,} resources", ["", options.database], rows)


if __name__ == "__main__":
    main()
