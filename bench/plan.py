"""`argoview plan` on the stored fleet of 20,000 Applications, each of which has files of its own in one repository."""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bench.fleet import Fleet
from bench.measuring import installation, print_table, seconds_of
from inventory.argocd.live_facts import TRACKING_ID
from inventory.formats.yaml_writer import as_yaml
from tests.support.argocd import TOKEN, RecordedArgoCd
from tests.support.installation import BIN, Installation
from tests.support.manifests import resource
from tests.support.processes import program

Object = dict[str, Any]
URL = "https://git.example.com/fleet.git"
HELM_APPS, OVERLAYS, RUNS = 500, 2_000, 3
_PARTS = ("api", "worker", "gateway")
_TEMPLATE = """\
{{- range $part := list "api" "worker" "gateway" }}
{{- $name := printf "%s-%s" $.Release.Name $part }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}, labels: {{ toJson $.Values.labels }}}
spec:
  replicas: {{ $.Values.replicas }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      containers:
        - name: main
          image: registry.example.com/{{ $part }}:{{ $.Values.tag }}
          envFrom: [{configMapRef: {name: {{ $name }}}}]
          resources: {{- toYaml $.Values.resources | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}, labels: {{ toJson $.Values.labels }}}
spec: {selector: {app: {{ $name }}}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}, labels: {{ toJson $.Values.labels }}}
data: {TEAM: {{ $.Values.labels.team | quote }}}
{{- end }}
"""


class _Time(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def _timed(work: Callable[[], object]) -> _Time:
    """The CPU time is that of the programs that `work` starts."""
    before = sum(os.times()[2:4])
    wall = seconds_of(work)
    return _Time(wall, sum(os.times()[2:4]) - before)


def _chart(tag: str) -> dict[str, str]:
    values = {"tag": tag, "replicas": 1, "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}
    return {
        "chart/Chart.yaml": "apiVersion: v2\nname: service\nversion: 1.0.0\n",
        "chart/values.yaml": json.dumps(values),
        "chart/templates/all.yaml": _TEMPLATE,
    }


def _folder(name: str, level: str) -> dict[str, str]:
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"level": level}}
    return {f"apps/{name}/settings.yaml": json.dumps(settings)}


def _applications(fleet: Fleet, files: dict[str, str]) -> Iterator[Object]:
    """Gives each app its source, and adds that to `files`. Those that a commit reaches list what their source gives."""
    for number, app in enumerate(fleet.applications()):
        name, namespace = app["metadata"]["name"], app["spec"]["destination"]["namespace"]
        source: Object = {"repoURL": URL, "targetRevision": "main", "path": f"apps/{name}"}
        if number < HELM_APPS:
            source |= {"path": "chart", "helm": {"valueFiles": [f"/values/{name}.yaml"]}}
            files[f"values/{name}.yaml"] = json.dumps({"replicas": number % 5, "labels": {"team": f"t{number}"}})
            app["status"]["resources"] = [
                resource(kind, f"{name}-{part}", namespace)
                for part in _PARTS
                for kind in ("Deployment", "Service", "ConfigMap")
            ]
        else:
            files |= _folder(name, "info")
        if number == HELM_APPS:
            app["status"]["resources"] = [resource("ConfigMap", name, namespace)]
        app["status"]["sync"]["status"] = "Synced"  # any commit reaches an app that is not
        app["spec"] |= {"source": source, "syncPolicy": {"automated": {"prune": True}}}
        yield app


def _commit(repository: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_text(text)
    git = ["git", "-C", str(repository), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in (["init", "-qb", "main"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Change"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    subprocess.run([*git, "repack", "-adq"], check=True)  # as in a clone


def _plan(argoview: Installation, repository: Path, apps: int, *, is_cached: bool = False) -> _Time:
    if not is_cached:
        shutil.rmtree(Path(argoview.env["ARGOVIEW_HOME"]) / "cache" / "renders", ignore_errors=True)

    def run() -> None:
        output = argoview.run("plan", repository, "--base", "HEAD~1", "--url", URL, "--no-fetch").stdout
        if f"It reaches {apps:,} Application" not in output or "; 0 unchanged" not in output:
            raise SystemExit(f"the plan is not the expected one:\n{output[:2000]}")

    return _timed(run)


def _bare_helm(repository: Path, before: Path) -> None:
    """Renders each app before and after, on all cores, and throws the output away."""
    helm = program("helm")

    def render(chart: Path, values: Path) -> None:
        command = [helm, "template", values.stem, str(chart), "--include-crds", f"--values={values}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for chart in (before, repository / "chart"):
            list(pool.map(render, [chart] * HELM_APPS, (repository / "values").iterdir()))


def _replies(app: Object) -> Object:
    """What the API says of an app. Each object is there four times, and as large as a real Deployment: 3 kB."""
    name, items, nodes = app["metadata"]["name"], [], []
    for entry in app["status"]["resources"]:
        key = {part: entry.get(part, "") for part in ("group", "kind", "namespace", "name")}
        tracking = {TRACKING_ID: f"{name}:{key['group']}/{key['kind']}:{key['namespace']}/{key['name']}"}
        fields = [{"fieldsV1": {f"f:field{number}": {} for number in range(100)}}]
        metadata = {"name": key["name"], "annotations": tracking, "managedFields": fields}
        spec = {f"field{number}": f"value-{number}" for number in range(50)}
        state = json.dumps({"kind": key["kind"], "metadata": metadata, "spec": spec})
        items.append(key | {f"{each}State": state for each in ("target", "live", "normalizedLive", "predictedLive")})
        nodes += [key, key | {"kind": "Pod", "parentRefs": [key]}]
    replies = {"managed-resources": {"items": items}, "resource-tree": {"nodes": nodes}}
    return {route: json.dumps(each).encode() for route, each in replies.items()}


def _with_live_objects(argoview: Installation, repository: Path, apps: list[Object]) -> tuple[_Time, _Time]:
    """Times the plan that was just made, now with an API, and `curl` fetching the same replies."""
    with closing(RecordedArgoCd()) as argocd:
        argocd.live = {each["metadata"]["name"]: _replies(each) for each in apps}
        config = argoview.folder / "instances.yaml"
        config.write_text(json.dumps({"instances": [{"name": "default", "argocd": argocd.url}]}))
        argoview.env |= {"ARGOVIEW_CONFIG": str(config), "ARGOCD_AUTH_TOKEN": TOKEN}
        plans = [_plan(argoview, repository, HELM_APPS, is_cached=True) for _ in range(RUNS)]
        urls = [argocd.url + each for each in set(argocd.calls)]
        if len(urls) != 2 * HELM_APPS:
            raise SystemExit(f"the plan asked for {len(urls)} replies")
        curl = ["curl", "-sS", "--noproxy", "*", "-Z", "--parallel-max", "8", "-H", f"Authorization: Bearer {TOKEN}"]
        return min(plans), _timed(lambda: subprocess.run([*curl, *urls], check=True, capture_output=True))


def _base(tag: str) -> dict[str, str]:
    container = {
        "name": "main",
        "image": f"registry.example.com/web:{tag}",
        "envFrom": [{"configMapRef": {"name": "web"}}],
    }
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
    objects: dict[str, Object] = {
        "Deployment": {"apiVersion": "apps/v1", "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": pod}},
        "Service": {"apiVersion": "v1", "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}},
        "ConfigMap": {"apiVersion": "v1", "data": {"level": "info"}},
    }
    files = {f"{kind}.yaml": {**each, "kind": kind, "metadata": {"name": "web"}} for kind, each in objects.items()}
    files["kustomization.yaml"] = {"resources": list(files)}
    return {f"base/{name}": as_yaml(each) for name, each in files.items()}


def _overlay_apps(fleet: Fleet, files: dict[str, str], count: int) -> Iterator[Object]:
    """Gives each app an overlay with a patch of its own, and adds that to `files`."""
    for number, app in enumerate(islice(fleet.applications(), count)):
        name, namespace = app["metadata"]["name"], app["spec"]["destination"]["namespace"]
        patch = {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web"},
            "spec": {"replicas": number % 5 + 1},
        }
        overlay = {"resources": ["../../base"], "namePrefix": f"{name}-", "patches": [{"path": "patch.yaml"}]}
        files |= {
            f"overlays/{name}/kustomization.yaml": as_yaml(overlay),
            f"overlays/{name}/patch.yaml": as_yaml(patch),
        }
        app["status"]["resources"] = [
            resource(kind, f"{name}-web", namespace) for kind in ("Deployment", "Service", "ConfigMap")
        ]
        app["status"]["sync"]["status"] = "Synced"
        source = {"repoURL": URL, "targetRevision": "main", "path": f"overlays/{name}"}
        app["spec"] |= {"source": source, "syncPolicy": {"automated": {"prune": True}}}
        yield app


def _bare_kustomize(repository: Path) -> None:
    """Builds each overlay once, on all cores, and throws the output away."""
    kustomize = program("kustomize")

    def build(overlay: Path) -> None:
        subprocess.run([kustomize, "build", overlay], check=True, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, (repository / "overlays").iterdir()))


def _prepare(argoview: Installation) -> None:
    # An installed argoview has its bytecode, so no run may compile it again.
    argoview.env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(argoview.folder / "bytecode")}
    # The plan and the bare calls must run the same programs.
    folders = [BIN, *(Path(program(each)).parent for each in ("helm", "kustomize"))]
    argoview.env["PATH"] = os.pathsep.join(map(str, [*folders, os.environ["PATH"]]))
    argoview.run("plan", "--help")


def measure_overlays(argoview: Installation, count: int = OVERLAYS) -> None:
    """Two commits in a row change the base, so the second one's old side is the first one's new side."""
    fleet, files, repository = Fleet(1), _base("1.0"), argoview.folder / "repository"
    _prepare(argoview)
    argoview.load(*fleet.others(), *_overlay_apps(fleet, files, count))
    _commit(repository, files)
    old = _timed(lambda: _bare_kustomize(repository))
    _commit(repository, _base("1.1"))
    first = _plan(argoview, repository, count)
    new = _timed(lambda: _bare_kustomize(repository))
    _commit(repository, _base("1.2"))
    second = _plan(argoview, repository, count, is_cached=True)
    both = _Time(old.wall + new.wall, old.cpu + new.cpu)
    rows = [
        ["nothing cached", first, f"both sides: {both}", f"{first.cpu / both.cpu:.2f}"],
        ["the next commit", second, f"one side: {new}", f"{second.cpu / new.cpu:.2f}"],
    ]
    print_table(f"Plan of {count:,} kustomize overlays", ["", "Plan", "The bare builds", "Ratio of CPU time"], rows)


def _bare_git(repository: Path) -> None:
    """Asks git only which files differ from the base, new ones included."""
    for words in (["diff", "--name-only", "HEAD~1"], ["ls-files", "--others", "--exclude-standard"]):
        subprocess.run(["git", "-C", repository, *words], check=True, stdout=subprocess.DEVNULL)


def _measure_fleet(argoview: Installation) -> None:
    fleet, files, repository = Fleet(1), _chart("1.0"), argoview.folder / "repository"
    _prepare(argoview)
    apps = list(_applications(fleet, files))
    argoview.load(*fleet.others(), *apps)
    _commit(repository, files)
    _commit(repository, _folder(next(path for path in files if path.startswith("apps/")).split("/")[1], "debug"))
    one = [_plan(argoview, repository, 1) for _ in range(RUNS)]
    git = min(_timed(lambda: _bare_git(repository)) for _ in range(RUNS))
    listing = [_timed(lambda: argoview.run("applications", "--kind", "MyCustomKind")) for _ in range(RUNS)]
    before = shutil.copytree(repository / "chart", argoview.folder / "chart-before")
    _commit(repository, _chart("1.1"))
    bare = _timed(lambda: _bare_helm(repository, before))
    many = _plan(argoview, repository, HELM_APPS)
    again = [_plan(argoview, repository, HELM_APPS, is_cached=True) for _ in range(RUNS)]
    live, curl = _with_live_objects(argoview, repository, apps[:HELM_APPS])
    rows = [
        ["1 Application", min(one), f"`git`, listing the changed files: {git}"],
        [f"{HELM_APPS} Helm Applications", many, f"{bare}; the plan takes {many.wall / bare.wall:.2f} times that"],
        ["the same, asked again", min(again), ""],
        ["the same, with live objects", live, f"`curl` alone: {curl}"],
        ["for scale: question 1 as a command", min(listing), ""],
    ]
    print_table(f"Plan on {fleet.apps:,} Applications", ["The commit reaches", "Plan", "The bare calls"], rows)


def measure(argoview: Installation) -> None:
    _measure_fleet(argoview)
    with installation("SQLite") as other:
        measure_overlays(other)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.plan", description=__doc__)
    parser.add_argument("--overlays", type=int, metavar="N", help="measure only the plan of N kustomize overlays")
    overlays = parser.parse_args().overlays
    with installation("SQLite") as installed:
        measure_overlays(installed, overlays) if overlays else measure(installed)
