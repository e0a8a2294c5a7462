"""Gives a viewer the pending sync or a past deploy of one Application that they may get."""

from django.http import Http404
from django.utils import timezone

from decisions.drift.deployed import past_deploy
from decisions.drift.pending import pending_sync
from decisions.git.tree import Repositories
from decisions.plan.model import Plan, Tools
from decisions.plan.reply import PlanReply, reply_of, with_notes
from decisions.service.presents import stored_present
from decisions.service.rendering import NotConfined, ServerSources, why_not_rendering
from decisions.service.rights import readable_urls, visible_to
from decisions.service.rollouts import reported_apps
from inventory.argocd.deploys import AppEvents, Deploy
from inventory.argocd.repositories import repository_key, without_credentials
from inventory.index.table import Entry
from inventory.kube.objects import ObjectName
from inventory.models import DeployLog
from inventory.query.errors import BadQuery
from inventory.query.fleet import Fleet
from inventory.query.selection import select
from inventory.sources.config import current_config
from inventory.warnings import INSTANCE_NOT_OK
from inventory.wording import some_of


def find_app(fleet: Fleet, app: str, instance: str) -> Entry:
    """`app` is `NAME` or `NAMESPACE/NAME`. One that is hidden looks like one that does not exist."""
    namespace, _, name = app.rpartition("/")
    found = select(fleet, **({"instance": instance} if instance else {}))
    found = found.where("identity", lambda each: each[1] == name and namespace in ("", each[2]))
    entries = [fleet.frame.entries[slot] for slot in found.app_slots.tolist()]
    if len(entries) > 1:
        places = some_of([f"{each.namespace}/{each.name} in {each.instance}" for each in entries])
        raise BadQuery(f"several Applications have that name: {places}. Give the instance, or write NAMESPACE/NAME")
    if not entries:
        raise Http404
    return entries[0]


def find_deploy(entry: Entry, number: int) -> Deploy:
    """By its id in Argo CD's history. An app that was made anew counts from 0 again, so the latest is meant."""
    logs = DeployLog.objects.filter(
        instance__name=entry.instance, namespace=entry.namespace, name=entry.name, ended=None
    )
    deploys = {
        each["history_id"]: each for log in logs for each in AppEvents.read(log.events).deploys if "history_id" in each
    }
    if number not in deploys:
        known = f"the latest are {', '.join(map(str, list(deploys)[-10:]))}" if deploys else "none is known"
        raise BadQuery(f"{entry.name} has no deploy {number}; {known}")
    return deploys[number]


class AppDiffs:
    def __init__(self, fleet: Fleet, entry: Entry) -> None:
        name = ObjectName(entry.namespace, entry.name)
        self._fleet, self._entry, self._present = fleet, entry, stored_present(fleet, entry.instance)
        if not (app := reported_apps(entry.instance, [name]).get(name)):
            raise Http404
        self._app = app

    def _reply(self, plan: Plan) -> PlanReply:
        stale = (each for each in self._present.caveats if each["code"] == INSTANCE_NOT_OK.code)
        return with_notes(reply_of(visible_to(self._fleet, plan)), (), stale)

    def pending(self) -> PlanReply:
        return self._reply(pending_sync(self._present, self._app["manifest"], self._app["status"], timezone.now()))

    def deploy(self, deploy: Deploy, repositories: Repositories, tools: Tools, why_not_rendered: str = "") -> PlanReply:
        return self._reply(
            past_deploy(self._present, self._app["manifest"], deploy, repositories, tools, why_not_rendered)
        )

    def deploy_on_server(self, deploy: Deploy) -> PlanReply:
        urls, rendered = readable_urls(self._fleet, self._entry.instance), current_config().rendered_repositories
        allowed = {repository_key(each) for each in urls if each in rendered}
        refused = [without_credentials(repo) for repo, *_ in deploy["sources"] if repository_key(repo) not in allowed]
        refusal = why_not_rendering()
        if refused:
            refusal = (
                f"list {refused[0]} under `repositories` in the instances file, with `render: true`; you need "
                "`repositories, get` on it too. Or run `argoview diff` where it can be fetched"
            )
        sources = ServerSources(urls)
        try:
            with sources.renderer() as renderer:
                return self.deploy(deploy, sources.repositories, Tools(timezone.now(), renderer), refusal)
        except NotConfined as problem:
            raise BadQuery(str(problem)) from None
