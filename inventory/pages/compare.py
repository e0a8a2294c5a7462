"""The page that compares two clusters."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.formats.tables import Row
from inventory.lists.compare import cluster_id, compare
from inventory.pages.drilldown import DrillDown, Value
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.fleet import Fleet
from inventory.query.running import VERSIONED
from inventory.query.selection import known_places
from inventory.query.spelling import Spelling
from inventory.requests import fleet_of


def _with_links(fleet: Fleet, page: ListPage, chosen: dict[str, str]) -> list[Row]:
    drill = DrillDown(fleet, page.filters)

    def side(row: Row, key: str) -> Row:
        cluster = Value("", "", (("cluster", chosen[key]),))

        def url(version: str | None) -> str:
            return drill.apps_url(drill.thing(VERSIONED[row["of"]], row["name"], version), cluster)

        return {
            "versions": [(each, url(each)) for each in row[key]],
            "wanted": row[f"{key}_wanted"],
            "apps": row[f"{key}_apps"],
            "url": url(None),
            "is_behind": row["behind"] == key,
        }

    return [row | {"sides": [side(row, key) for key in "ab"]} for row in page.rows]


@require_safe
@tidy_address
def comparison(request: HttpRequest) -> HttpResponse:
    fleet, page = fleet_of(request), ListPage(request, compare, limit=50)
    spelling, chosen = Spelling(fleet), {side: request.GET.get(side, "") for side in "ab"}
    spelled = {place.id: spelling.cluster(place.name, place.id) for place in known_places(fleet)}
    context: dict[str, Any] = {"is_asked": all(chosen.values()), "clusters": sorted(spelled.values())}
    if not context["is_asked"]:
        chosen = {side: spelled.get(written, written) for side, written in chosen.items()}
        page.error = ""
    elif not page.error:
        criteria = compare.filters.criteria(page.asked)
        chosen = {side: spelled[cluster_id(fleet, criteria, side)] for side in "ab"}
        context["rows"] = _with_links(fleet, page, chosen)
    context["kinds"] = [
        (title, page.url(of=each), each == request.GET.get("of"))
        for each, title in ((None, "All"), ("chart", "Charts"), ("image", "Images"), ("appset", "ApplicationSets"))
    ]
    return page.render(request, "versions/compare.html", **context, **chosen, chosen=chosen)
