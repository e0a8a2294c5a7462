"""The Rollout page."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from decisions.git.history import COMMIT_ID
from decisions.lists.rollout import rollout
from decisions.rollout.summary import STATE_TITLES
from decisions.service.rights import readable_urls
from inventory.argocd.repositories import repository_key
from inventory.formats.tables import Row
from inventory.lists.deploys import revisions
from inventory.pages.listpage import ListPage, tidy_address
from inventory.query.fleet import Fleet
from inventory.requests import fleet_of, heavy


def _latest_commits(fleet: Fleet) -> list[Row]:
    """Those that were synced from a repository that the viewer may follow."""
    readable = set(map(repository_key, readable_urls(fleet)))
    synced = revisions.ask(fleet, {"direction": ["new"]}).fetch(0, 50) if readable else []
    return [
        each for each in synced if repository_key(each["repo"]) in readable and COMMIT_ID.fullmatch(each["revision"])
    ][:10]


@heavy(lambda request: "commit" in request.GET)
@require_safe
@tidy_address
def rollout_page(request: HttpRequest) -> HttpResponse:
    if "commit" not in request.GET:
        return render(request, "rollout/start.html", {"latest": _latest_commits(fleet_of(request))})
    page = ListPage(request, rollout)
    counts = Counter(each["state"] for each in page.answer.all_rows()) if page.count else Counter()
    return page.render(
        request,
        "rollout/list.html",
        commit=request.GET["commit"],
        states=[(title, counts[name], page.url(state=name)) for name, title in STATE_TITLES.items() if counts[name]],
        rows=[(row, STATE_TITLES[row["state"]]) for row in page.rows],
    )
