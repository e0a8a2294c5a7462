"""The bars of a grouped list, with their totals."""

from typing import Any

from inventory.formats.tables import Row
from inventory.pages.drilldown import DrillDown, Value
from inventory.pages.listpage import ListPage
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import RESOURCE_FILTERS, FleetFilters
from inventory.query.selection import Selection


def grouped_context(fleet: Fleet, page: ListPage, by: list[str], of_apps: bool = False) -> dict[str, Any]:
    """Returns what `resources/_grouped.html` shows. Groups of resources count only the apps that have some."""
    drill, selection = DrillDown(fleet, page.filters), Selection(fleet, FleetFilters.criteria(page.filters))
    # Without a filter on resources, the list of apps has those without any too.
    lists_empty_apps = not (of_apps or selection.filters_resources) and bool(
        (selection.grouped_by(by).in_scope & (fleet.frame.sizes == 0)).any()
    )

    def bar(values: list[Value], resources: int, apps: int) -> Row:
        only_with_resources = lists_empty_apps and (not values or RESOURCE_FILTERS.isdisjoint(by))
        links = {
            "url": drill.resources_url(*values),
            "apps_url": drill.apps_url(*values, only_with_resources=only_with_resources),
        }
        return {"values": values, "resources": resources, "apps": apps, **links}

    return {
        "bars": [bar([drill.value(row, name) for name in by], row["resources"], row["apps"]) for row in page.rows],
        "total": bar([], selection.total, selection.app_count if of_apps else int((selection.sizes > 0).sum())),
        "peak": max(row["apps" if of_apps else "resources"] for row in page.rows),
        "of_apps": of_apps,
    }
