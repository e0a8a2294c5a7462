"""The heat map of resources by two dimensions."""

import math
from collections import Counter
from typing import Any

import numpy as np

from inventory.formats.tables import Row
from inventory.pages.drilldown import DrillDown, Value
from inventory.pages.listpage import ListPage
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import FleetFilters
from inventory.query.grouping import group
from inventory.query.selection import Selection

ROWS, COLUMNS = 40, 14  # so many columns fit a screen of 1280 px
_LEVELS = 6


def heat_map(fleet: Fleet, page: ListPage, by: list[str]) -> dict[str, Any]:
    """Takes the largest rows, and one page of the columns, largest first. Totals include what is not shown."""
    selection = Selection(fleet, FleetFilters.criteria(page.filters))
    width = len(group(selection, by[1:2]).keys) if page.first_column else 0
    first = page.first_column if page.first_column < width else 0
    cells, drill = group(selection, by), DrillDown(fleet, page.filters)
    axes, inside, sizes = [], np.ones(len(cells.keys), bool), []
    for name, shown in zip(by, (slice(ROWS), slice(first, first + COLUMNS)), strict=True):
        totals = group(selection, [name])
        rows = totals.rows(np.argsort(-totals.totals["resources"], kind="stable")[shown])
        axes.append({drill.value(row, name): row["resources"] for row in rows})
        sizes.append(len(totals.keys))
        inside &= cells.dimensions()[name].among(row[name] for row in rows)
    found = Counter(
        {tuple(drill.value(row, name) for name in by): row["resources"] for row in cells.rows(np.flatnonzero(inside))}
    )
    peak = math.log1p(cells.totals["resources"].max(initial=1))

    def cell(down: Value, across: Value) -> Row:
        count = found[down, across]
        level = math.ceil(math.log1p(count) / peak * _LEVELS)
        return {"count": count, "level": level, "url": count and drill.resources_url(down, across), "across": across}

    def heading(value: Value, total: int) -> Row:
        return {"value": value, "total": total, "url": drill.resources_url(value)}

    return {
        "columns": [heading(*each) for each in axes[1].items()],
        "rows": [
            heading(down, total) | {"cells": [cell(down, each) for each in axes[1]]} for down, total in axes[0].items()
        ],
        "all_rows": sizes[0],
        "all_columns": sizes[1],
        "total": selection.total,
        "total_url": drill.resources_url(),
        "first": first + 1,
        "last": first + len(axes[1]),
        "earlier_url": first and page.url(column=max(first - COLUMNS, 0)),
        "later_url": first + COLUMNS < sizes[1] and page.url(column=first + COLUMNS),
    }
