"""Reads the settings of an Application that differ between environments."""

from inventory.argocd.application import sources_of
from inventory.kube.objects import Object, list_at, map_at, text_at


def replicas_of(application: Object) -> list[Object]:
    return [each for source in sources_of(application) for each in list_at(source, "kustomize", "replicas")]


def overrides_of(application: Object) -> dict[str, list[str]]:
    """Kustomize's replicas and images and Helm's parameters, a line each."""
    sources = sources_of(application)
    parameters = [each for source in sources for each in list_at(source, "helm", "parameters")]
    return {
        "replicas": [f"{each['name']}={each['count']}" for each in replicas_of(application)],
        "images": [each for source in sources for each in list_at(source, "kustomize", "images")],
        "helm": [f"{each.get('name', '')}={each.get('value', '')}" for each in parameters],
    }


def destination_of(application: Object) -> str:
    destination = map_at(application, "spec", "destination")
    return text_at(destination, "name") or text_at(destination, "server")
