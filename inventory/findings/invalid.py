"""Stored apps that Argo CD refuses, or is about to refuse, with an InvalidSpecError."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

import orjson

from inventory.argocd.clusters import PULL_MODEL_ANNOTATION
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.validation import APP_INVALID, Ground, InvalidReason
from inventory.argocd.validator import Validator
from inventory.findings.registry import FleetFinding, app_check
from inventory.index.places import Destination
from inventory.index.table import Entry
from inventory.kube.objects import APP_PROJECT, Object
from inventory.models import Application
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection

_BATCH = 900
_EFFECT = "Argo CD does not sync it, and its resources stay."
# Argo CD's words for a destination that does not resolve.
_ABOUT_CLUSTER = re.compile(
    r"unable to find destination server|error getting cluster|there are (no|[0-9]+) clusters with"
    r"|can't have both name and server|destination server missing|has not been configured",
    re.IGNORECASE,
)


def _validator(fleet: Fleet, instance: str) -> Validator:
    view, access = fleet.instances[instance], fleet.access[instance]
    return Validator(
        view.contents.argo,
        {each["metadata"]["name"]: each for each in view.contents.all_own(APP_PROJECT)},
        view.contents.places.registry if view.knows_clusters else None,
        projects_were_read=APP_PROJECT not in view.unreadable and str(APP_PROJECT) in view.row.baseline_kinds,
        imported=view.row.imported,
        sees_project=access.sees_project,
        sees_cluster=lambda cluster: access.sees_cluster(cluster.project, cluster.server),
        sees_all_clusters=access.sees_all_clusters,
    )


def _finding(entry: Entry, reasons: list[InvalidReason]) -> FleetFinding:
    message = f"{entry.name} is invalid: {'; '.join(each.cause for each in reasons)}. {_EFFECT}"
    fix = "\n".join(dict.fromkeys(each.fix for each in reasons))
    subject = Subject("Application", entry.namespace, entry.name)
    return FleetFinding(entry.instance, Finding(APP_INVALID, subject, message, fix))


def _accepted_apps(validator: Validator, entries: dict[int, Entry]) -> Iterator[tuple[int, FleetFinding]]:
    """Checks apps that Argo CD has compared, and so found valid, against a project that may have changed since.

    Its verdict stands where it knows more: on repositories, and on the existence of a project that an import lacks.
    """
    grounds = {Ground.APP_NAMESPACE, Ground.DESTINATION} | (set() if validator.imported else {Ground.PROJECT})

    @cache
    def reasons(namespace: str, project: str, cluster: Destination, target_namespace: str) -> list[InvalidReason]:
        destination = {"name": cluster.name, "server": cluster.server, "namespace": target_namespace}
        annotations = {PULL_MODEL_ANNOTATION: cluster.pull_cluster} if cluster.pull_cluster else {}
        probe = {
            "metadata": {"namespace": namespace, "annotations": annotations},
            "spec": {"project": project, "destination": destination},
        }
        return [each for each in validator.reasons(probe) if each.ground in grounds]

    for slot, entry in entries.items():
        outline = entry.outline
        if found := reasons(
            entry.namespace, outline["project"], Destination.of(outline), outline["destination_namespace"]
        ):
            yield slot, _finding(entry, found)


def _with_manifests(entries: dict[int, Entry]) -> Iterator[tuple[int, Entry, Object]]:
    slots = list(entries)
    for start in range(0, len(slots), _BATCH):
        batch = {entries[slot].pk: slot for slot in slots[start : start + _BATCH]}
        for pk, manifest in Application.objects.filter(pk__in=batch).values_list("pk", "manifest"):
            yield batch[pk], entries[batch[pk]], orjson.loads(manifest)


def _reported(fleet: Fleet, entry: Entry) -> list[InvalidReason]:
    """Gives the causes that the app's own conditions name, but for one that `unknown-destination` reports."""
    view = fleet.instances[entry.instance]
    destination = Destination.of(entry.outline)
    is_certain = view.knows_clusters or bool(destination.name) == bool(destination.server)
    is_told = is_certain and bool(view.contents.places.resolve(destination)[1])
    fix = (
        "# Correct the Application or its AppProject, then have Argo CD look again:\n"
        f"argocd app get {shlex.quote(f'{entry.namespace}/{entry.name}')} --refresh"
    )
    return [
        InvalidReason(Ground.SOURCE, (), f"Argo CD reports: {each['message'].rstrip('.')}", fix)
        for each in entry.status["conditions"]
        if each["type"] == "InvalidSpecError" or "is not permitted to use project" in each["message"]
        if not (is_told and _ABOUT_CLUSTER.search(each["message"]))
    ]


def _other_apps(fleet: Fleet, validator: Validator, entries: dict[int, Entry]) -> Iterator[tuple[int, FleetFinding]]:
    for slot, entry, manifest in _with_manifests(entries):
        reasons, reported = validator.reasons(manifest), _reported(fleet, entry)
        if entry.status["sync"]:
            # Argo CD has looked at it, and knows of the repository secrets that argoview does not read.
            is_refused = any("repo" in each.cause and "not permitted" in each.cause for each in reported)
            reasons = [each for each in reasons if is_refused or each.ground is not Ground.REPOSITORY]
            if validator.imported and not reported:
                reasons = [each for each in reasons if each.ground is not Ground.PROJECT]
        if reasons or reported:
            yield slot, _finding(entry, reasons or reported)


@app_check
def invalid_apps(apps: Selection) -> Iterator[tuple[int, FleetFinding]]:
    """Reads the manifests of only those apps that Argo CD has not compared, which are few."""
    fleet = apps.fleet
    validator_of = cache(partial(_validator, fleet))

    @cache
    def may_go_anywhere(instance: str, namespace: str, project: str) -> bool:
        validator = validator_of(instance)
        rules = validator.rules(project)
        return namespace == validator.argo.namespace and rules is not None and rules.permits_every_destination

    accepted: dict[str, dict[int, Entry]] = defaultdict(dict)
    others: dict[str, dict[int, Entry]] = defaultdict(dict)
    columns = map(apps.values, ("identity", "project", "app_state"))
    for slot, (instance, _, namespace), project, state in zip(apps.app_slots.tolist(), *columns, strict=True):
        if not (state.compared or state.resources_hidden):
            others[instance][slot] = fleet.frame.entries[slot]
        elif not may_go_anywhere(instance, namespace, project):
            accepted[instance][slot] = fleet.frame.entries[slot]
    for instance, entries in accepted.items():
        yield from _accepted_apps(validator_of(instance), entries)
    for instance, entries in others.items():
        yield from _other_apps(fleet, validator_of(instance), entries)
