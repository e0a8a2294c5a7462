"""Answers a preview or a what-if from the stored state, within one viewer's rights. API, pages and CLI all ask here."""

from collections.abc import Mapping
from pathlib import Path

from django.utils import timezone

from decisions.forges.services import Services
from decisions.plan.engine import plan
from decisions.plan.inputs.changes import with_repositories
from decisions.plan.model import Change, Tools
from decisions.plan.reply import PlanReply, reply_of
from decisions.service.presents import no_instance, require_all_clusters, stored_present
from decisions.service.rights import repositories_for, services_for, visible_to
from inventory.query.fleet import Fleet


def answer(
    fleet: Fleet | None,
    instance: str,
    change: Change,
    folders: Mapping[str, Path] | None = None,
    services: Services | None = None,
) -> PlanReply:
    """A preview without an instance reads nothing stored, and needs no `fleet`. `folders` stand for repositories."""
    if fleet and change.kind == "whatif":
        require_all_clusters(fleet, instance)
    present = stored_present(fleet, instance) if fleet and instance else no_instance(change.manifest)
    change = with_repositories(change, repositories_for(fleet, instance, folders or {}), folders or ())
    result = plan(change, [present], Tools(timezone.now(), services=services or services_for(fleet, instance)))
    return reply_of(visible_to(fleet, result) if fleet and instance else result)
