"""Answers a preview or a what-if from the stored state, within one viewer's rights. API, pages and CLI all ask here."""

from collections.abc import Mapping
from pathlib import Path

from django.utils import timezone

from decisions.forges.services import Services
from decisions.plan.engine import plan
from decisions.plan.inputs.changes import with_repositories
from decisions.plan.model import Change, Tools
from decisions.plan.reply import PlanReply, reply_of
from decisions.service.presents import no_instance, require_all_clusters, require_instance, stored_present
from decisions.service.rights import repositories_for, services_for, visible_to
from inventory.kube.objects import APP_PROJECT, group_kind, object_name
from inventory.query.fleet import Fleet


def _changes_own_projects(fleet: Fleet, instance: str, change: Change) -> bool:
    """A project's own team may ask about its rules, which are checked against their Applications."""
    require_instance(fleet, instance)
    objects = [each.obj for each in change.manifest.objects]
    if change.removals or not objects or any(group_kind(each) != APP_PROJECT for each in objects):
        return False
    names = [object_name(each).name for each in objects]
    return all(fleet.access[instance].sees_project(name) and fleet.sees_all_apps(instance, name) for name in names)


def answer(
    fleet: Fleet | None,
    instance: str,
    change: Change,
    folders: Mapping[str, Path] | None = None,
    services: Services | None = None,
) -> PlanReply:
    """A preview without an instance reads nothing stored, and needs no `fleet`. `folders` stand for repositories."""
    if fleet and change.kind == "whatif" and not _changes_own_projects(fleet, instance, change):
        require_all_clusters(fleet, instance)
    present = stored_present(fleet, instance) if fleet and instance else no_instance(change.manifest)
    change = with_repositories(change, repositories_for(fleet, instance, folders or {}), folders or ())
    result = plan(change, [present], Tools(timezone.now(), services=services or services_for(fleet, instance)))
    return reply_of(visible_to(fleet, result) if fleet and instance else result)
