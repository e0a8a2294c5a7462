"""The question and the reply of `explain/`, which the command shares."""

from typing import TypedDict

from decisions.appset.presence import State
from decisions.service.explanations import Explanations
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Filters, Option, Params
from inventory.query.fleet import Fleet
from inventory.warnings import Caveat


class ExplainReply(TypedDict):
    """Whether the cluster has or gets an Application, and why."""

    selected: bool | None
    reasons: list[str]
    apps: list[str]
    warnings: list[Caveat]
    cluster: str
    server: str
    state: State
    summary: str
    live_apps: list[str]
    app_states: dict[str, State]


class ExplainFilters(Filters):
    instance = Option("The Argo CD instance; it may be left out where there is only one.")
    appset = Option("The ApplicationSet: `name` or `namespace/name`.")
    cluster = Option("The cluster: its name or its server URL.")


def explain_reply(fleet: Fleet, params: Params) -> ExplainReply:
    criteria = ExplainFilters.criteria(params)
    only = next(iter(fleet.instances)) if len(fleet.instances) == 1 else ""
    service = Explanations(fleet, criteria.one("instance", only) or criteria.required("instance"))
    cluster = criteria.required("cluster")
    [found] = service.explain(service.appset(criteria.required("appset")), [cluster])
    return {
        "selected": found.selected,
        "reasons": found.reasons,
        "apps": found.apps,
        "warnings": instance_caveats(fleet, criteria.only(["instance"])),
        "cluster": found.cluster,
        "server": found.server,
        "state": found.state,
        "summary": found.summary,
        "live_apps": found.live_apps,
        "app_states": {each.app: each.state for each in found.fates},
    }
