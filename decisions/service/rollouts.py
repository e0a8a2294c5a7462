"""Follows a commit through the stored fleet, with the repositories that the viewer may read."""

from collections.abc import Collection, Iterator

import orjson
from django.utils import timezone

from decisions.base.errors import Unknown
from decisions.git.history import RemoteHistory
from decisions.plan.model import Tools
from decisions.rollout.landing import Landing
from decisions.rollout.progress import Rollout, RolloutReport
from decisions.rollout.states import ReportedApp
from decisions.service.presents import stored_presents
from decisions.service.rendering import NotConfined, ServerSources, why_not_rendering
from decisions.service.rights import readable_urls, services_for
from inventory.argocd.repositories import repository_key, without_credentials
from inventory.argocd.resources import unpack
from inventory.formats.documents import InputError
from inventory.kube.objects import ObjectName
from inventory.models import Application
from inventory.query.errors import BadQuery
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.sources.config import current_config
from inventory.sync.store import batched

_LIST_IT = (
    "List it under `repositories` in the instances file; that takes `repositories, get` on it too. "
    "Or run `argoview rollout` in a checkout"
)


def reported_apps(instance: str, names: Collection[ObjectName]) -> dict[ObjectName, ReportedApp]:
    """Reads the rows as they are now, whoever may see them."""
    wanted, found = set(names), dict[ObjectName, ReportedApp]()
    for batch in batched({each.name for each in wanted}):
        for row in Application.objects.filter(instance__name=instance, name__in=batch):
            if (name := ObjectName(row.namespace, row.name)) in wanted:
                found[name] = {
                    "manifest": orjson.loads(row.manifest),
                    "outline": orjson.loads(row.outline),
                    "status": orjson.loads(row.status),
                    "first_seen": orjson.loads(row.first_seen or "{}"),
                    "resources": [each.as_entry() for each in unpack(row.resources)],
                }
    return found


def _candidates(fleet: Fleet, commit: str, repo: str) -> Iterator[str]:
    """The listed repositories that may have the commit; first those in which an app is known to run it."""
    config = current_config()
    used, running = (
        set(map(repository_key, select(fleet, **filters).distinct("repo"))) for filters in ({}, {"revision": commit})
    )
    for url in sorted(readable_urls(fleet), key=lambda each: repository_key(each) not in running):
        key = repository_key(url)
        if key == repository_key(repo) if repo else key in used or url in config.rendered_repositories:
            yield url


def _landing(sources: ServerSources, urls: list[str], commit: str, since: str) -> Landing:
    problems = []
    for url in urls:
        try:
            if found := Landing.of(RemoteHistory(sources.remotes_of(url), url), commit, since):
                return found
        except Unknown as problem:
            problems.append(without_credentials(f"{url} cannot be read: {problem}"))
    if not urls:
        raise BadQuery(f"the server may not read the commit's repository. {_LIST_IT}")
    raise BadQuery("; ".join([f"no listed repository has the commit `{commit[:64]}`", *problems]))


def rollout_report(fleet: Fleet, commit: str, since: str, repo: str, instances: Collection[str]) -> RolloutReport:
    """Raises BadQuery if the commit is not found."""
    sources, presents = ServerSources(readable_urls(fleet)), stored_presents(fleet, instances)
    try:
        landing = _landing(sources, list(_candidates(fleet, commit, repo)), commit, since)
        is_rendered = landing.history.urls[0] in current_config().rendered_repositories
        refusal = why_not_rendering() if is_rendered else "its repository does not have `render: true`"
        with sources.renderer() as renderer:
            tools = Tools(timezone.now(), renderer, services=services_for(fleet, ""))
            rollout = Rollout(landing, presents, tools, sources.repositories, sources.repositories, refusal)
            return rollout.report(reported_apps, timezone.now())
    except (Unknown, NotConfined, InputError) as problem:
        raise BadQuery(without_credentials(str(problem))) from None
