"""The Rollout page."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from decisions.lists.rollout import rollout
from decisions.rollout.summary import STATE_TITLES
from inventory.pages.listpage import ListPage, tidy_address
from inventory.requests import heavy


@heavy(lambda request: "commit" in request.GET)
@require_safe
@tidy_address
def rollout_page(request: HttpRequest) -> HttpResponse:
    if "commit" not in request.GET:
        return render(request, "rollout/start.html")
    page = ListPage(request, rollout)
    counts = Counter(each["state"] for each in page.answer.all_rows()) if page.count else Counter()
    return page.render(
        request,
        "rollout/list.html",
        commit=request.GET["commit"],
        states=[(title, counts[name], page.url(state=name)) for name, title in STATE_TITLES.items() if counts[name]],
        rows=[(row, STATE_TITLES[row["state"]]) for row in page.rows],
    )
