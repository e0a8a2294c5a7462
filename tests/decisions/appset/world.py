"""The clusters, decisions and repository against which Argo CD's answers were recorded."""

import hashlib
import json
from contextlib import suppress

from decisions.appset.generate import generate
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.base.errors import ArgoError
from decisions.git.folders import Folders
from inventory.formats.documents import InputError
from inventory.sources.files import read_objects
from tests.support.hubs import snapshot_of
from tests.support.manifests import app_project, cluster_secret, config_map, manifest

OCM = "cluster.open-cluster-management.io"
_DUCK = {"apiVersion": f"{OCM}/v1beta1", "kind": "placementdecisions", "statusListKey": "decisions"}


def _decision(name, placement, *entries):
    labels = {f"{OCM}/placement": placement}
    return manifest(f"{OCM}/v1beta1", "PlacementDecision", name, labels=labels, status={"decisions": list(entries)})


def _annotated(obj, **annotations):
    return {**obj, "metadata": {**obj["metadata"], "annotations": annotations}}


OBJECTS = [
    *map(app_project, ("default", "shop", "my-project", "project", "project2")),
    _annotated(cluster_secret("east", {"env": "prod", "environment": "prod", "tier": "1"}), owner="Ana B"),
    cluster_secret("West_2", {"env": "prod", "use-kafka": "false"}, "https://west.example.com/", project="shop"),
    cluster_secret("lab", {"env": "dev", "environment": "staging", "use-kafka": "false", "a.io/b": "c"}),
    config_map("ocm-placement", _DUCK | {"matchKey": "clusterName"}),
    config_map("ocm-placement-generator", _DUCK | {"matchKey": "clusterName"}),
    config_map("no-match-key", _DUCK),
    config_map("singular", _DUCK | {"kind": "PlacementDecision", "matchKey": "clusterName"}),
    _decision("test-placement", "app-placement", {"clusterName": "east", "reason": ""}, {"clusterName": "gone"}),
    _decision("second", "app-placement", {"clusterName": "in-cluster", "name": "other", "weight": 3}),
    _decision("guests", "guestbook-app-placement", {"clusterName": "lab", "reason": ""}, {"clusterName": "east"}),
]
FILES = {
    "apps/cart/config.json": '{"env": "prod", "replicas": 3, "team": {"name": "pay", "on": true}, "tags": ["a", 1]}',
    "apps/Search_UI/config.json": '{"env": "dev", "big": 1000000, "none": null, "name": "east"}',
    "apps/cart/base/kustomization.yaml": "resources: []\n",
    "apps/.hidden/config.json": '{"env": "hidden"}',
    "envs/list.yaml": "- {env: prod, on: yes, values: {size: 2}}\n- {env: dev, path: own, ratio: 0.5}\n",
    "envs/empty.yaml": "",
    "envs/deep/er/one.yaml": "env: qa\nname: lab\ndate: 2024-01-02\noctal: 010\n",
    "broken/text.yaml": "just text",
    "top.yaml": "env: top\n",
}


def write_repository(folder):
    for path, text in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


class _AnyRepository:
    def __init__(self, folder):
        self._folders = Folders({"any": folder})

    def tree(self, url, revision):
        return self._folders.tree("any", revision)


def environment(folder, new_globbing=False):
    params = {"applicationsetcontroller.enable.new.git.file.globbing": str(new_globbing).lower()}
    return Environment(snapshot_of(*OBJECTS, param_overrides=params), _AnyRepository(folder))


def digest(applications):
    """Of every field but the type and the empty status. The order is left out, since Argo CD's is partly random."""
    bodies = [{key: app[key] for key in app.keys() - {"apiVersion", "kind", "status"}} for app in applications]
    texts = sorted(json.dumps(each, sort_keys=True) for each in bodies)
    return f"{len(texts)}:{hashlib.sha256(''.join(texts).encode()).hexdigest()[:16]}"


def our_answer(appset, environment):
    """A digest, `error`, or `unknown: ` and the reason."""
    try:
        generation = generate(AppSet.read(appset), environment)
    except ArgoError:
        return "error"
    if generation.errors:
        return "error"
    if generation.unknown:
        return f"unknown: {generation.unknown[0].reason}"
    return digest(app.application for app in generation.apps)


def corpus_appsets(corpus):
    found = {}
    for path in sorted(corpus.rglob("*.yaml")):
        with suppress(InputError):
            appsets = [each.obj for each in read_objects([path]) if each.obj["kind"] == "ApplicationSet"]
            for number, appset in enumerate(appsets):
                metadata = {**appset["metadata"], "namespace": "argocd"}
                found[f"{path.relative_to(corpus)}#{number}"] = {**appset, "metadata": metadata}
    return found
