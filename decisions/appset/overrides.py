"""Reads the settings of an Application that differ between environments."""

from inventory.argocd.application import sources_of
from inventory.kube.objects import Object, list_at, map_at, text_at


def replicas_of(application: Object) -> list[Object]:
    return [each for source in sources_of(application) for each in list_at(source, "kustomize", "replicas")]


def overview(applications: list[Object]) -> tuple[list[str], list[Object]]:
    """Gives the columns and rows of a table. Replicas, images and Helm's parameters count if some app sets them."""
    rows = []
    for app in applications:
        sources, spec = sources_of(app), app["spec"]
        parameters = [each for source in sources for each in list_at(source, "helm", "parameters")]
        row = {"app": app["metadata"]["name"], "project": spec["project"], "cluster": destination_of(app)}
        row["namespace"] = text_at(spec, "destination", "namespace")
        row["replicas"] = [f"{each['name']}={each['count']}" for each in replicas_of(app)]
        row["images"] = [each for source in sources for each in list_at(source, "kustomize", "images")]
        rows.append(row | {"helm": [f"{each.get('name', '')}={each.get('value', '')}" for each in parameters]})
    used = [key for key in ("replicas", "images", "helm") if any(row[key] for row in rows)]
    return ["app", "project", "cluster", "namespace", *used], rows


def destination_of(application: Object) -> str:
    destination = map_at(application, "spec", "destination")
    return text_at(destination, "name") or text_at(destination, "server")
