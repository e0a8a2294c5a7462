"""What a project's apps need, and the tightest AppProject that gives it to them."""

from typing import NamedTuple

import numpy as np
from django.core.exceptions import PermissionDenied
from django.http import Http404

from inventory.argocd.projects import ProjectRules
from inventory.argocd.tightening import Needs, refusals, tightest
from inventory.index.columns import Ints, combined
from inventory.index.frame import Frame
from inventory.kube.objects import GroupKind, Object, annotations_of
from inventory.kube.scopes import is_namespaced
from inventory.query.answer import Caveat
from inventory.query.caveats import caveats
from inventory.query.filters import Condition, Criteria, Filters, Option
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.query.violations import destination_of, projects_by_name

WARNING_ANNOTATION = "argoview/warning"
_NAMESPACE = GroupKind("", "Namespace")
_REASONS_NAMED = 5


class SuggestionFilters(Filters):
    instance = Option("The Argo CD instance. It may be left out if there is only one.")
    project = Option("The AppProject.")


class Suggestion(NamedTuple):
    project: Object
    warnings: list[Caveat]


def _distinct(frame: Frame, rows: Ints, *names: str) -> Ints:
    """One of the rows for each combination of these dimensions."""
    slots = frame.slots["resources"].take(rows)
    keys = (
        (each.codes(rows if each.part == "resources" else slots), each.size) for each in map(frame.__getitem__, names)
    )
    return rows.take(np.unique(combined(keys)[0], return_index=True)[1])


def _scopes_seen(fleet: Fleet) -> dict[GroupKind, bool]:
    """Whether each kind in the fleet has namespaces. One object without shows that it has none."""
    frame, visible = fleet.frame, np.repeat(fleet.visible, fleet.frame.sizes)
    kinds, bare = frame["group_kind"], frame["namespace"].among([""])
    return {
        kinds.words[code]: namespaced
        for namespaced, rows in ((True, visible), (False, visible & bare))
        for code in np.unique(kinds.codes(np.flatnonzero(rows))).tolist()
    }


def _needs(selection: Selection, instance: str) -> Needs:
    frame, needs, scopes = selection.frame, Needs(), _scopes_seen(selection.fleet)
    registry, clusters = selection.fleet.instances[instance].contents.places.registry, {}
    for slot in np.flatnonzero(selection.apps).tolist():
        entry = frame.entries[slot]
        outline, cluster = entry.outline, destination_of(entry, registry)
        clusters[slot], own_namespace = (cluster.name, cluster.server), outline["destination_namespace"]
        needs.destinations.add((*clusters[slot], own_namespace))
        needs.repos.update(source["repo"] for source in outline["sources"])
        if outline["creates_namespace"] and own_namespace:
            needs.cluster_scoped.setdefault(_NAMESPACE, set()).add(own_namespace)
        for group, kind_name, namespace in entry.status["last_sync"]:
            # A sync result gives cluster-scoped objects a namespace too. A kind of unknown scope gets both.
            kind = GroupKind(group, kind_name)
            namespaced = bool(namespace) and (scopes.get(kind) if is_namespaced(kind) is None else is_namespaced(kind))
            if not namespaced:
                needs.cluster_scoped.setdefault(kind, set()).add(None)
            if namespaced is not False:
                needs.namespaced.add(kind)
                needs.destinations.add((*clusters[slot], namespace))
    is_bare = frame["namespace"].among([""]).take(selection.rows)
    bare, placed = _distinct(frame, selection.rows[is_bare], "type", "name"), selection.rows[~is_bare]
    for kind, name in zip(frame["group_kind"].values(bare), frame["name"].values(bare), strict=True):
        needs.cluster_scoped.setdefault(kind, set()).add(name)
    needs.namespaced.update(frame["group_kind"].values(_distinct(frame, placed, "type")))
    rows = _distinct(frame, placed, "destination", "namespace")
    owners = frame.slots["resources"].take(rows).tolist()
    needs.destinations.update(
        (*clusters[slot], space) for slot, space in zip(owners, frame["namespace"].values(rows), strict=True)
    )
    # An app that names no cluster can be given none.
    needs.destinations = {each for each in needs.destinations if any(each[:2])}
    return needs


def _about(code: str, opening: str, reasons: list[str]) -> list[Caveat]:
    more = f"; and {len(reasons) - _REASONS_NAMED:,} more" if len(reasons) > _REASONS_NAMED else ""
    return [{"code": code, "message": f"{opening}: {'; '.join(reasons[:_REASONS_NAMED])}{more}."}] if reasons else []


def suggest_project(fleet: Fleet, criteria: Criteria) -> Suggestion:
    only = next(iter(fleet.instances)) if len(fleet.instances) == 1 else ""
    instance, name = criteria.one("instance", only) or criteria.required("instance"), criteria.required("project")
    selection = Selection(
        fleet, Criteria((Condition("instance", False, (instance,)), Condition("project", False, (name,))))
    )
    if instance not in fleet.instances or not fleet.access[instance].sees_project(name):
        raise Http404("There is no such project.")
    contents, stored = fleet.instances[instance].contents, fleet.project(instance, name)
    if stored is None and not selection.apps.any():
        raise Http404("There is no such project.")
    if not fleet.sees_all_apps(instance, project=name):
        raise PermissionDenied("This needs the right to get every Application of the project, or it could break some.")

    project = stored or {"metadata": {"name": name, "namespace": contents.namespace}, "spec": {}}
    projects, registered = projects_by_name(contents), contents.places.registry.clusters
    needs, today = _needs(selection, instance), ProjectRules.of(project, projects, contents.argo.settings)
    suggested = tightest(project, today, needs)
    still = refusals(ProjectRules.of(suggested, projects, contents.argo.settings), needs, registered)
    newly = [reason for reason in refusals(today, needs, registered) if reason not in still] if stored else []
    warnings = [
        *caveats(selection),
        *_about(
            "project-not-read",
            "Its roles and other settings are missing here",
            [] if stored else ["the AppProject was not read"],
        ),
        *_about("project-widened", "This permits what the apps ask for but the project forbids today", newly),
        *_about("project-still-forbids", "A global project or `permitOnlyProjectScopedClusters` still forbids", still),
    ]
    # The reply has no place for `warnings`, and whoever pastes it must not miss them.
    annotations = {key: value for key, value in annotations_of(suggested).items() if key != WARNING_ANNOTATION}
    annotations |= {WARNING_ANNOTATION: " ".join(each["message"] for each in warnings)} if warnings else {}
    metadata = {**suggested["metadata"], "annotations": annotations}
    return Suggestion(suggested | {"metadata": {key: value for key, value in metadata.items() if value}}, warnings)
