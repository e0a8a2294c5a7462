"""Turns a viewer's rights into what the engines take: what may be seen, read and asked."""

from collections.abc import Mapping
from pathlib import Path

from decisions.base.visibility import Visibility
from decisions.forges.answers import RecentAnswers
from decisions.forges.client import Allowance
from decisions.forges.services import Services
from decisions.git.folders import Folders
from decisions.git.remotes import Remotes
from decisions.git.tree import Repositories
from decisions.plan.model import Plan
from decisions.plan.visibility import visible
from inventory.folders import cache_folder
from inventory.kube.objects import APPLICATION_SET, object_name, text_at
from inventory.query.fleet import Fleet
from inventory.sources.config import current_config

# Among a stored plan's `readable_urls`, it says that whoever asked may get every repository.
EVERY_REPOSITORY = "*"
SECONDS_PER_REQUEST = 15  # that a page or the API waits for services

_RECENT_ANSWERS = RecentAnswers()
_MAY_NOT_ASK = (
    "it asks a forge or a plugin with the operator's token, which takes `repositories, get` on `*` with no deny; "
    "ask someone who has that"
)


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


def may_ask_services(fleet: Fleet | None, instance: str = "") -> bool:
    """A service can name any repository, in any spelling, so it takes the right to all: in this instance or in any."""
    if fleet is None or fleet.viewer.identity is None:
        return True
    accesses = [fleet.access[instance]] if instance else fleet.access.values()
    return any(each.rights is None or each.rights.may_get_all("repositories") for each in accesses)


def listed_services(may_ask: bool, allowance: Allowance | None = None) -> Services:
    """Gives the services of the instances file, for one plan of the server."""
    if not may_ask:
        return Services(refusal=_MAY_NOT_ASK)
    return Services(current_config().generator_services, allowance, _RECENT_ANSWERS)


def services_for(fleet: Fleet | None, instance: str) -> Services:
    """Gives the services for a request that someone waits for."""
    remedy = "try again, which goes on from the answers so far, or run the command without --server"
    return listed_services(may_ask_services(fleet, instance), Allowance(SECONDS_PER_REQUEST, remedy))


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
