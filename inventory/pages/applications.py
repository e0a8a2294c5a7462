"""The Applications page: a table or groups, a search by name, and the usual audits."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.lists.applications import applications
from inventory.lists.counts import application_counts
from inventory.pages.drilldown import dimension_choices, dimensions_in
from inventory.pages.groups import grouped_context
from inventory.pages.history import traces_in_history
from inventory.pages.listpage import ListPage, tidy_address
from inventory.requests import fleet_of, params_of

_AUDITS = {
    "auto_sync": "No auto sync",
    "auto_prune": "No prune",
    "self_heal": "No self-heal",
    "cascades": "No finalizer",
    "pinned": "Follows a branch",
}


@require_safe
@tidy_address
def application_list(request: HttpRequest) -> HttpResponse:
    fleet, by = fleet_of(request), dimensions_in(params_of(request))
    page = ListPage(request, application_counts, {"by": [",".join(by)]}) if by else ListPage(request, applications)
    context: dict[str, Any] = {"by": by, "dimensions": dimension_choices(fleet, by), "audits": []}
    for name, title in _AUDITS.items():
        is_on = page.params.get(name) == ["false"]
        context["audits"].append((title, page.url(**{name: None if is_on else "false"}), is_on))
    if by and page.rows:
        context |= grouped_context(fleet, page, by, of_apps=True)
    context["searched"] = request.GET.get("app_q", "")
    return page.render(request, "applications/list.html", **context, **traces_in_history(request, page, page.filters))
