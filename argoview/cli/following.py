"""Looks at a rollout again and again: with the commit from a checkout, or from a listed repository."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Protocol, cast

from django.utils import timezone

from argoview.cli.remote import ask, json_reply
from argoview.cli.remote_presents import remote_presents
from argoview.cli.rendering import Sources
from decisions.plan import gate
from decisions.plan.model import Tools
from decisions.rollout.landing import Landing
from decisions.rollout.progress import Rollout, RolloutReport, RolloutRow
from decisions.rollout.states import ReportedApp
from decisions.service.plan_inputs import MAX_LIVE_APPS
from decisions.service.presents import stored_presents
from decisions.service.rollouts import reported_apps
from inventory.kube.objects import ObjectName, object_name
from inventory.query.filters import Params
from inventory.query.fleet import FleetOnDemand
from inventory.sync.store import batched


class Look(Protocol):
    def __call__(self, is_thorough: bool) -> RolloutReport:
        """`is_thorough` finds anew what the commit reaches, since a parent may have gained its first child."""


def look_by_route(server: str, params: Params, is_thorough: bool) -> RolloutReport:
    found = ask(server, "rollout/", params, gate.UNKNOWN)
    return RolloutReport([cast(RolloutRow, each) for each in found.rows], found.warnings)


def _remote_apps(server: str, instance: str, names: Collection[ObjectName]) -> Mapping[ObjectName, ReportedApp]:
    bodies = (
        {"instance": instance, "apps": [each._asdict() for each in some]} for some in batched(names, MAX_LIVE_APPS)
    )
    replies = (json_reply(server, "plan/statuses/", gate.UNKNOWN, ["results"], body=each) for each in bodies)
    return {object_name(each["manifest"]): each for reply in replies for each in reply["results"]}


class LookFromCheckout:
    def __init__(self, landing: Landing, sources: Sources, tools: Tools, server: str, instances: list[str]) -> None:
        self._server, self._instances, self._started = server, instances, timezone.now()
        self._start = partial(Rollout, landing, tools=tools, others=sources.all, at_hand=sources.at_hand)
        self._rollout: Rollout | None = None

    def __call__(self, is_thorough: bool) -> RolloutReport:
        server, instances = self._server, self._instances
        if is_thorough or self._rollout is None:
            presents = remote_presents(server, instances) if server else stored_presents(FleetOnDemand(), instances)
            self._rollout = self._start(presents)
        read = partial(_remote_apps, server) if server else reported_apps
        return self._rollout.report(read, timezone.now(), self._started)
