"""The Versions page: one matrix, paged in both directions."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.argocd.revisions import UNKNOWN_REVISION
from inventory.formats.tables import Row
from inventory.index.columns import Ints
from inventory.lists.versions import MatrixAnswer, VersionRow, versions
from inventory.pages.drilldown import DrillDown, Value, dimension_choices
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of

_ROWS, _COLUMNS = 25, 6
_VERSIONS_IN_A_CELL = 4
_MODES = ("behind", "missing")


class Heading(NamedTuple):
    value: Value
    url: str  # of the matrix with only this row or column
    behind: int = 0
    gaps: int = 0


class MatrixView:
    """The part of a matrix that one page shows."""

    def __init__(self, fleet: Fleet, page: ListPage, answer: MatrixAnswer, only_gaps: bool) -> None:
        self._page, self._matrix, self._running = page, answer.matrix, answer.matrix.running
        self._drill = DrillDown(fleet, {name: each for name, each in page.filters.items() if name not in _MODES})
        matrix, self._positions = answer.matrix, answer.positions
        self._gaps = matrix.gaps_by_name() * matrix.has_gaps
        lagging = np.unique((matrix.name_of * matrix.width + matrix.column_of)[self._running.lag > 0])
        self._behind = np.bincount(lagging // max(matrix.width, 1), minlength=len(matrix.names))
        used = np.bincount(matrix.column_of[self._positions], minlength=matrix.width) > 0
        self._hides_some = len(self._positions) < len(self._running)
        if only_gaps:
            names, columns = np.flatnonzero(self._gaps), np.flatnonzero(matrix.gaps_by_column())
        else:
            # Columns with nothing in them come last, or a narrow question would open on pages of gaps.
            names = np.unique(matrix.name_of[self._positions])
            columns = np.flatnonzero(used) if self._hides_some else np.argsort(~used, kind="stable")
        # One chart on 500 clusters reads better downwards.
        self.is_turned = len(names) <= _COLUMNS < len(columns)
        down, across = (columns, names) if self.is_turned else (names, columns)
        self.first, self.width = min(page.first_column, max(len(across) - 1, 0)), len(across)
        self.height = len(down)
        self._down, self._across = down[page.paging.offset : page.paging.stop], across[self.first :][:_COLUMNS]
        self._names, self._columns = (self._across, self._down) if self.is_turned else (self._down, self._across)
        self._values = {at: self._drill.value(matrix.column(at), self._running.by) for at in self._columns.tolist()}

    @property
    def last(self) -> int:
        return self.first + len(self._across)

    @property
    def earlier_url(self) -> str:
        return self._at(max(self.first - _COLUMNS, 0)) if self.first else ""

    @property
    def later_url(self) -> str:
        return self._at(self.last) if self.last < self.width else ""

    def _at(self, column: int) -> str:
        return self._page.url(column=column, offset=self._page.paging.offset)

    def _narrowed(self, value: Value) -> str:
        changes: dict[str, Any] = self._drill.params(value)
        return self._page.url(**changes)

    def _headings(self, positions: Ints, of_names: bool) -> list[Heading]:
        if not of_names:
            return [Heading(self._values[at], self._narrowed(self._values[at])) for at in positions.tolist()]
        named = ((at, self._drill.thing(self._running.versioned, self._matrix.names[at])) for at in positions.tolist())
        return [
            Heading(value, self._narrowed(value), int(self._behind[at]), int(self._gaps[at])) for at, value in named
        ]

    @property
    def headings(self) -> list[Heading]:
        return self._headings(self._across, self.is_turned)

    def _cell(self, name: int, column: int, rows: list[Row], is_hidden: bool) -> Row:
        versioned, text = self._running.versioned, self._matrix.names[name]
        # What lags or is in doubt must not be what a full cell leaves out.
        rows = sorted(rows, key=lambda row: (row["behind"] is not True, row["state"] == "runs", -row["apps"]))
        shown = rows[:_VERSIONS_IN_A_CELL]
        for row in shown:
            version = UNKNOWN_REVISION if row["state"] == "unknown" else row["version"]
            thing = self._drill.thing(versioned, text, version)
            row["url"] = self._drill.apps_url(thing, self._values[column])
        is_gap = not rows and not is_hidden and self._matrix.has_gaps
        cell = {"versions": shown, "more": len(rows) - len(shown), "is_gap": is_gap}
        if cell["more"]:
            thing = self._drill.thing(versioned, text)
            cell["more_url"] = self._drill.apps_url(thing, self._values[column], by=versioned.version_filter)
        return cell

    def rows(self) -> list[tuple[Heading, list[Row]]]:
        matrix, found = self._matrix, defaultdict(list)
        inside = np.isin(matrix.name_of, self._names) & np.isin(matrix.column_of, self._columns)
        taken = set(zip(matrix.name_of[inside].tolist(), matrix.column_of[inside].tolist(), strict=True))
        shown = self._positions[inside[self._positions]]
        for position, row in zip(shown.tolist(), self._running.rows(shown), strict=True):
            found[int(matrix.name_of[position]), int(matrix.column_of[position])].append(row)
        rows = []
        for down, heading in zip(self._down.tolist(), self._headings(self._down, not self.is_turned), strict=True):
            keys = [(each, down) if self.is_turned else (down, each) for each in self._across.tolist()]
            rows.append((heading, [self._cell(*key, found[key], key in taken) for key in keys]))
        return rows


@require_safe
@tidy_address
def version_matrix(request: HttpRequest) -> HttpResponse:
    fleet, page = fleet_of(request), ListPage(request, versions, page_only=["column"], limit=_ROWS)
    of, by = request.GET.get("of", "chart").strip(), request.GET.get("by", "cluster").strip()
    mode = next((name for name in _MODES if request.GET.get(name, "").strip().lower() in ("true", "1")), "")
    plain: dict[str, Any] = dict.fromkeys(_MODES)
    context: dict[str, Any] = {
        "of": of,
        "by": by,
        "mode": mode,
        "dimensions": [each for each in dimension_choices(fleet, [by]) if each not in VersionRow.__annotations__],
        "kinds": [(title, page.url(of=each), each == of) for each, title in (("chart", "Charts"), ("image", "Images"))],
        "modes": [
            (title, page.url(**(plain | ({each: "true"} if each else {}))), each == mode)
            for each, title in (("", "All"), ("behind", "Behind"), ("missing", "With gaps"))
        ],
    }
    if page.count and isinstance(page.answer, MatrixAnswer):
        view = MatrixView(fleet, page, page.answer, mode == "missing")
        # The pager counts the matrix's rows, not the answer's.
        context |= {"matrix": view, "rows": (rows := view.rows())}
        page.count, page.rows = view.height, [{"heading": heading} for heading, _ in rows]
    return page.render(request, "versions/list.html", **context)
