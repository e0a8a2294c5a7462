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
from inventory.history.events import APP_CREATED, APP_DELETED, CLUSTER_REMOVED, EventType, ResourceEvent
from inventory.index.instances import Contents
from inventory.index.places import Destination
from inventory.kube.objects import APPLICATION, GroupKind, Object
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
        self.revision = instance.revision + 1
        self.has_changes = False
        self._instance, self._contents, self._kind, self._event_of = instance, contents, kind, event_of
        self._is_baseline = str(kind) not in instance.baseline_kinds
        self._now = timezone.now()
        self._changes: list[ResourceChange] = []
        self._happenings: list[Happening] = []
        self._removed: Counter[str] = Counter()

    def note(self, old: Any, new: Any) -> None:
        """Records the change of one row. `old` is None for a creation, and `new` for a deletion."""
        self.has_changes = True
        if self._is_baseline:
            return
        if self._kind == APPLICATION:
            self._note_application(old, new)
        elif self._event_of:
            happening = self._event_of(*(orjson.loads(row.body) if row else None for row in (old, new)))
            self._happenings += [happening] if happening else []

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
        old_outline, new_outline = orjson.loads(before.outline), orjson.loads(after.outline)
        moved = Destination.of(old_outline) != Destination.of(new_outline) and (
            self._cluster(old_outline) != self._cluster(new_outline)
        )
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
        outline = orjson.loads(known.outline)
        change = ResourceChange(instance=self._instance, revision=self.revision, at=self._now, event=event)
        change.namespace, change.name, change.size = app.namespace, app.name, len(resources)
        change.outline = to_json({**outline, "appset": self._appset(app, outline)})
        change.status = to_json({**orjson.loads(known.status), "conditions": [], "last_sync": []})
        change.cluster, change.resources = to_json(self._cluster(outline)), to_json(to_columns(resources))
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
        TimelineEvent.objects.bulk_create(
            TimelineEvent(instance=self._instance, at=self._now, type=each.type, body=to_json(asdict(each)))
            for each in self._happenings
        )
        deleted_apps = sum(each.type == APP_DELETED.name for each in self._happenings)
        if deleted_apps or self._removed:
            self._instance.deleted_apps += deleted_apps
            self._instance.removed_resources = to_json(
                self._removed + Counter(orjson.loads(self._instance.removed_resources))
            )
            self._instance.save(update_fields=["deleted_apps", "removed_resources"])
