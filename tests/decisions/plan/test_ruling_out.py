"""Ruling an app out by its source alone finds the same apps as working out what each one reads."""

import json
import random
from dataclasses import replace

from django.utils import timezone

from decisions.git.tree import NotListed, Tree
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.commit import Commit
from decisions.plan.inputs.known_apps import KnownApplications
from decisions.plan.model import Tools
from decisions.plan.plugins import as_discovered
from decisions.plan.reach import Reach, reached_by
from decisions.render.fetching import FetchPolicy
from decisions.render.renderer import SourceRenderer
from decisions.service.presents import stored_presents
from inventory.query.fleet import FleetOnDemand
from tests.support.manifests import REPO, application

AT_HAND, ELSEWHERE = "https://git.example.com/at-hand.git", "https://git.example.com/elsewhere.git"
FOLDERS = ["", "a", "a/b", "ab", "c", "d"]
NAMES = ["x.yaml", "y.json", "lib.libsonnet", "values.yaml"]


def inside(folder, name):
    return f"{folder}/{name}".lstrip("/")


def tree_of(files):
    links = {path for path in files if path.endswith("link.yaml")}
    return Tree({path: len(text) for path, text in files.items()}, lambda path: files[path].encode(), links)


class AtHand:
    """One other repository, whose kustomizations have a base in the changed one."""

    other = tree_of(
        {f"{each}/kustomization.yaml": json.dumps({"resources": [f"{REPO}//a?ref=main"]}) for each in "acd"}
    )

    def tree(self, url, revision):
        if url != AT_HAND:
            raise NotListed("it is not at hand")
        return self.other


def some_file(rng):
    return inside(rng.choice(FOLDERS), rng.choice(NAMES))


def some_files(rng, count):
    files = {some_file(rng): str(rng.random()) for _ in range(2 * count)}
    for folder in rng.choices(FOLDERS, k=count // 2):
        up = "../" * len(folder.split("/")) if folder else ""
        file, other = up + some_file(rng), up + rng.choice(FOLDERS[1:])
        name, content = rng.choice(
            [
                ("kustomization.yaml", json.dumps({"resources": [file, other]})),
                ("Chart.yaml", json.dumps({"dependencies": [{"name": "a", "repository": f"file://{other}"}]})),
                ("main.jsonnet", f'import "{file}"'),
                (".argocd-source.yaml", json.dumps({"helm": {"valueFiles": [file]}})),
                ("link.yaml", rng.choice([file, "/etc/hosts"])),
            ]
        )
        files[inside(folder, name)] = content
    return files


def some_source(rng):
    folder = rng.choice(FOLDERS)
    options = [
        {"helm": {"valueFiles": [f"/{some_file(rng)}"]}},
        {"kustomize": {"components": ["../d"]}},
        {"directory": {"recurse": True}},
        {"plugin": {}},
        {"chart": "web"},
    ]
    return {
        "repoURL": rng.choice([REPO, REPO, REPO.removesuffix(".git"), AT_HAND, ELSEWHERE]),
        "targetRevision": rng.choice(["main", "HEAD", "", "v1"]),
        "path": rng.choice([folder, f"./{folder}", f"{folder}/.", f'{{"}}/../{folder}']),
        **(rng.choice(options) if rng.random() < 0.25 else {}),
    }


def some_app(rng, number):
    app = application(f"app-{number}")
    app["spec"]["source"] = some_source(rng)
    if number % 10 == 0:
        app["spec"]["sources"] = [some_source(rng), some_source(rng)]
    elif number % 10 == 1:
        app["spec"]["sourceHydrator"] = {
            "drySource": some_source(rng),
            "syncSource": {"targetBranch": "live", "path": "d"},
        }
    elif number % 10 == 2:
        app["status"]["sourceType"] = "Plugin"
        app["metadata"]["annotations"] = {"argocd.argoproj.io/manifest-generate-paths": "/c"}
    return app


def test_no_app_is_missed(load, tmp_path):
    rng = random.Random(1)
    load(*(some_app(rng, number) for number in range(120)))
    [stored] = stored_presents(FleetOnDemand())
    summaries, argo = stored.live.summaries, stored.snapshot.argo
    apps = stored.live.get(summaries)
    in_memory = replace(stored, live=KnownApplications(apps, summaries))
    found = ruled_out = 0

    with SourceRenderer(tmp_path, FetchPolicy()) as renderer:
        for _ in range(50):
            before = some_files(rng, 6)
            after = {path: text for path, text in before.items() if rng.random() > 0.05} | some_files(
                rng, rng.choice([1, 1, 2])
            )
            commit = Commit((REPO,), "main", rng.random() < 0.8, tree_of(before), tree_of(after))
            change = change_of_commit(commit, AtHand(), AtHand())
            plainly = Reach(commit, renderer, change.searched.after)
            read = {
                name: plainly.files_feeding(as_discovered(app, summaries[name]), argo) for name, app in apps.items()
            }
            for present in (stored, in_memory):
                reached = reached_by(change, present, Tools(timezone.now(), renderer))

                assert reached.files == {name: tuple(files) for name, files in read.items() if files}
                assert (reached.names, reached.is_read_at_head) == (set(apps), plainly.is_read_at_head)
                found, ruled_out = found + len(reached.files), ruled_out + len(reached.ruled_out)

    assert min(found, ruled_out) > 1000
