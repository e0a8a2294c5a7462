"""Stored apps that Argo CD refuses, or is about to refuse, with an InvalidSpecError."""

import re
import shlex
from collections.abc import Iterator
from functools import cache

import orjson

from inventory.argocd.clusters import PULL_MODEL_ANNOTATION
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.validation import APP_INVALID, Ground, InvalidReason
from inventory.argocd.validator import Validator
from inventory.caching import Memo
from inventory.findings.registry import FleetFinding, fleet_check
from inventory.index.places import Destination
from inventory.index.table import Entry
from inventory.kube.objects import APP_PROJECT, CONFIG_MAP, SECRET, Object
from inventory.models import Application
from inventory.query.fleet import Fleet
from inventory.query.selection import select

_BATCH = 900
_EFFECT = "Argo CD does not sync it, and its resources stay."
# Argo CD's words for a destination that does not resolve.
_ABOUT_CLUSTER = re.compile(
    r"unable to find destination server|error getting cluster|there are (no|[0-9]+) clusters with"
    r"|can't have both name and server|destination server missing|has not been configured",
    re.IGNORECASE,
)

# By an app's namespace and outline. Apps change all day, and while the projects and clusters stay, so do these.
_Verdicts = dict[tuple[str, str], list[InvalidReason]]
_verdicts: Memo[_Verdicts] = Memo(64)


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


def _accepted_apps(validator: Validator, entries: list[Entry], known: _Verdicts) -> Iterator[FleetFinding]:
    """Checks apps that Argo CD has compared, and so found valid, against a project that may have changed since.

    Its verdict stands where it knows more: on repositories, and on the existence of a project that an import lacks.
    """
    grounds = {Ground.APP_NAMESPACE, Ground.DESTINATION} | (set() if validator.imported else {Ground.PROJECT})

    def reasons(entry: Entry) -> list[InvalidReason]:
        outline = entry.outline
        if entry.namespace == validator.argo.namespace and permits_everywhere(outline["project"]):
            return []
        name, server, pulled_by = Destination.of(outline)
        destination = {"name": name, "server": server, "namespace": outline["destination_namespace"]}
        probe = {
            "metadata": {
                "namespace": entry.namespace,
                "annotations": {PULL_MODEL_ANNOTATION: pulled_by} if pulled_by else {},
            },
            "spec": {"project": outline["project"], "destination": destination},
        }
        return [each for each in validator.reasons(probe) if each.ground in grounds]

    @cache
    def permits_everywhere(project: str) -> bool:
        rules = validator.rules(project)
        return rules is not None and rules.permits_every_destination

    current: _Verdicts = {}
    for entry in entries:
        key = (entry.namespace, entry.outline_json)
        current[key] = known[key] if key in known else reasons(entry)
        if current[key]:
            yield _finding(entry, current[key])
    known.clear()
    known.update(current)


def _known_verdicts(fleet: Fleet, instance: str) -> _Verdicts:
    view = fleet.instances[instance]
    objects = [view.contents.of(kind) for kind in (APP_PROJECT, CONFIG_MAP, SECRET)]
    stamp = (objects, view.contents.settings, view.row.unreadable, view.row.baseline_kinds, view.row.imported)
    return _verdicts.get((view.row.token, fleet.viewer), (stamp, fleet.rights_stamp), dict)


def _with_manifests(entries: list[Entry]) -> Iterator[tuple[Entry, Object]]:
    for start in range(0, len(entries), _BATCH):
        batch = {entry.pk: entry for entry in entries[start : start + _BATCH]}
        for pk, manifest in Application.objects.filter(pk__in=batch).values_list("pk", "manifest"):
            yield batch[pk], orjson.loads(manifest)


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


def _other_apps(fleet: Fleet, validator: Validator, entries: list[Entry]) -> Iterator[FleetFinding]:
    for entry, manifest in _with_manifests(entries):
        reasons, reported = validator.reasons(manifest), _reported(fleet, entry)
        if entry.status["sync"]:
            # Argo CD has looked at it, and knows of the repository secrets that argoview does not read.
            is_refused = any("repo" in each.cause and "not permitted" in each.cause for each in reported)
            reasons = [each for each in reasons if is_refused or each.ground is not Ground.REPOSITORY]
            if validator.imported and not reported:
                reasons = [each for each in reasons if each.ground is not Ground.PROJECT]
        if reasons or reported:
            yield _finding(entry, reasons or reported)


@fleet_check
def invalid_apps(fleet: Fleet) -> Iterator[FleetFinding]:
    """Reads the manifests of only those apps that Argo CD has not compared, which are few."""
    for instance in fleet.instances:
        apps, validator = select(fleet, instance=instance), _validator(fleet, instance)
        accepted: list[Entry] = []
        others: list[Entry] = []
        for slot, state in zip(apps.app_slots.tolist(), apps.values("app_state"), strict=True):
            (accepted if state.compared or state.resources_hidden else others).append(fleet.frame.entries[slot])
        yield from _accepted_apps(validator, accepted, _known_verdicts(fleet, instance))
        yield from _other_apps(fleet, validator, others)
