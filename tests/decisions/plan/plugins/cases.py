"""A repository whose apps a plugin renders, and branches that change it."""

from tests.support.manifests import REPO, manifest
from tests.support.plans import PRUNING, claim, commit_all, deployment, git, plain, write_files

SECRET = "only-the-plugin-knows"
# It joins the files that `vault.env` names, and puts a secret where no name tells that it is one.
PLUGIN = f"""
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata: {{name: vault}}
spec:
  discover: {{fileName: ./vault.env}}
  generate:
    command: [sh, -c]
    args: ['set -e; . ./vault.env; for f in $FILES; do echo ---; sed "s/<motto>/{SECRET}-$MOTTO/" "$f"; done']
"""


def flags(name, **more):
    return plain("ConfigMap", name, data={"motto": "<motto>", **more})


def folder(name, files, motto="one"):
    return {f"{name}/vault.env": f"FILES='{files}'\nMOTTO={motto}\n"}


def ledger(name):
    obj = claim(name)
    obj["spec"]["resources"] = {"requests": {"storage": "1Gi"}}
    return obj


MAIN = {
    **folder("found", "flags.yaml ledger.yaml ../common/limits.yaml"),
    "found/flags.yaml": flags("found"),
    "found/ledger.yaml": ledger("found"),
    "common/limits.yaml": plain("ConfigMap", "limits", data={"cpu": "1"}),
    **folder("named", "flags.yaml ledger.yaml"),
    "named/flags.yaml": flags("named"),
    "named/ledger.yaml": ledger("named"),
    "web/web.yaml": deployment(),
}
BRANCHES = {
    "claim-dropped": folder("found", "flags.yaml ../common/limits.yaml"),
    "secret-changed": folder("found", "flags.yaml ledger.yaml ../common/limits.yaml", "two"),
    "outside-its-folder": {"common/limits.yaml": plain("ConfigMap", "limits", data={"cpu": "2"})},
    "second-source": folder("named", "flags.yaml"),
    "broken": {"found/vault.env": f"echo {SECRET} >&2; exit 1\n"},
    "elsewhere": {"web/web.yaml": deployment("web:2")},
}


def applications(url=REPO):
    def app(name, **sources):
        destination = {"server": "https://kubernetes.default.svc", "namespace": "plugins"}
        spec = {"project": "default", "destination": destination, **PRUNING, **sources}
        return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)

    def source(path, **more):
        return {"repoURL": url, "path": path, "targetRevision": "main", **more}

    return [
        app("found", source=source("found")),
        app("named", sources=[source("web"), source("named", plugin={"name": "vault"})]),
    ]


def make_repository(place):
    """Gives each branch's name by its commit."""
    git(write_files(place, MAIN), "init", "-qb", "main")
    commit_all(place)
    for name, files in BRANCHES.items():
        git(place, "checkout", "-qb", name, "main")
        commit_all(write_files(place, files))
    git(place, "checkout", "-q", "main")
    return dict(line.split() for line in git(place, "branch", "--format=%(objectname) %(refname:short)").splitlines())
