"""Records history, in the same transaction as the change that makes it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import orjson
from django.utils import timezone

from inventory.argocd.application import SpecSummary
from inventory.argocd.happening import Happening
from inventory.argocd.resources import NO_RESOURCES, Packed, ResourceState, to_columns, unpack
from inventory.argocd.syncs import time_text
from inventory.history.deploy_logs import AppChange, DeployLogWriter, PastApp
from inventory.history.events import APP_CREATED, APP_DELETED, CLUSTER_REMOVED, EventType, ResourceEvent
from inventory.history.first_seen import first_seen
from inventory.index.instances import Contents
from inventory.index.places import Destination
from inventory.index.revisions import next_revision
from inventory.kube.objects import APPLICATION, GroupKind, Object, ObjectName
from inventory.kube.trim import to_json
from inventory.models import Application, Instance, ResourceChange, TimelineEvent

# Makes the event for a change to an object, from its old and new forms.
EventOfChange = Callable[[Object | None, Object | None], Happening | None]


class _AppVersion(NamedTuple):
    """An Application's stored columns at one moment."""

    outline: str
    status: str
    resources: str


def _current_version(app: Application) -> _AppVersion:
    return _AppVersion(app.outline, app.status, app.resources)


def _is_compared(app: Application) -> bool:
    return bool(orjson.loads(app.status)["compared"])


def _last_compared_version(app: Application) -> _AppVersion | None:
    """Returns the app as it was when Argo CD last compared it. Only then is its resource list reliable."""
    if _is_compared(app):
        return _current_version(app)
    return _AppVersion(*orjson.loads(app.last_compared)) if app.last_compared else None


class Journal:
    """Collects the history of one write transaction, and saves it."""

    def __init__(self, instance: Instance, contents: Contents, kind: GroupKind, event_of: EventOfChange | None) -> None:
        self.revision = next_revision(instance)
        self.has_changes = self.removes_rows = False
        self._instance, self._contents, self._kind, self._event_of = instance, contents, kind, event_of
        self._is_baseline = str(kind) not in instance.baseline_kinds
        self._now = timezone.now()
        self._changes: list[ResourceChange] = []
        self._happenings: list[Happening] = []
        self._removed: Counter[str] = Counter()
        self._logs = DeployLogWriter(instance.pk, self.revision, self._now)

    def note(self, old: Any, new: Any, syncs: str = "") -> None:
        """Records the change of one row. `old` is None for a creation, and `new` for a deletion."""
        self.has_changes = True
        self.removes_rows |= new is None
        if self._kind == APPLICATION:
            self._note_activity(old, new, syncs)
            if not self._is_baseline:
                self._note_application(old, new)
        elif self._event_of and not self._is_baseline:
            happening = self._event_of(*(orjson.loads(row.body) if row else None for row in (old, new)))
            self._happenings += [happening] if happening else []

    def _note_activity(self, old: Application | None, new: Application | None, syncs: str) -> None:
        """Notes deploys and states. Argo CD has its own times for these, so a baseline has them too."""
        app = new or old
        assert app is not None
        before, after = (orjson.loads(each.status) if each else None for each in (old, new))
        outline, past = orjson.loads(app.outline), None
        if old and (not new or (old.outline != new.outline and self._has_left(orjson.loads(old.outline), outline))):
            past = self._as_it_was(old, _current_version(old))
        if new and after:
            # A new object of the same name starts anew.
            earlier = old if old and (old.uid == new.uid or not old.uid) else None
            seen = orjson.loads((earlier and earlier.first_seen) or "{}")
            times = first_seen(before if earlier else None, seen, after, time_text(self._now))
            new.first_seen = to_json(times) if times else ""
        name = ObjectName(app.namespace, app.name)
        self._logs.note(AppChange(name, outline["project"], before, after, orjson.loads(syncs or "null"), past))

    def _has_moved(self, old: SpecSummary, new: SpecSummary) -> bool:
        return Destination.of(old) != Destination.of(new) and self._cluster(old) != self._cluster(new)

    def _has_left(self, old: SpecSummary, new: SpecSummary) -> bool:
        """Whether the app's past belongs to another cluster, or to a project that other viewers may see."""
        return old["project"] != new["project"] or self._has_moved(old, new)

    def _as_it_was(self, app: Application, known: _AppVersion) -> PastApp:
        outline, status = orjson.loads(known.outline), orjson.loads(known.status)
        status |= {"conditions": [each | {"message": ""} for each in status["conditions"]], "last_sync": []}
        if "operation" in status:
            status["operation"]["message"] = ""
            status["operation"].pop("pruned", None)
        outline["appset"] = self._appset(app, outline)
        return PastApp(to_json(self._cluster(outline)), to_json(outline), to_json(status), known.resources)

    def _note_application(self, old: Application | None, new: Application | None) -> None:
        if new is None:
            assert old is not None
            known = _last_compared_version(old) or _current_version(old)
            self._note_app_event(old, APP_DELETED)
            self._note_resources(old, known, "removed", unpack(known.resources))
            return
        if old is None:
            self._note_app_event(new, APP_CREATED)
        before = _last_compared_version(old) if old else _current_version(new)._replace(resources=NO_RESOURCES)
        if not _is_compared(new):
            new.last_compared = orjson.dumps(list(before)).decode() if before else ""
        elif before:
            self._note_difference(new, before, _current_version(new))

    def _note_difference(self, app: Application, before: _AppVersion, after: _AppVersion) -> None:
        moved = self._has_moved(orjson.loads(before.outline), orjson.loads(after.outline))
        if before.resources == after.resources and not moved:
            return
        old, new = unpack(before.resources), unpack(after.resources)
        kept = set() if moved else {each.identity for each in old} & {each.identity for each in new}
        self._note_resources(app, before, "removed", [each for each in old if each.identity not in kept])
        self._note_resources(app, after, "added", [each for each in new if each.identity not in kept])

    def _note_app_event(self, app: Application, event: EventType) -> None:
        outline = orjson.loads(app.outline)
        detail = {"cluster": self._cluster(outline)["name"], "appset": self._appset(app, outline)}
        self._happenings.append(Happening(event.name, app.name, app.namespace, outline["project"], detail=detail))

    def _note_resources(
        self, app: Application, known: _AppVersion, event: ResourceEvent, resources: list[Packed]
    ) -> None:
        if not resources:
            return
        past = self._as_it_was(app, known)._replace(resources=to_json(to_columns(resources)))
        change = ResourceChange(instance=self._instance, revision=self.revision, at=self._now, **past._asdict())
        change.event, change.namespace, change.name, change.size = event, app.namespace, app.name, len(resources)
        self._changes.append(change)
        if event == "removed":
            # A hook comes and goes with every sync.
            kept = (each for each in resources if not ResourceState.unpack(each.state).hook)
            self._removed.update(str(GroupKind(*each.type.split(" ")[1::-1])) for each in kept)

    def _appset(self, app: Application, outline: SpecSummary) -> str:
        return outline["appset"] or self._contents.claimed_apps.get((app.namespace, app.name), "")

    def _cluster(self, outline: SpecSummary) -> Object:
        place, _ = self._contents.places.resolve(Destination.of(outline))
        if not place.secrets and place.name in self._former_clusters:
            return self._former_clusters[place.name]
        return {"name": place.name, "server": place.server, "project": place.project, "labels": place.label_sets[0]}

    @cached_property
    def _former_clusters(self) -> dict[str, Object]:
        """The removed clusters, by name and by server.

        A cluster's secret goes before its apps do, and their history should still carry its name and labels.
        """
        found = {}
        removals = TimelineEvent.objects.filter(instance=self._instance, type=CLUSTER_REMOVED.name).order_by("at")
        for body in map(orjson.loads, removals.values_list("body", flat=True)):
            cluster = {key: body[key] for key in ("name", "server", "project")} | {"labels": body["detail"]["labels"]}
            found[body["name"]] = found[body["server"]] = cluster
        return found

    def save(self) -> None:
        ResourceChange.objects.bulk_create(self._changes)
        written = {"instance": self._instance, "revision": self.revision, "at": self._now}
        TimelineEvent.objects.bulk_create(
            TimelineEvent(**written, type=each.type, body=to_json(asdict(each))) for each in self._happenings
        )
        self._logs.save()
        deleted_apps = sum(each.type == APP_DELETED.name for each in self._happenings)
        if deleted_apps or self._removed:
            self._instance.deleted_apps += deleted_apps
            self._instance.removed_resources = to_json(
                self._removed + Counter(orjson.loads(self._instance.removed_resources))
            )
            self._instance.save(update_fields=["deleted_apps", "removed_resources"])
