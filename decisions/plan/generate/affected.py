"""Finds the ApplicationSets that a change may affect. It may include too many, never too few."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import orjson

from decisions import ocm
from decisions.appset.evaluate import evaluate_alike
from decisions.appset.generate import destinations
from decisions.appset.generators.context import Environment
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import asks_service, inputs_of
from decisions.appset.model import AppSet
from decisions.appset.older_versions import as_read_by
from decisions.base.errors import ArgoError, Unknown
from decisions.base.memo import memoized
from decisions.base.snapshot import LiveApplications, Snapshot, changed_names, changed_versions
from decisions.ocm.hub import placement_of
from inventory.argocd.clusters import IN_CLUSTER_NAME
from inventory.argocd.repositories import repository_key
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    dig,
    list_at,
    map_at,
    object_name,
    text_at,
)

_NO_DECISIONS = {APP_PROJECT, APPLICATION_SET, CONFIG_MAP, SECRET}


def _in_effect(appset: Object | None) -> tuple[object, object]:
    """Picks the fields that the controller acts on. A file's labels and annotations differ from the stored ones."""
    return dig(appset, "spec"), dig(appset, "metadata", "deletionTimestamp")


def readers_of_placement(snapshot: Snapshot, placement: ObjectName) -> list[ObjectName]:
    """The ApplicationSets that read its decisions, or would read its first one."""
    if placement.namespace != snapshot.namespace:
        return []
    first = {"metadata": {"name": f"{placement.name}-decision-1", "labels": {ocm.PLACEMENT_LABEL: placement.name}}}
    objects = [first, *(obj for obj in snapshot.of(ocm.PLACEMENT_DECISION).values() if placement_of(obj) == placement)]
    return [
        name
        for name, appset in snapshot.of(APPLICATION_SET).items()
        if any(inputs.decisions and inputs.decisions(objects) for inputs in inputs_of(appset))
    ]


def readers_of_repositories(snapshot: Snapshot, urls: Iterable[str]) -> list[ObjectName]:
    keys = set(map(repository_key, urls))
    return [
        name
        for name, appset in snapshot.of(APPLICATION_SET).items()
        if any(inputs.reads_repository(keys) for inputs in inputs_of(appset))
    ]


class AffectedAppSets:
    def __init__(self, before: Environment, after: Environment, live: LiveApplications) -> None:
        self._before, self._after, self._live = before.snapshot, after.snapshot, live
        self._environment = after
        self._config_maps = {name.name for name in changed_names(self._before, self._after, CONFIG_MAP)}
        self._projects = {
            name.name for name in self._before.of(APP_PROJECT).keys() ^ self._after.of(APP_PROJECT).keys()
        }

    @memoized
    def _versions(self, kind: GroupKind) -> list[Object]:
        return changed_versions(self._before, self._after, kind)

    @cached_property
    def _addresses(self) -> set[str]:
        """Cluster names and servers that resolve differently after the change."""
        old, new = (
            {(each.secret, each.name, each.server) for each in side.clusters.clusters}
            for side in (self._before, self._after)
        )
        found = {text for _, *texts in old ^ new for text in texts if text}
        return found | {IN_CLUSTER_NAME} if found and any(not secret for secret, *_ in old ^ new) else found

    @cached_property
    def _decisions(self) -> list[Object]:
        """Objects that a decision generator would read differently."""
        kinds = {*self._before.objects, *self._after.objects} - _NO_DECISIONS
        found = [obj for kind in kinds for obj in self._versions(kind)]
        mentions = [orjson.dumps(address)[1:-1] for address in self._addresses]
        for kind in kinds if mentions else ():
            for obj in self._after.in_namespace(kind, self._after.namespace):
                status = orjson.dumps(obj.get("status"))
                if any(mention in status for mention in mentions):
                    found.append(obj)
        return [obj for obj in found if object_name(obj).namespace == self._after.namespace]

    def appsets(self) -> set[ObjectName]:
        stored = self._after.of(APPLICATION_SET)
        reached = {
            name
            for name in changed_names(self._before, self._after, APPLICATION_SET)
            if _in_effect(self._before.get(APPLICATION_SET, *name)) != _in_effect(stored.get(name))
        }
        if (
            self._before.argo != self._after.argo
            or self._before.api_resources != self._after.api_resources
            or any(secret.get("configInvalid") for secret in self._versions(SECRET))
        ):
            return reached | stored.keys()
        reached |= {name for name, appset in stored.items() if self._reads_the_change(appset)}
        if self._addresses:
            reached |= self._deploying_to_changed_address({name: stored[name] for name in stored.keys() - reached})
        return reached

    def only_by_policy(self) -> set[ObjectName]:
        """Finds those that generate the same as before, since only what the controller may do with it changes."""
        before, after = self._before, self._after
        if (
            before.argo == after.argo
            or not evaluate_alike(before.argo, after.argo)
            or replace(before, objects={}) != replace(after, objects={})
            or any(self._versions(kind) for kind in {*before.objects, *after.objects} - {CONFIG_MAP})
        ):
            return set()
        return {name for name, appset in after.of(APPLICATION_SET).items() if not self._reads_the_change(appset)}

    def _changes_inputs(self, inputs: GeneratorInputs) -> bool:
        if inputs.reads_config_map(self._config_maps):
            return True
        if inputs.decisions and self._decisions and inputs.decisions(self._decisions):
            return True
        return any(self._versions(kind) and selects(self._versions(kind)) for kind, selects in inputs.objects.items())

    def _reads_the_change(self, appset: Object) -> bool:
        if any(map(self._changes_inputs, inputs_of(appset))):
            return True
        return bool(self._projects) and any("{{" in each or each in self._projects for each in _projects(appset))

    def _is_changed(self, destinations: Iterable[Object]) -> bool:
        return any(
            text_at(each, "name") in self._addresses or text_at(each, "server").rstrip("/") in self._addresses
            for each in destinations
            if each
        )

    def _deploying_to_changed_address(self, appsets: dict[ObjectName, Object]) -> set[ObjectName]:
        """Finds those whose Applications become valid or invalid as a cluster comes or goes."""
        reached, opaque = set(), set()
        for name, appset in appsets.items():
            try:
                if self._is_changed(
                    destinations(as_read_by(self._after.argo, AppSet.read(appset))[0], self._environment)
                ):
                    reached.add(name)
                elif asks_service(appset):  # which may tell Argo CD of more
                    opaque.add(name)
            except Unknown:
                opaque.add(name)
            except ArgoError:
                continue  # it fails with and without the change
        owned = self._live.owned_by(opaque)
        for name in opaque:
            templates = [map_at(appsets[name], "spec", "template"), *owned.get(name, ())]
            if self._is_changed(map_at(each, "spec", "destination") for each in templates):
                reached.add(name)
        return reached


def _projects(appset: Object) -> list[str]:
    generators = [each for each in list_at(appset, "spec", "generators") if isinstance(each, dict)]
    holders = [appset["spec"], *(spec for generator in generators for spec in generator.values())]
    return [text_at(holder, "template", "spec", "project") for holder in holders]
