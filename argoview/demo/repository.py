"""The demo's git repository: the payments team's manifests, and a branch that would prune a claim."""

import logging
import subprocess
from pathlib import Path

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


def _commit(branch: str, message: str, files: dict[str, str], parent: str = "") -> str:
    """Writes a commit for `git fast-import`."""
    head = [f"commit refs/heads/{branch}", "committer argoview <demo@example.com> now", f"data {len(message)}", message]
    changes = (f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}" for path, text in files.items())
    return "\n".join([*head, *([f"from refs/heads/{parent}"] if parent else []), "deleteall", *changes, ""])


def create_repository(folder: Path) -> dict[str, str]:
    """Makes the repository and an instances file that lists it. Gives the environment that leads its URL there."""
    repository, config, files = folder / "deploy.git", folder / "instances.yaml", _files()
    changed = {path: text for path, text in files.items() if path != _CLAIM}
    changed[_WORKLOAD] = files[_WORKLOAD].replace(":0.9.7", ":0.10.0").replace("replicas: 2", "replicas: 3")
    history = _commit("main", "Deploy the services", files) + _commit(
        BRANCH, "Load the models at start", changed, "main"
    )
    try:
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", repository], check=True)
        subprocess.run(
            ["git", f"--git-dir={repository}", "fast-import", "--quiet", "--date-format=now"],
            input=history.encode(),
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
