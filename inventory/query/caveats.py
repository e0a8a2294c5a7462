"""The warnings that say why an answer may be incomplete."""

from collections.abc import Iterable

import numpy as np
from django.conf import settings

from inventory.index.instances import InstanceView
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import APP_FILTERS, HISTORY_ONLY
from inventory.query.instance_states import state_caveats
from inventory.query.revision_caveats import revision_caveats
from inventory.query.selection import Selection
from inventory.warnings import INSTANCE_NOT_OK, Caveat, WarningCode
from inventory.wording import counted, some_of

NO_INSTANCES = WarningCode("no-instances")
NO_RIGHTS = WarningCode("no-rights")
GROUPS_LEFT_OUT = WarningCode("groups-left-out")
APPS_NOT_COMPARED = WarningCode("apps-not-compared")
HEALTH_NOT_REPORTED = WarningCode("health-not-reported")
IMAGES_NOT_REPORTED = WarningCode("images-not-reported")
RESOURCES_NOT_REPORTED = WarningCode("resources-not-reported")
REVISION_NOT_DEPLOYED = WarningCode("revision-not-deployed")
CLUSTERS_HIDDEN = WarningCode("clusters-hidden")
CLUSTERS_NOT_READ = WarningCode("clusters-not-read")
HISTORY_SHORTENED = WarningCode("history-shortened")

# An app that reports no image or revision is not ruled out by a filter on those.
MAY_BE_UNREPORTED = frozenset({"image", "image_tag", "revision", "deployed"})
_OF_SYNCING = frozenset({"auto_sync", "auto_prune", "self_heal", "cascades", "deleting", "condition", "operation"})


def instances_in_scope(fleet: Fleet, criteria: Criteria) -> list[InstanceView]:
    return [view for name, view in fleet.instances.items() if criteria.keeps({"instance": name})]


def _sees_nothing(fleet: Fleet) -> bool:
    """Whether the policies leave the viewer no object. It does not depend on whether there are hidden ones."""
    if fleet.viewer.identity is None or fleet.visible.any():
        return False
    readable = [access for access in fleet.access.values() if not access.problem]
    if not readable or any(access.has_blanket_app_rule() for access in readable):
        return False
    return not (fleet.places or any(fleet.projects()) or any(fleet.appsets()))


def instance_caveats(fleet: Fleet, criteria: Criteria) -> list[Caveat]:
    """Returns the warnings about the instances' states and policies. Every list includes them."""
    if not fleet.instances:
        return [NO_INSTANCES.warning("Nothing has been synced or imported yet.")]
    found: list[Caveat] = []
    if fleet.viewer.identity and fleet.viewer.identity.lacks_groups:
        message = (
            "You have too many groups for Entra ID to put in a token, so none of them counts here and you may see too "
            "little. An admin can limit the claim to the groups that are assigned to the application."
        )
        found.append(GROUPS_LEFT_OUT.warning(message))
    for view in instances_in_scope(fleet, criteria):
        found += state_caveats(fleet, view)
    if all(each["code"] == INSTANCE_NOT_OK.code for each in found) and _sees_nothing(fleet):
        message = "You see nothing, since no policy of Argo CD lets you or your groups get what is stored."
        found.append(NO_RIGHTS.warning(f"{message} An admin of Argo CD can add you in argocd-rbac-cm."))
    return found


def caveats(selection: Selection, also_uses: Iterable[str] = ()) -> list[Caveat]:
    """Returns the warnings for a selection. `also_uses` are the dimensions that the answer is grouped or ordered by."""
    fleet, frame, criteria = selection.fleet, selection.frame, selection.criteria
    used = {name.partition(":")[0] for name in (*criteria.names(), *also_uses)}
    found = instance_caveats(fleet, criteria)
    scope = selection.without(MAY_BE_UNREPORTED).in_scope

    def apps(state: str, is_set: bool = True) -> int:
        return int((scope & frame["app_state"].where(lambda each: getattr(each, state) == is_set)).sum())

    cut = 0 if frame.is_history else apps("resources_hidden")
    if cut:
        message = (
            f"{counted(cut, 'Application')} came without `status.resources`, as in a reply of Argo CD's API that is "
            "cut with `?fields=`, so their resources are unknown. Import them whole."
        )
        found.append(RESOURCES_NOT_REPORTED.warning(message, listed_by="compared=false"))
    if not frame.is_history and (number := apps("compared", is_set=False) - cut):
        message = f"Argo CD has not compared {counted(number, 'Application')} with the source and the cluster"
        message += ", so resources may be missing or old."
        found.append(APPS_NOT_COMPARED.warning(message, listed_by="compared=false"))
    if "health" in used and (number := apps("health_hidden")):
        message = (
            f"Resource health is not reported for {counted(number, 'Application')}: Argo CD 3 leaves it out by default."
            " Give the instance `argocd`, the URL of its API, which has it. Or use `app_health`, or set"
            ' `controller.resource.health.persist: "true"` in argocd-cmd-params-cm.'
        )
        found.append(HEALTH_NOT_REPORTED.warning(message))
    if used & {"image", "image_tag"} and (number := apps("images_hidden")):
        message = f"No images are reported for {counted(number, 'Application')} with workloads, so those may match too."
        found.append(IMAGES_NOT_REPORTED.warning(message))
    if frame.is_history and used & _OF_SYNCING:
        found += _unknown_policy_caveats(selection)
    if "revision" in used and not frame.is_history:
        found += _only_wanted_caveats(selection)
    found += revision_caveats(selection, used)
    in_scope = instances_in_scope(fleet, criteria)
    if "cluster_label" in used and not all(fleet.access[view.name].sees_all_clusters for view in in_scope):
        message = "Only the labels of clusters that you may get count; apps on other clusters do not match."
        found.append(CLUSTERS_HIDDEN.warning(message))
    if not frame.is_history and used & {"cluster", "cluster_label", "missing"}:
        found += _unread_secrets_caveats(selection, [view.name for view in in_scope if not view.knows_clusters], used)
    return found


def _unknown_policy_caveats(selection: Selection) -> list[Caveat]:
    """No sync can tell what an app's policy was at a past change. Those changes expire with the rest of history."""
    number = int((selection.without(_OF_SYNCING).in_scope & selection.frame["is_known"].among([False])).sum())
    message = f"{counted(number, 'change')} came before sync policies and operations were kept, and have none."
    return [HISTORY_SHORTENED.warning(message)] if number else []


def _only_wanted_caveats(selection: Selection) -> list[Caveat]:
    """Warns of the apps that a question finds, leaves out or groups by a revision that they only ask for."""
    frame, others = selection.frame, selection.without(["revision"])
    rows = frame["only_wanted"].among([True]) & others.matching_items("sources")
    if conditions := selection.criteria.only(["revision"]).conditions:
        rows &= np.logical_or.reduce([selection.matching_rows(each) for each in conditions])
    slots = np.flatnonzero(frame.entries_with("sources", rows) & others.apps)
    if not len(slots):
        return []
    clusters = some_of(sorted(set(frame["cluster"].values(slots))))
    message = (
        f"`revision` is the target or the synced one. For {counted(len(slots), 'Application')}, on {clusters}, it is "
        "only the target: no sync to it is recorded. `deployed` is the revision that runs."
    )
    return [REVISION_NOT_DEPLOYED.warning(message)]


def _unread_secrets_caveats(selection: Selection, instances: list[str], used: set[str]) -> list[Caveat]:
    """Warns if unread cluster secrets affect the answer.

    Only its secret gives a cluster labels, ties its name to its URL, and shows it while it has no app.
    """
    if not instances:
        return []
    # A cluster without a match is what `missing` asks for, so the filters on apps do not narrow its doubt.
    is_missing = any(selection.criteria.values("missing"))
    scope = selection.without(APP_FILTERS - {"instance"} if is_missing else ["cluster", "cluster_label"]).in_scope
    places = [each for each in set(selection.frame["place"].values(np.flatnonzero(scope))) if not each.secrets]
    ways = {name: {bool(each.server) for each in places if each.instance == name} for name in instances}
    affected = [name for name in instances if len(ways[name]) > (0 if used & {"cluster_label", "missing"} else 1)]
    message = (
        f"The cluster secrets of {', '.join(affected)} were not read. So clusters have no labels, those without apps "
        "are missing, and one that apps name both by name and by URL counts as two."
    )
    return [CLUSTERS_NOT_READ.warning(message)] if affected else []


def shortened_caveats(fleet: Fleet, criteria: Criteria) -> list[Caveat]:
    since = max(criteria.values("since"), default=None)
    return [
        HISTORY_SHORTENED.warning(
            f"History of {view.name} reached its size limit. It is whole only after {cut:%Y-%m-%d %H:%M} UTC, "
            f"not for {settings.ARGOVIEW_HISTORY_DAYS:g} days; the apps that changed most lost their oldest events."
        )
        for view in instances_in_scope(fleet, criteria)
        if (cut := view.row.history_cut_at) and (since is None or since <= cut)
    ]


def history_caveats(fleet: Fleet, criteria: Criteria) -> list[Caveat]:
    """The warnings that only answers about the past have."""
    # While Argo CD cannot compare an app, its changes are not recorded.
    today = caveats(Selection(fleet, criteria.only(APP_FILTERS - HISTORY_ONLY)))
    uncompared = [each for each in today if each["code"] in (APPS_NOT_COMPARED.code, RESOURCES_NOT_REPORTED.code)]
    return uncompared + shortened_caveats(fleet, criteria)
