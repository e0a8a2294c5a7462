"""Gives the engine the stored instances, each with the rights of the viewer whose `Fleet` it is."""

from collections.abc import Collection
from functools import partial

from django.core.exceptions import PermissionDenied

from decisions.base.snapshot import Snapshot
from decisions.plan.inputs.known_apps import KnownApplications
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.inputs.overlay import offline_snapshot
from decisions.plan.model import Present
from decisions.service.argocd_api import facts_reader, manifests_reader
from decisions.service.live_applications import StoredApplications
from decisions.service.rights import visibility_of
from decisions.service.stored_state import own_concealer, snapshot_of
from decisions.service.unindexed_applications import UnindexedApplications
from inventory.argocd.resource_rows import Violations
from inventory.kube.objects import APP_PROJECT, object_name
from inventory.projects.violations import new_violations
from inventory.query.caveats import caveats, instance_caveats
from inventory.query.errors import BadQuery
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet, FleetOnDemand
from inventory.query.selection import Selection
from inventory.sources.config import current_config


def require_instance(fleet: Fleet, instance: str) -> None:
    if instance not in fleet.instances:
        known = f"there is {', '.join(fleet.instances)}" if fleet.instances else "nothing is stored yet"
        raise BadQuery(f"bad value for `instance`: none is named `{instance[:64]}`; {known}")


def require_all_clusters(fleet: Fleet, instance: str, question: str = "A what-if") -> None:
    require_instance(fleet, instance)
    if not fleet.access[instance].sees_all_clusters:
        raise PermissionDenied(f"{question} needs `clusters, get` on every cluster of the instance {instance}.")


def _forbidden(fleet: Fleet, instance: str, after: Snapshot) -> Violations:
    projects = {object_name(each).name: each for each in after.in_namespace(APP_PROJECT, after.namespace)}
    return new_violations(fleet, instance, projects, after.argo.settings)


def stored_present(fleet: Fleet, instance: str) -> Present:
    require_instance(fleet, instance)
    config, scope = current_config(), Criteria((Condition("instance", False, (instance,)),))
    is_indexed = not isinstance(fleet, FleetOnDemand)
    return Present(
        instance,
        snapshot_of(fleet.instances[instance]).with_secret_names(config.secret_names),
        (StoredApplications if is_indexed else UnindexedApplications)(fleet, instance),
        is_one_of_several=len(fleet.instances) > 1,
        data_kinds=config.data_kinds,
        access=visibility_of(fleet, instance),
        caveats=caveats(Selection(fleet, scope)) if is_indexed else instance_caveats(fleet, scope),
        read_facts=facts_reader(fleet, instance),
        read_manifests=manifests_reader(fleet, instance),
        forbidden_by=partial(_forbidden, fleet, instance),
    )


def stored_presents(fleet: Fleet, instances: Collection[str] = ()) -> list[Present]:
    """The named instances, or all of them."""
    return [stored_present(fleet, name) for name in sorted(set(instances)) or fleet.instances]


def no_instance(manifest: Manifest | None = None) -> Present:
    """Stands in where nothing stored is to be read."""
    snapshot = offline_snapshot(manifest.objects if manifest else [], own_concealer())
    return Present("", snapshot, KnownApplications(), has_instance=False, data_kinds=current_config().data_kinds)
