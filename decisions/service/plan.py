"""Gives a plan the stored instances. A plan sees everything; its record is narrowed to each viewer afterwards."""

from collections.abc import Collection, Iterator
from functools import partial

from decisions.base.snapshot import Snapshot
from decisions.impact.plan.target import Target
from decisions.service.live_applications import StoredApplications
from decisions.service.stored_state import snapshot_of
from decisions.service.unindexed_applications import UnindexedApplications
from inventory.argocd.resource_rows import ForbiddenResource
from inventory.kube.objects import APP_PROJECT, object_name
from inventory.projects.violations import new_violations
from inventory.query.caveats import instance_caveats
from inventory.query.filters import BadQuery, Condition, Criteria
from inventory.query.fleet import Fleet, FleetOnDemand
from inventory.sources.config import current_config


def _forbidden(fleet: Fleet, instance: str, after: Snapshot) -> list[ForbiddenResource]:
    projects = {object_name(each).name: each for each in after.in_namespace(APP_PROJECT, after.namespace)}
    return new_violations(fleet, instance, projects, after.argo.settings).rows


def stored_targets(fleet: Fleet, instances: Collection[str] = ()) -> Iterator[Target]:
    """The named instances, or all of them."""
    if unknown := set(instances) - fleet.instances.keys():
        known = f"there is {', '.join(fleet.instances)}" if fleet.instances else "nothing is stored yet"
        raise BadQuery(f"bad value for `instance`: none is named `{min(unknown)[:64]}`; {known}")
    for name, view in fleet.instances.items():
        if not instances or name in instances:
            yield Target(
                name,
                snapshot_of(view).with_secret_names(current_config().secret_names),
                (UnindexedApplications if isinstance(fleet, FleetOnDemand) else StoredApplications)(fleet, name),
                current_config().data_kinds,
                instance_caveats(fleet, Criteria((Condition("instance", False, (name,)),))),
                forbidden_by=partial(_forbidden, fleet, name),
            )
