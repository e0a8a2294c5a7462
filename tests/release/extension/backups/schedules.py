from django.utils.html import format_html

from decisions.snapshot import Snapshot
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.happening import Happening
from inventory.findings.registry import FleetFinding, fleet_check, object_check
from inventory.kube.objects import GroupKind, MalformedObject, ObjectName
from inventory.pages.panels import panel
from inventory.query.answer import Answer, question
from inventory.query.filters import BadQuery, InstanceFilters, Match, Option
from inventory.query.fleet import Fleet
from inventory.sync.kinds import ApiResource, Kind, Scope, register, register_provider

SCHEDULE, VAULT = GroupKind("backups.example.com", "Schedule"), GroupKind("backups.example.com", "Vault")
COLUMNS = {"instance": str, "name": str, "cluster": str, "days": int, "has_vault": bool}


def trim(obj):
    if "spec" not in obj:
        raise MalformedObject("`spec` is missing")
    metadata = {key: obj["metadata"].get(key, "") for key in ("name", "namespace")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": obj["spec"]}


def schedule_changed(old, new):
    metadata = (new or old)["metadata"]
    if old and new:
        detail = {"kind": "Schedule", "added": [new["spec"]["cluster"]], "removed": [old["spec"]["cluster"]]}
        return Happening("decision-moved", metadata["name"], metadata["namespace"], detail=detail)
    return Happening("schedule-added" if new else "schedule-removed", metadata["name"])


def vaults(context):
    served = context.discover("backups.example.com/v1") or {}
    is_used = ObjectName(context.namespace, "argocd-cm") in context.stored(GroupKind("", "ConfigMap"))
    if is_used and served.get("vaults") == ApiResource("Vault", True):
        yield Kind(VAULT, "v1", "vaults", lambda obj: obj)


register(Kind(SCHEDULE, "v1", "schedules", trim, Scope.OWN, optional=True, happening=schedule_changed))
register_provider(vaults)


class ScheduleFilters(InstanceFilters):
    cluster = Match("The cluster that is backed up.")
    at_least = Option("Kept for this many days or more.", int)


@question("schedules/", ScheduleFilters, COLUMNS)
def schedules(fleet, criteria):
    """Backup schedules."""
    least, rows = criteria.one("at_least", 0), []
    if least < 0:
        raise BadQuery("`at_least` cannot be negative")
    for instance, view in fleet.instances.items():
        snapshot = Snapshot(view.namespace, view.contents.objects)
        for name, obj in snapshot.of(SCHEDULE).items():
            has_vault = ObjectName(name.namespace, name.name) in view.contents.of(VAULT)
            row = {"instance": instance, "name": name.name, **obj["spec"], "has_vault": has_vault}
            if fleet.access[instance].sees_all_clusters and criteria.keeps(row) and row["days"] >= least:
                rows.append(row)
    return Answer.of_rows(rows, list(COLUMNS), criteria, [{"code": "not-restored", "message": "Nobody tried these."}])


@panel("cluster")
def cluster_panel(request, instance, place):
    count = schedules.ask(Fleet(request.viewer), {"instance": [instance], "cluster": [place.name]}).count
    return format_html("<p>{} at {} has {} schedule</p>", place.name, place.server, count)


@panel("application")
def application_panel(request, instance, entry):
    return format_html("<p>{} of {} is {}</p>", entry.name, entry.outline["project"], entry.status["health"])


@panel("project")
@panel("applicationset")
def object_panel(request, instance, obj):
    return format_html("<p>No backup of {} {}</p>", obj["kind"], obj["metadata"]["name"])


@object_check
def short_schedules(view):
    for name, obj in view.contents.of(SCHEDULE).items():
        if obj["spec"]["days"] < 7:
            yield Finding("backup-short", Subject("Schedule", *name), "It keeps less than a week.", "Raise `days`.")


@fleet_check
def apps_without_backup(fleet):
    for instance in fleet.instances:
        if entry := fleet.app(instance, "argocd", "checkout"):
            subject = Subject("Application", entry.namespace, entry.name)
            yield FleetFinding(instance, Finding("backup-missing", subject, "It has no backup.", "Add a Schedule."))
