"""Preview and what-if in few words."""

import json
from importlib.resources import files

from tests.decisions.plan.scenarios import EAST, FINALIZER, WEST, merged, web
from tests.support.manifests import app_project, application, server_of


def example(name):
    return (files("decisions.pages") / "examples" / f"{name}.yaml").read_text()


def _answer(response):
    assert response.status_code == 200, response.content
    return response.json()


def preview(api, *objects, instance="default", text=""):
    return _answer(api.post("preview/", {"instance": instance, "manifest": text or json.dumps(objects)}))


def removal(obj):
    return {"kind": obj["kind"], "namespace": obj["metadata"].get("namespace", ""), "name": obj["metadata"]["name"]}


def what_if(api, *objects, remove=()):
    body = {"instance": "default", "manifest": json.dumps(objects), "remove": list(map(removal, remove))}
    return _answer(api.post("whatif/", body))


def actions(reply):
    return {change["app"]: change["action"] for change in reply["changes"]}


def codes(entries):
    return [each["code"] for each in entries]


def with_finalizer(obj):
    return merged(obj, {"metadata": {"finalizers": [FINALIZER]}})


def web_app(cluster, resources=("Deployment", "Service"), appset="web", **options):
    """As the ApplicationSet `web` makes it."""
    app = application(f"{appset}-{cluster}", resources, cluster=server_of(cluster), appset=appset, **options)
    return with_finalizer(merged(app, {"spec": {"source": {"path": appset}}}))


def web_fleet():
    return [app_project("default"), EAST, WEST, web(), web_app("east"), web_app("west")]
