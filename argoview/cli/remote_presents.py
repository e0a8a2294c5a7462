"""A server's instances, for a plan that is made on this machine."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from argoview.cli.console import fail
from argoview.cli.remote import json_reply, versioned_reply
from decisions.base.snapshot import AppSummary, Snapshot, Tenant
from decisions.plan import gate
from decisions.plan.inputs.known_apps import KnownApplications
from decisions.plan.model import Present, TypeInUse, doubt
from decisions.service.plan_inputs import MAX_LIVE_APPS, MAX_RENDERS, FactsRow, InstanceStateReply, TenantRow
from inventory.argocd.live_facts import LiveFacts
from inventory.argocd.manifests import Manifests, ManifestsRequest
from inventory.kube.data_kinds import DataKinds
from inventory.kube.objects import Object, ObjectName, object_name, parse_kind
from inventory.secrets.concealer import Concealer
from inventory.sources.config import current_config
from inventory.sync.store import batched

_ASKED_AT_ONCE = 2000


@dataclass
class RemoteApplications(KnownApplications):
    """Asks the server for resources as they are needed."""

    server: str = ""
    instance: str = ""
    _resources: dict[ObjectName, list[Object]] = field(default_factory=dict)

    def _ask(self, apps: Iterable[ObjectName] = (), **body: Any) -> list[TenantRow]:
        body |= {"instance": self.instance, "apps": [each._asdict() for each in apps]}
        rows: list[TenantRow] = json_reply(self.server, "plan/resources/", gate.UNKNOWN, ["results"], body=body)[
            "results"
        ]
        return rows

    def _tenant(self, row: TenantRow) -> Tenant:
        name = ObjectName(row["app_namespace"], row["app"])
        return Tenant(row["instance"], name, row["project"], row["instance"] == self.instance, row["resources"])

    def resources(self, names: Iterable[ObjectName]) -> dict[ObjectName, list[Object]]:
        wanted = set(names)
        for batch in batched(wanted - self._resources.keys(), _ASKED_AT_ONCE):
            self._resources |= {each.name: each.resources for each in map(self._tenant, self._ask(batch))}
        return {name: self._resources[name] for name in wanted & self._resources.keys()}

    def tenants(self, app: ObjectName, namespace: str, group: str) -> list[Tenant]:
        return list(map(self._tenant, self._ask([app], namespace=namespace, group=group)))

    def read_facts(self, apps: Collection[ObjectName]) -> dict[ObjectName, LiveFacts | str]:
        found: dict[ObjectName, LiveFacts | str] = {}
        for batch in batched(apps, MAX_LIVE_APPS):
            body = {"instance": self.instance, "apps": [each._asdict() for each in batch]}
            rows: list[FactsRow] = json_reply(self.server, "plan/live/", gate.UNKNOWN, ["results"], body=body)[
                "results"
            ]
            found |= {ObjectName(each["app_namespace"], each["app"]): each["facts"] or each["problem"] for each in rows}
        return found

    def read_manifests(self, requests: Sequence[ManifestsRequest]) -> list[Manifests]:
        bodies = ({"instance": self.instance, "apps": batch} for batch in batched(requests, MAX_RENDERS))
        replies = (json_reply(self.server, "plan/manifests/", gate.UNKNOWN, ["results"], body=each) for each in bodies)
        return [each for reply in replies for each in reply["results"]]

    def managers(self, names: Mapping[str, Collection[str]]) -> dict[str, list[Tenant]]:
        found = defaultdict(list)
        for batch in batched(((server, name) for server, each in names.items() for name in each), _ASKED_AT_ONCE):
            for row in self._ask(names=[{"server": server, "name": name} for server, name in batch]):
                found[row["server"]].append(self._tenant(row))
        return dict(found)


def remote_present(server: str, instance: str) -> Present:
    state: InstanceStateReply = versioned_reply(server, "plan/state/", params={"instance": [instance]})
    snapshot = Snapshot(
        state["namespace"],
        param_overrides=state["params"],
        unreadable={parse_kind(kind): why for kind, why in state["unreadable"].items()},
        api_resources=state["api_resources"],
        imported=state["imported"],
        unsynced=frozenset(map(parse_kind, state["unsynced"])),
        own_namespace_only=frozenset(map(parse_kind, state["own_namespace_only"])),
        given_version=state["argocd_version"],
        never_read=frozenset(map(parse_kind, state["never_read"])),
        concealer=Concealer(state["stand_in_key"]).with_names((*state["secret_names"], *current_config().secret_names)),
    )
    live = RemoteApplications(may_lack_owners=state["may_lack_owners"], server=server, instance=instance)
    for app in state["applications"]:
        name = object_name(app["manifest"])
        live.applications[name] = app["manifest"]
        live.summaries[name] = AppSummary(
            app["appset"],
            app["project"],
            app["cluster"],
            app["server"],
            app["sync"],
            app["compared"],
            app["uses_plugin"],
        )
    for each in state["types"]:
        live.types_in_use.setdefault(each["server"], []).append(
            TypeInUse(each["group"], each["version"], each["kind"], each["namespaced"])
        )
    return Present(
        instance,
        snapshot.changed(state["objects"]),
        live,
        is_one_of_several=state["is_one_of_several"],
        data_kinds=DataKinds(
            *(tuple(map(parse_kind, each)) for each in (state["data_kinds"], state["kinds_without_data"]))
        ),
        read_facts=live.read_facts if state["has_api"] else None,
        read_manifests=live.read_manifests if state["renders_branches"] else None,
        caveats=state["warnings"],
        doubts=[doubt(each, "Use a token that may get them all") for each in state["unknown"]],
    )


def remote_presents(server: str, instances: list[str]) -> list[Present]:
    """The named instances, or all of them."""
    listed = json_reply(server, "instances/", gate.UNKNOWN, ["results"], params={"limit": ["1000"]})
    names = instances or [each["name"] for each in listed["results"]]
    if not names:
        fail("the server has no instance to plan on", gate.UNKNOWN)
    return [remote_present(server, name) for name in dict.fromkeys(names)]
