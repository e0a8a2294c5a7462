"""The demo's git repository: the payments team's manifests, and a branch that would prune a claim."""

import logging
import subprocess
import time
from pathlib import Path

from argoview.demo.activity import made_up_commit
from argoview.demo.builders import git_source
from argoview.demo.catalogue import SERVICES, Service, resources
from decisions.languages.templates.go.encoding import to_yaml
from inventory.kube.objects import Object

log = logging.getLogger(__name__)

URL = git_source("payments", "")["repoURL"]
BRANCH = "models-from-the-registry"
_CLAIM = "fraud-check/overlays/prod/persistentvolumeclaim-fraud-check-models.yaml"
_WORKLOAD = "fraud-check/overlays/prod/deployment-fraud-check.yaml"


def _manifest(entry: Object, service: Service) -> Object:
    """Only what the branch changes has a spec, since a plan compares and never applies."""
    api_version = f"{entry['group']}/{entry['version']}".lstrip("/")
    head = {"apiVersion": api_version, "kind": entry["kind"], "metadata": {"name": entry["name"]}}
    if entry["kind"] != "Deployment":
        return head
    labels = {"app": entry["name"]}
    container = {"name": "main", "image": f"registry.example.com/{service.team}/{service.name}:{service.version}"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    return head | {"spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": pod}}


def _files() -> dict[str, str]:
    return {
        f"{service.name}/overlays/{env}/{entry['kind'].lower()}-{entry['name']}.yaml": to_yaml(
            _manifest(entry, service)
        )
        + "\n"
        for service in SERVICES
        if service.team == "payments"
        for env in ("prod", "stage")
        for entry in resources(service.contents, service.name, service.name)
    }


def _commit(branch: str, message: str, files: dict[str, str], minutes_ago: int, parent: str = "") -> str:
    """Writes a commit for `git fast-import`."""
    committer = f"committer argoview <demo@example.com> {int(time.time()) - 60 * minutes_ago} +0000"
    head = [f"commit refs/heads/{branch}", committer, f"data {len(message)}", message]
    changes = (f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}" for path, text in files.items())
    return "\n".join([*head, *([f"from refs/heads/{parent}"] if parent else []), "deleteall", *changes, ""])


def _edited(files: dict[str, str], folder: str, old: str, new: str) -> dict[str, str]:
    return {path: text.replace(old, new) if path.startswith(folder) else text for path, text in files.items()}


def _history() -> str:
    """Each commit that the fleet names is tagged with the id that it has there."""
    files = _files()
    pool = _edited(files, "ledger/overlays/prod", "replicas: 2", "replicas: 1")
    tip = _edited(pool, "checkout/overlays/prod", ":3.14.2", ":3.15.0")
    commits = {
        f"{URL} before": (_edited(files, "", "replicas: 2", "replicas: 3"), 40 * 1440),
        URL: (files, 30 * 1440),
        "ledger: a smaller pool": (pool, 201),
        "checkout 3.15.0": (tip, 42),
    }
    changed = {path: text for path, text in tip.items() if path != _CLAIM}
    changed[_WORKLOAD] = tip[_WORKLOAD].replace(":0.9.7", ":0.10.0").replace("replicas: 2", "replicas: 3")
    return "".join(
        _commit("main", name, *commit) + f"\nreset refs/tags/{made_up_commit(name)}\nfrom refs/heads/main\n\n"
        for name, commit in commits.items()
    ) + _commit(BRANCH, "Load the models at start", changed, 10, "main")


def real_commits() -> dict[str, str]:
    """Gives the id of each commit of the repository, by the id that the fleet makes up for it."""
    command = ["git", "ls-remote", "--tags", URL]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {name.rpartition("/")[2]: commit for commit, name in map(str.split, listing.splitlines())}


def create_repository(folder: Path) -> dict[str, str]:
    """Makes the repository and an instances file that lists it. Gives the environment that leads its URL there."""
    repository, config = folder / "deploy.git", folder / "instances.yaml"
    try:
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", repository], check=True)
        subprocess.run(
            ["git", f"--git-dir={repository}", "fast-import", "--quiet"],
            input=_history().encode(),
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        log.warning("the demo has no repository to plan, since git failed: %s", error)
        return {}
    config.write_text(to_yaml({"repositories": [{"url": URL, "render": True}]}))
    return {
        "ARGOVIEW_CONFIG": str(config),
        "ARGOVIEW_RENDER_UNCONFINED": "true",  # the one repository is our own
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{repository.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": URL,
    }
