"""Answers for the demo's Argo CDs, which do not exist, so that drift and pending syncs can be shown."""

import io
from copy import deepcopy
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson
import requests
import urllib3
from requests.adapters import HTTPAdapter

from argoview.demo.activity import EDITED_BY_HAND, RESCALED
from inventory.argocd.live_facts import TRACKING_ID
from inventory.kube.objects import APPLICATION, Object, dig, group_kind


def _manifest(app: Object, entry: Object) -> Object:
    group, kind, namespace, name = (entry[key] for key in ("group", "kind", "namespace", "name"))
    tracking = f"{app['metadata']['name']}:{group}/{kind}:{namespace or app['spec']['destination']['namespace']}/{name}"
    metadata = {"name": name, "namespace": namespace, "annotations": {TRACKING_ID: tracking}}
    return {"apiVersion": f"{group}/{entry['version']}".lstrip("/"), "kind": kind, "metadata": metadata}


def _drifted(app: Object, head: Object) -> tuple[Object, Object]:
    """Gives a workload as it is live, and as git has it."""
    name, image = app["metadata"]["name"], app["status"]["summary"]["images"][0]
    container: Object = {"name": "main", "image": image}
    fields: Object
    live: Object = head | {"spec": {"replicas": 2, "template": {"spec": {"containers": [container]}}}}
    target = deepcopy(live)
    if name.startswith(RESCALED):
        live["spec"]["replicas"] = 3 + len(name) % 4
        manager, fields = "kube-controller-manager", {"f:spec": {"f:replicas": {}}}
    elif name == EDITED_BY_HAND:
        container["image"] = f"{image}-hotfix"
        manager, fields = "kubectl-set", {"f:spec": {"f:template": {}}}
    else:
        wanted = f"{image.rpartition(':')[0]}:{app['spec']['source']['targetRevision']}"
        target["spec"]["template"]["spec"]["containers"][0]["image"] = (
            wanted if "chart" in app["spec"]["source"] else f"{image}.1"
        )
        return live, target
    live["metadata"] = head["metadata"] | {"managedFields": [{"manager": manager, "fieldsV1": fields}]}
    return live, target


def _item(app: Object, entry: Object) -> Object:
    head = _manifest(app, entry)
    live: Object | None = (
        None if dig(entry, "health", "status") == "Missing" or app["status"]["health"]["status"] == "Missing" else head
    )
    target = None if entry.get("requiresPruning") else head
    if live and target and entry["status"] == "OutOfSync":
        live, target = _drifted(app, head)
    states = {"liveState": live, "targetState": target, "normalizedLiveState": live, "predictedLiveState": target}
    return {key: entry[key] for key in ("group", "kind", "namespace", "name")} | {
        name: orjson.dumps(each).decode() for name, each in states.items()
    }


class DemoArgoCd(HTTPAdapter):
    def __init__(self, objects: list[Object]) -> None:
        super().__init__()
        self._apps = {each["metadata"]["name"]: each for each in objects if group_kind(each) == APPLICATION}

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> requests.Response:
        *_, name, route = urlsplit(str(request.url)).path.split("/")
        app = self._apps[unquote(name)]
        items = [_item(app, each) for each in app["status"]["resources"] if not each.get("hook")]
        body = orjson.dumps({"items": items} if route == "managed-resources" else {"nodes": []})
        return self.build_response(request, urllib3.HTTPResponse(io.BytesIO(body), status=200, preload_content=False))
