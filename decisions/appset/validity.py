"""Validates generated Applications as the application controller will, within the viewer's rights."""

from collections.abc import Collection

from decisions.appset.generators.context import Environment
from inventory.argocd.validator import Validator
from inventory.kube.objects import APP_PROJECT, SECRET, object_name


def validator_for(environment: Environment, removed_projects: Collection[str] = ()) -> Validator:
    """Without an instance, it checks only what needs no project and no cluster."""
    snapshot, access, has_instance = environment.snapshot, environment.access, environment.has_instance
    projects = snapshot.in_namespace(APP_PROJECT, snapshot.namespace) if has_instance else []
    return Validator(
        snapshot.argo,
        {object_name(each).name: each for each in projects},
        snapshot.clusters if has_instance and SECRET not in snapshot.unreadable else None,
        projects_were_read=has_instance and APP_PROJECT not in {*snapshot.unreadable, *snapshot.never_read},
        imported=snapshot.imported,
        sees_project=access.project,
        sees_cluster=access.cluster,
        sees_all_clusters=access.all_clusters,
        removed_projects=removed_projects,
    )
