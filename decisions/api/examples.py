"""The examples of the routes that take a POST. They name a stored instance, so that each works as it stands."""

from contextlib import suppress
from typing import Any

from django.db import Error as DatabaseError

from inventory.formats.yaml_writer import as_yaml
from inventory.models import Instance

_APPLICATION_SET = {
    "apiVersion": "argoproj.io/v1alpha1",
    "kind": "ApplicationSet",
    "metadata": {"name": "guestbook"},
    "spec": {
        "generators": [{"clusters": {}}],
        "template": {
            "metadata": {"name": "guestbook-{{nameNormalized}}"},
            "spec": {
                "project": "default",
                "source": {"repoURL": "https://github.com/argoproj/argocd-example-apps.git", "path": "guestbook"},
                "destination": {"server": "{{server}}", "namespace": "guestbook"},
            },
        },
    },
}


def _some_instance() -> str:
    with suppress(DatabaseError):  # the schema needs no database
        return Instance.objects.order_by("name").values_list("name", flat=True).first() or "default"
    return "default"


def add_examples(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A postprocessing hook of drf-spectacular."""
    instance = _some_instance()
    with_manifest = {"instance": instance, "manifest": as_yaml(_APPLICATION_SET)}
    app = {"namespace": "argocd", "name": "guestbook"}
    with_apps = {"instance": instance, "apps": [app]}
    examples = {
        "preview": with_manifest,
        "whatif": with_manifest,
        "plan_resources": with_apps,
        "plan_live": with_apps,
        "plan_statuses": with_apps,
        "plan_manifests": {"instance": instance, "apps": [{**app, "revisions": ["main"]}]},
    }
    for route in result["paths"].values():
        if "post" in route and (example := examples.get(route["post"]["operationId"])):
            route["post"]["requestBody"]["content"]["application/json"]["example"] = example
    return result
