"""A repository with an app for each way in which a rollout can go, and the commits that land in it."""

import os
import shutil
from unittest import mock

from tests.support.manifests import REPO, manifest
from tests.support.plans import commit_all, deployment, git, plain, write_files

NAMESPACE, ARGO = "rollout", "argoproj.io/v1alpha1"
AUTOMATIC = {"automated": {"prune": True}, "retry": {"limit": 1, "backoff": {"duration": "1s"}}}
HOOK = plain(
    "Job",
    "migrate",
    {"argocd.argoproj.io/hook": "PreSync"},
    "batch/v1",
    spec={"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "migrate:1"}]}}},
)


def flags(name, value="1"):
    return {f"{name}/flags.yaml": plain("ConfigMap", name.replace("/", "-"), data={"a": value})}


def spec(url, path, policy=AUTOMATIC, project="default", namespace=NAMESPACE, **source):
    return {
        "project": project,
        "source": {"repoURL": url, "path": path, "targetRevision": "main", **source},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
        "syncPolicy": policy,
    }


def root(url):
    return manifest(ARGO, "Application", "root", "argocd", spec=spec(url, "apps", namespace="argocd"))


def project(is_frozen):
    windows = [{"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]}]
    rules = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
    return manifest(ARGO, "AppProject", "frozen", "argocd", spec=rules | {"syncWindows": windows * is_frozen})


def commits(url=REPO):
    """The files before the commit, after it, and after a later one."""

    def app(name, *options, **more):
        found = manifest(ARGO, "Application", name, "argocd", spec=spec(url, name, *options, **more))
        return {f"apps/{name}.yaml": found}

    generator = {"git": {"repoURL": url, "revision": "main", "directories": [{"path": "teams/*"}]}}
    template = {"metadata": {"name": "team-{{path.basename}}"}, "spec": spec(url, "{{path}}")}
    teams = manifest(ARGO, "ApplicationSet", "teams", "argocd", spec={"generators": [generator], "template": template})
    automatic = ("shop", "idle", "refused", "broken", "emptied", "slow", "hooked", "tuned", "retired")
    before = {
        **{path: each for name in automatic for path, each in app(name).items()},
        **app("manual", {}),
        **app("unpruned", {"automated": {}}),
        **app("frozen", project="frozen"),
        "apps/teams.yaml": teams,
        **{
            path: each
            for name in (*automatic, "manual", "unpruned", "frozen", "teams/red")
            for path, each in flags(name).items()
        },
        "shop/old.yaml": plain("ConfigMap", "shop-old"),
        "unpruned/old.yaml": plain("ConfigMap", "unpruned-old"),
        "tuned/more/flags.yaml": plain("ConfigMap", "tuned-more"),
    }
    gone = ("shop/old.yaml", "unpruned/old.yaml", "apps/retired.yaml", "emptied/flags.yaml")
    after = {
        **{path: each for path, each in before.items() if path not in gone},
        **flags("manual", "2"),
        **flags("frozen", "2"),
        **flags("teams/blue"),
        **app("tuned", directory={"recurse": True}),
        "refused/web.yaml": deployment(replicas=-1) | {"metadata": {"name": "refused"}},
        "emptied/README.md": "Nothing is left.",
        "broken/flags.yaml": "apiVersion: v1\nmetadata: {}\nkind: [",
        "slow/web.yaml": deployment(),
        **flags("hooked", "2"),
        "hooked/hook.yaml": HOOK,
    }
    return before, after, after | flags("shop", "2") | flags("manual", "3")


def land(place, files, at):
    if not place.exists():
        git(write_files(place, {}), "init", "-qb", "main")
    for each in place.glob("[!.]*"):
        shutil.rmtree(each)
    with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=at):
        commit_all(write_files(place, files))
    return git(place, "rev-parse", "HEAD")
