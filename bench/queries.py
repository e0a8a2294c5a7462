"""Questions over HTTP, each right after a change, beside jq on a lean dump of the same fleet."""

import json
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations, count
from operator import attrgetter
from pathlib import Path

from bench.fleet import VIEWER_GROUP, Fleet, dump
from bench.measuring import Cost, PeakMemory, cost_of, installation, print_table, seconds_of
from tests.support.chromium import chromium
from tests.support.installation import BIN, Installation, Site
from tests.support.manifests import server_of

VIEWERS = {"admin": "admins", "viewer": VIEWER_GROUP}
REPEATS = 5
_CLUSTER = "cluster-000"  # the largest, as set-000 is
_APPS = '.items[] | select(.kind == "Application")'
_THERE = f'select(.spec.destination | .name == "{_CLUSTER}" or .server == "{server_of(_CLUSTER)}")'
_EACH = ".status.resources[]"
_KINDS = "reduce ({} | .status.resources[].kind) as $kind ({{}}; .[$kind] += 1) | length"
# The request, and the jq program that must give the same total.
SIX = {
    "1. apps with a kind": (
        "applications/?kind=MyCustomKind",
        f'[{_APPS} | select(any({_EACH}; .kind == "MyCustomKind"))] | length',
    ),
    "2. apps with a ClusterRole in a cluster": (
        f"applications/?kind=ClusterRole&cluster={_CLUSTER}",
        f'[{_APPS} | {_THERE} | select(any({_EACH}; .kind == "ClusterRole"))] | length',
    ),
    "3. Deployments of labelled apps": (
        "resources/?kind=Deployment&label=team=payments",
        f'[{_APPS} | select(.metadata.labels.team == "payments") | {_EACH} | select(.kind == "Deployment")] | length',
    ),
    "4. resources of an ApplicationSet": (
        "resources/?appset=set-000",
        f'[{_APPS} | select(.metadata.ownerReferences[0].name == "set-000") | {_EACH}] | length',
    ),
    "5. kinds in a cluster": (f"resources/counts/?by=kind&cluster={_CLUSTER}", _KINDS.format(f"{_APPS} | {_THERE}")),
    "6. kinds in all clusters": ("resources/counts/?by=kind", _KINDS.format(_APPS)),
}
_DIMENSIONS = [
    *[
        "instance",
        "cluster",
        "project",
        "appset",
        "app",
        "app_namespace",
        "app_sync",
        "app_health",
        "image",
        "repo",
        "chart",
        "revision",
        "label:team",
        "cluster_label:env",
        "group",
        "version",
        "kind",
        "namespace",
        "name",
        "sync",
        "health",
        "hook",
        "requires_pruning",
    ],
    "compared",
]
_HEAVIEST = ["resources/counts/?by=name,image", "resources/?ordering=argocd_url", "search/?q=e", "resources/facets/"]
# Stores one changed Application for each line that it reads, as a watch would, from a process of its own.
_CHANGER = """
import sys, django
django.setup()
from inventory.models import Instance
from inventory.sync.kinds import APPLICATIONS
from inventory.sync.records import to_record
from inventory.sync.store import Store
from tests.support import manifests
stored = Store(Instance.objects.get().pk, APPLICATIONS)
for number, line in enumerate(sys.stdin, 1):
    resources = [manifests.resource("Deployment", f"changed-{line.strip()}-{n}") for n in range(50)]
    app = manifests.application("changing", resources, cluster="cluster-001", project="project-00")
    stored.put([to_record(APPLICATIONS, app)], lambda *_: False)
    assert stored.tally.written == number
    print(flush=True)
"""


class Session:
    def __init__(self, argoview: Installation) -> None:
        proxy = {"ARGOVIEW_AUTH": "proxy", "ARGOVIEW_TRUSTED_PROXIES": "127.0.0.1/32"}
        self.site = argoview.serve(**proxy, ARGOVIEW_METRICS_TOKEN="bench")
        self.site.http.headers["Authorization"] = "Bearer bench"
        env = argoview.env | {"DJANGO_SETTINGS_MODULE": "argoview.settings"}
        self._numbers, pipes = count(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.changer = subprocess.Popen([BIN / "python", "-c", _CHANGER], env=env, **pipes)

    def sign_in(self, viewer: str) -> dict[str, str]:
        headers = {"X-Forwarded-User": f"the-{viewer}", "X-Forwarded-Groups": VIEWERS[viewer]}
        self.site.http.headers.update(headers)
        return headers

    def change(self) -> None:
        print(next(self._numbers), file=self.changer.stdin, flush=True)
        assert self.changer.stdout.readline(), "the process that stores changes has ended"

    def milliseconds(self, path: str, repeats: int = REPEATS) -> float:
        def once() -> float:
            self.change()
            return 1000 * seconds_of(lambda: self.site.get(path).raise_for_status())

        return statistics.median(once() for _ in range(repeats))

    def slowest(self, paths: list[str]) -> float:
        """Each is tried once, and the three slowest again."""
        worst = sorted(paths, key=partial(self.milliseconds, repeats=1))[-3:]
        return max(map(self.milliseconds, worst))

    def painted(self, headers: dict[str, str]) -> float:
        painted = (
            """() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"""
        )
        with chromium() as browser:
            page, times = browser.new_page(extra_http_headers=headers), []
            for _ in range(REPEATS):
                self.change()
                page.goto(f"{self.site.url}/resources/", wait_until="domcontentloaded")
                times.append(page.evaluate(painted))
                assert page.locator("tbody tr").count() == 100
                page.wait_for_selector(".facet")
        return statistics.median(times)

    def figures(self, viewer: str, is_huge: bool) -> Iterator[tuple[str, float]]:
        headers, first = self.sign_in(viewer), self.site.json("resources/")
        pairs = combinations(_DIMENSIONS, 2)  # those with `name` are the slowest
        for title, (path, _) in SIX.items():
            yield title, self.milliseconds(path)
        yield (
            "all facets",
            self.slowest(["resources/facets/", "resources/facets/?kind=ConfigMap&cluster_label=env=prod"]),
        )
        yield (
            "counts by two dimensions, slowest",
            self.slowest([f"resources/counts/?by={a},{b}" for a, b in pairs if not is_huge or "name" in (a, b)]),
        )
        yield (
            "name search, slowest",
            self.slowest(
                [f"{path}/?q={text}" for path in ("resources", "search") for text in ("e", "gateway-1", "absent")]
            ),
        )
        orderings = [sign + key for key in first["results"][0] for sign in ("", "-")]
        ends = (0, first["count"] - 100)
        yield (
            "first and last page of an ordering, slowest",
            self.slowest([f"resources/?ordering={key}&offset={at}" for key in orderings for at in ends]),
        )
        yield "the Resources page, painted", self.painted(headers)
        yield "the Overview page", self.milliseconds("/")
        yield "all findings", self.milliseconds("findings/")
        yield "`/metrics`", self.milliseconds("/metrics")
        yield "the timeline", self.milliseconds("timeline/")


def _under_strain(argoview: Installation, site: Site, heavy: Path) -> Iterator[tuple[str, object]]:
    pid = site.process.popen.pid
    with PeakMemory(pid) as memory:
        # Enough changed apps for the server to drop the unused rows of its index.
        argoview.run("import", heavy)
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(site.json, _HEAVIEST * 5))
    yield "after every app changed, with twenty of the heaviest questions at once", memory


def _exports(argoview: Installation, site: Site, lean: Path) -> Iterator[tuple[str, object]]:
    def download(wanted: str) -> int:
        reply = site.http.get(f"{site.url}/api/v1/resources/?format={wanted}", stream=True)
        reply.raise_for_status()
        return sum(map(len, reply.iter_content(2**20)))

    yield "jq, only reading the dump", cost_of(["jq", "empty", lean])
    for title, wanted in (("CSV", "csv"), ("JSON lines", "jsonl")):
        with PeakMemory(site.process.popen.pid) as memory:
            seconds = seconds_of(partial(download, wanted))
        yield f"{title} of everything", f"{seconds:.1f} s, {memory}"
    for output in ("csv", "json"):
        command = ["argoview", "resources", "-o", output]
        export = partial(subprocess.run, command, env=argoview.env, stdout=subprocess.DEVNULL, check=True)
        yield f"`{' '.join(command)}`", f"{seconds_of(export):.1f} s"


def _best(command: list[str], env: dict[str, str]) -> Cost:
    return min((cost_of(command, env) for _ in range(3)), key=attrgetter("seconds"))


def _starts(argoview: Installation) -> Iterator[tuple[str, object]]:
    def ready_after() -> float:
        started, site = time.monotonic(), argoview.serve()
        seconds = time.monotonic() - started
        site.process.kill()
        return seconds

    command = ["argoview", "applications", "--kind", "MyCustomKind"]
    yield "question 1 as a command, with no index on disk", cost_of(command, argoview.env)
    yield "the same again, best of 3", _best(command, argoview.env)
    site = argoview.serve()
    yield "the same with `--server`, best of 3", _best([*command, "--server", site.url], argoview.env)
    site.process.kill()
    yield "`argoview plan --help`, best of 3", _best(["argoview", "plan", "--help"], argoview.env)
    typed = {"_ARGOVIEW_COMPLETE": "bash_complete", "COMP_WORDS": "argoview resources --ki", "COMP_CWORD": "2"}
    yield "completing a flag, best of 3", _best(["argoview"], argoview.env | typed)
    yield "a server is ready after, best of 3", f"{min(ready_after() for _ in range(3)):.1f} s"


def run(fleet: Fleet, folder: Path, databases: list[str]) -> None:
    """Past a million resources it leaves out what would take an hour: most of jq's questions, and the heavy import."""
    lean, is_huge = dump(fleet, folder, "lean.json"), fleet.resources > 1_000_000
    peer = {title: cost_of(["jq", program, lean]) for title, (_, program) in list(SIX.items())[: 1 if is_huge else 6]}
    times, others = defaultdict(list), defaultdict(list)
    for database in databases:
        with installation(database) as argoview:
            found = [("the first import", cost_of(["argoview", "import", lean], argoview.env))]
            shutil.rmtree(Path(argoview.env["ARGOVIEW_HOME"]) / "cache" / "index", ignore_errors=True)
            found += _starts(argoview)
            session = Session(argoview)
            session.sign_in("admin")
            for title, cost in peer.items():
                assert session.site.json(SIX[title][0])["count"] == json.loads(cost.output), title
            with PeakMemory(session.site.process.popen.pid) as memory:
                for viewer in VIEWERS:
                    for title, milliseconds in session.figures(viewer, is_huge):
                        times[title].append(milliseconds)
            found.append(("peak memory during the questions", memory))
            session.changer.communicate()
            session.sign_in("admin")
            found += _exports(argoview, session.site, lean)
            if not is_huge:
                found += _under_strain(argoview, session.site, dump(fleet, folder, "heavy.json"))
            for title, figure in found:
                others[title].append(figure)

    def beside_jq(title: str) -> list[str]:
        """A row that jq has no program for is set against the first question's."""
        seconds = peer.get(title, next(iter(peer.values()))).seconds
        return [str(peer.get(title, "")), f"{1000 * seconds / max(times[title]):.0f}"]

    header = ["ms", *(f"{database}, {viewer}" for database in databases for viewer in VIEWERS), "jq", "jq ÷ slowest"]
    rows = ([title, *(f"{each:.0f}" for each in found), *beside_jq(title)] for title, found in times.items())
    print_table(f"Questions on {fleet.resources:,} resources", header, rows)
    print_table("The server", ["", *databases], ([title, *found] for title, found in others.items()))
