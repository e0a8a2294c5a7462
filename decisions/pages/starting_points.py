"""What the Preview page's editor opens with: an example, a stored ApplicationSet or an AppProject."""

from importlib.resources import files
from typing import NamedTuple

from django.http import Http404

from decisions.languages.templates.go.encoding import to_yaml
from decisions.service.explanations import Explanations
from inventory.kube.objects import Object, object_name
from inventory.projects.suggestion import SuggestionFilters, suggest_project
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet

EXAMPLES = {
    "replicas": "Replicas per environment",
    "nested-values": "A nested value that fails",
    "clusters": "Clusters by label",
    "matrix": "Matrix with a templatePatch",
    "placement": "An OCM Placement",
}


class StartingPoint(NamedTuple):
    text: str
    title: str  # it fits "your draft of ..."
    key: str  # the browser keeps one draft for each
    is_stored: bool = False
    mode: str = "preview"


def starting_point(fleet: Fleet, criteria: Criteria) -> StartingPoint:
    """Raises Http404 for what is missing or hidden."""
    instance = criteria.one("instance")
    if written := criteria.one("appset"):
        return _stored(Explanations(fleet, instance).appset(written), "ApplicationSet", instance)
    if name := criteria.one("project"):
        if criteria.one("suggested", False):
            asked = SuggestionFilters.criteria({"instance": [criteria.required("instance")], "project": [name]})
            return _stored(suggest_project(fleet, asked).project, "suggested AppProject", instance, "whatif")
        if project := fleet.project(criteria.required("instance"), name):
            return _stored(project, "AppProject", instance, "whatif")
        raise Http404("There is no such project.")
    example = criteria.one("example")
    if example and example not in EXAMPLES:
        raise Http404("There is no such example.")
    text = (files(__package__) / "examples" / f"{example or 'replicas'}.yaml").read_text()
    return StartingPoint(text, f"the example “{EXAMPLES[example]}”" if example else "a manifest", example)


def _stored(obj: Object, noun: str, instance: str, mode: str = "preview") -> StartingPoint:
    metadata = {key: value for key, value in obj["metadata"].items() if key != "ownerReferences"}
    text = to_yaml({"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": obj["spec"]})
    name = object_name(obj)
    return StartingPoint(text + "\n", f"the {noun} {name.name} in {instance}", f"{noun}/{instance}/{name}", True, mode)
