"""The tightest AppProject that permits all that a project deploys."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.http import Http404

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.index.instances import InstanceView
from inventory.kube.objects import Object, annotations_of, list_at
from inventory.projects.needs import needs_of, projects_by_name
from inventory.projects.tightening import Needs, refusals, tightest
from inventory.query.caveats import caveats
from inventory.query.filters import Criteria, Filters, Option
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.warnings import Caveat, WarningCode
from inventory.wording import some_of

PROJECT_NOT_READ = WarningCode("project-not-read")
PROJECT_WIDENED = WarningCode("project-widened")
PROJECT_STILL_FORBIDS = WarningCode("project-still-forbids")
PROJECT_TOKENS_LEFT_OUT = WarningCode("project-tokens-left-out")
CLUSTER_NOT_REGISTERED = WarningCode("cluster-not-registered")
WARNING_ANNOTATION = "argoview/warning"
_REASONS_NAMED = 5


class SuggestionFilters(Filters):
    instance = Option("The Argo CD instance. It may be left out if there is only one.")
    project = Option("The AppProject.")


class Suggestion(NamedTuple):
    project: Object
    warnings: list[Caveat]


def _warning_if_any(code: WarningCode, opening: str, reasons: list[str]) -> list[Caveat]:
    message = f"{opening}: {some_of(reasons, most=_REASONS_NAMED, separator='; ')}."
    return [code.warning(message)] if reasons else []


def _unregistered(view: InstanceView, needs: Needs) -> set[tuple[str, str, str]]:
    known = {(each.name, each.server) for each in view.contents.places.registry.clusters}
    return {each for each in needs.destinations if each[:2] not in known} if view.knows_clusters else set()


def suggest_project(fleet: Fleet, criteria: Criteria) -> Suggestion:
    only = next(iter(fleet.instances)) if len(fleet.instances) == 1 else ""
    instance, name = criteria.one("instance", only) or criteria.required("instance"), criteria.required("project")
    selection = select(fleet, instance=instance, project=name)
    if instance not in fleet.instances or not fleet.access[instance].sees_project(name):
        raise Http404("There is no such project.")
    contents, stored = fleet.instances[instance].contents, fleet.project(instance, name)
    if stored is None and not selection.apps.any():
        raise Http404("There is no such project.")
    if not fleet.sees_all_apps(instance, project=name):
        raise PermissionDenied("This needs the right to get every Application of the project, or it could break some.")

    project = stored or {"metadata": {"name": name, "namespace": contents.namespace}, "spec": {}}
    projects, registered = projects_by_name(contents), contents.places.registry.clusters
    needs, today = needs_of(selection, instance), ProjectRules.of(project, projects, contents.argo.settings)
    # Argo CD refuses such an app before it looks at `destinations`, so no rule is widened for it.
    lost = _unregistered(fleet.instances[instance], needs)
    needs.destinations -= {
        each for each in lost if today.refuses_destination(RegisteredCluster(*each[:2]), each[2], registered)
    }
    suggested = tightest(project, today, needs)
    still = refusals(ProjectRules.of(suggested, projects, contents.argo.settings), needs, registered)
    lasting = set(still)
    newly = [reason for reason in refusals(today, needs, registered) if reason not in lasting] if stored else []
    warnings = [
        *caveats(selection),
        *_warning_if_any(
            PROJECT_NOT_READ,
            "Its roles and other settings are missing here",
            [] if stored else ["the AppProject was not read"],
        ),
        *_warning_if_any(
            CLUSTER_NOT_REGISTERED,
            "Some apps cannot sync, whatever the project says. Register or correct their clusters, and ask again",
            sorted({f"`{cluster or server}`" for cluster, server, _ in lost}),
        ),
        *_warning_if_any(PROJECT_WIDENED, "This permits what the apps ask for but the project forbids today", newly),
        *_warning_if_any(
            PROJECT_STILL_FORBIDS, "A global project or `permitOnlyProjectScopedClusters` still forbids", still
        ),
    ]
    if list_at(project, "spec", "roles"):
        message = "The roles lack their `jwtTokens`, which argoview does not store. If they have any, copy them in"
        warnings.append(PROJECT_TOKENS_LEFT_OUT.warning(f"{message}, or apply only the rules, as a merge patch."))
    # The reply has no place for `warnings`, and whoever pastes it must not miss them.
    annotations = {key: value for key, value in annotations_of(suggested).items() if key != WARNING_ANNOTATION}
    annotations |= {WARNING_ANNOTATION: " ".join(each["message"] for each in warnings)} if warnings else {}
    metadata = {**suggested["metadata"], "annotations": annotations}
    return Suggestion(suggested | {"metadata": {key: value for key, value in metadata.items() if value}}, warnings)
