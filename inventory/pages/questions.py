"""The page of the saved questions, and their card on the Overview."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from inventory.lists.questions import questions
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.caveats import instance_caveats
from inventory.query.filters import Criteria
from inventory.query.paging import MAX_LIMIT
from inventory.requests import fleet_of, is_fragment


@require_safe
@tidy_address
def question_list(request: HttpRequest) -> HttpResponse:
    page = ListPage(request, questions, limit=MAX_LIMIT)
    if len(page.rows) == page.count and "state" not in page.asked:
        # Every question is on the page, with its own warnings beside it.
        page.warnings = instance_caveats(fleet_of(request), Criteria())
    # A warning that stands at the top, such as that of an outage, is not repeated beside each question.
    own = [(row, [each for each in row["warnings"] if each not in page.warnings]) for row in page.rows]
    return page.render(request, "questions/_lines.html" if is_fragment(request) else "questions/list.html", rows=own)
