"""The page that shows what relabelling, renaming, draining or removing one cluster would do."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from decisions.pages.results import REFUSALS, as_sentence, plan_context
from decisions.plan.inputs.cluster_actions import CLUSTER_ACTIONS, TARGETS, ClusterObjects, cluster_change
from decisions.service.presents import require_all_clusters
from decisions.service.preview import answer
from decisions.service.stored_state import snapshot_of
from inventory.formats.documents import InputError
from inventory.query.filters import Filters, Option, one_of
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of, heavy, params_of


class _ClusterWhatIfFilters(Filters):
    instance = Option("The Argo CD instance.")
    cluster = Option("The cluster's name.")
    server = Option("Its server, where two clusters share the name.")
    action = Option("What happens to it.", one_of(*CLUSTER_ACTIONS))
    labels = Option("For `relabel`.")
    name = Option("For `rename`.")
    taint = Option("For `drain`.")
    target = Option("The secret, the ManagedCluster or both.", one_of(*TARGETS))


def what_if_form(fleet: Fleet, instance: str, name: str, server: str) -> dict[str, Any]:
    objects = ClusterObjects.of(snapshot_of(fleet.instances[instance]), name, server)
    actions = [(action, action.capitalize()) for action in objects.actions]
    about = {"instance": instance, "cluster": name, "server": server}
    return about | {"objects": objects, "actions": actions, "action": CLUSTER_ACTIONS[0]}


def _question(action: str, cluster: str, value: str) -> str:
    if action == "outage":
        return f"What if `{cluster}` becomes unreachable?"
    detail = {"relabel": "with", "rename": "to", "drain": "with the taint"}.get(action)
    return f"What if I {action} `{cluster}`" + (f" {detail} `{value}`?" if value else "?")


@heavy()
@require_safe
def cluster_what_if(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    try:
        criteria = _ClusterWhatIfFilters.criteria(params_of(request))
        fleet, instance = fleet_of(request), criteria.required("instance")
        require_all_clusters(fleet, instance)
        context = what_if_form(fleet, instance, criteria.required("cluster"), criteria.one("server"))
        action = context["action"] = criteria.required("action")
        value = criteria.one({"relabel": "labels", "rename": "name", "drain": "taint"}.get(action, ""))
        change = cluster_change(context["objects"], action, value, criteria.one("target", TARGETS[0]))
        context |= plan_context(answer(fleet, instance, change))
        context["question"] = _question(action, context["cluster"], value)
    except REFUSALS as refusal:
        context["refusal"] = as_sentence(refusal.cause if isinstance(refusal, InputError) else str(refusal))
    return render(request, "preview/whatif.html", context, status=400 if "refusal" in context else 200)
