"""The Decisions page, and the tables behind its links."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from decisions import ocm
from decisions.lists.cluster_sets import cluster_sets
from decisions.lists.decisions import DecisionFilters, appsets_in_scope, decisions, unknown_decisions
from decisions.lists.placements import placements
from decisions.pages.decision_answers import ChainAnswers
from decisions.pages.decision_diagram import chains_in_scope
from decisions.service.visible_hubs import hub_caveats
from inventory.formats.tables import Row
from inventory.pages.listpage import ListPage, list_page, tidy_address
from inventory.query.answer import Answer, Question
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria, InstanceFilters, Option
from inventory.query.fleet import Fleet
from inventory.requests import heavy

_CHAINS_ON_A_PAGE = 20


class ChainFilters(InstanceFilters):
    appset = DecisionFilters.base_filters["appset"]
    placement = DecisionFilters.base_filters["placement"]
    config_map = DecisionFilters.base_filters["config_map"]
    cluster = Option("Say why each chain does or does not give this cluster an Application.")


def _chains(fleet: Fleet, criteria: Criteria) -> Answer:
    appsets = appsets_in_scope(fleet, criteria)
    chains, answers = chains_in_scope(fleet, appsets, criteria), ChainAnswers(fleet, criteria.one("cluster"))

    def fetch(start: int, stop: int) -> list[Row]:
        return [
            {"chain": each, "whys": answers.of_appset(each), "answer": answers.of_placement(each)}
            for each in chains[start:stop]
        ]

    has_placements = any(view.contents.of(ocm.PLACEMENT) for view in fleet.instances.values())
    warnings = hub_caveats(fleet, criteria, ocm.PLACEMENT) if has_placements else instance_caveats(fleet, criteria)
    return Answer(["chain", "whys", "answer"], len(chains), fetch, warnings + unknown_decisions(appsets))


# Not a route of its own: the page's API link leads to the decisions under the same parameters.
_CHAINS = Question(decisions.path, "", ChainFilters, {}, _chains)


@heavy(lambda request: any(request.GET.getlist("cluster")))  # it then generates each ApplicationSet on the page
@require_safe
@tidy_address
def chain_list(request: HttpRequest) -> HttpResponse:
    page = ListPage(request, _CHAINS, limit=_CHAINS_ON_A_PAGE)
    return page.render(
        request,
        "decisions/chains.html",
        in_full=page.count == 1 or bool(page.params.keys() & {"appset", "placement"}),
        cluster=request.GET.get("cluster", "").strip(),
    )


@require_safe
def decided_list(request: HttpRequest) -> HttpResponse:
    return list_page(request, decisions, "decisions/decided.html")


@require_safe
@tidy_address
def placement_list(request: HttpRequest) -> HttpResponse:
    return ListPage(request, placements, limit=25).render(request, "decisions/placements.html")


@require_safe
def cluster_set_list(request: HttpRequest) -> HttpResponse:
    return list_page(request, cluster_sets, "decisions/clustersets.html")
