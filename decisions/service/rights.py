"""Turns a viewer's rights into what the engines take: what may be seen, and which repositories may be read."""

from collections.abc import Mapping
from pathlib import Path

from decisions.base.visibility import Visibility
from decisions.git.folders import Folders
from decisions.git.remotes import Remotes
from decisions.git.tree import Repositories
from decisions.plan.model import Plan
from decisions.plan.visibility import visible
from inventory.folders import cache_folder
from inventory.kube.objects import APPLICATION_SET, object_name, text_at
from inventory.query.fleet import Fleet
from inventory.sources.config import current_config


def readable_urls(fleet: Fleet | None, instance: str = "") -> list[str]:
    """Lists the repositories of the instances file that the viewer may get, in this instance or in any.

    Rights are checked on the URL that the admin wrote, so that no other spelling slips past a deny.
    """
    urls = list(current_config().repositories)
    if fleet and fleet.viewer.identity is not None:
        accesses = [fleet.access[instance]] if instance else list(fleet.access.values())
        urls = [url for url in urls if any(access.may_get("repositories", url) for access in accesses)]
    return urls


def repositories_for(fleet: Fleet | None, instance: str, folders: Mapping[str, Path]) -> Repositories:
    remotes = Remotes(readable_urls(fleet, instance), cache_folder() / "git", current_config().credentials)
    return Folders(folders, remotes)


def visibility_of(fleet: Fleet, instance: str) -> Visibility:
    rights = fleet.access[instance]
    if rights.rights is None:
        return Visibility()
    stored = fleet.instances[instance].contents.of(APPLICATION_SET)
    return Visibility(
        everything=fleet.sees_everything(instance) and len(rights.appsets) == len(stored),
        all_clusters=rights.sees_all_clusters,
        cluster=lambda cluster: rights.sees_cluster(cluster.project, cluster.server),
        project=rights.sees_project,
        application=lambda app: rights.sees_app(text_at(app, "spec", "project") or "default", *object_name(app)),
        appset=rights.sees_appset,
    )


def visible_to(fleet: Fleet, plan: Plan) -> Plan:
    """Narrows a plan by the rights that the viewer has now. Only the operator sees an instance that is gone."""
    if fleet.viewer.identity is None:
        return plan
    return visible(plan, {each: visibility_of(fleet, each) for each in fleet.instances})
