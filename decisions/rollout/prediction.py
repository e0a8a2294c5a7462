"""Compares what a rollout has deleted with what the commit's plan predicted."""

from collections.abc import Iterator
from typing import NamedTuple

from decisions.plan.judge.claims import CLAIM_DELETED, SCALED_AWAY
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.judge.owners import OWNER_DELETED
from decisions.plan.reply import PlanReply
from decisions.rollout.progress import RolloutReport
from inventory.kube.objects import APPLICATION, ObjectName
from inventory.wording import counted, listed, some_of

_NOT_LISTED = {each.code for each in (OWNER_DELETED, CLAIM_DELETED, SCALED_AWAY)}


class Deleted(NamedTuple):
    instance: str
    app: ObjectName
    key: ObjectKey

    def __str__(self) -> str:
        own = self.key.group_kind == APPLICATION and self.key.object_name == self.app
        return f"{self.key.kind} `{self.key.object_name}`" + ("" if own else f" of `{self.app.name}`")


def _of_app(instance: str, app: ObjectName) -> Deleted:
    return Deleted(instance, app, ObjectKey(*APPLICATION, *app))


def _deleted(instance: str, app: ObjectName, key: ObjectKey) -> Deleted:
    """A child that its parent prunes is the same deletion as the child's own."""
    return _of_app(instance, key.object_name) if key.group_kind == APPLICATION else Deleted(instance, app, key)


class DeletionCheck:
    """Argo CD tells only of an app's last sync, so give it every report."""

    def __init__(self, plan: PlanReply, commit: str) -> None:
        self._commit, self._report = commit, RolloutReport()
        self._pruned: set[Deleted] = set()
        self._seen_syncing: set[tuple[str, ObjectName]] = set()
        apps = (each for each in plan["changes"] if each["action"] == "delete" and each["exists"])
        self._predicted = {_of_app(each["instance"], ObjectName(each["app_namespace"], each["app"])) for each in apps}
        self._unlisted = 0  # of what is predicted; Argo CD does not list what an object owns, nor tell of a replacement
        rows = {
            action: {
                _deleted(
                    each["instance"], ObjectName(each["app_namespace"], each["app"]), ObjectKey.of_entry(dict(each))
                ): each
                for each in plan["resources"]
                if each["action"] == action
            }
            for action in ("delete", "create")
        }
        for deleted, row in rows["delete"].items():
            if deleted in rows["create"] or row["reason"] in _NOT_LISTED:
                self._unlisted += 1
            else:
                self._predicted.add(deleted)

    def add(self, report: RolloutReport) -> None:
        self._report = report
        for (instance, name), app in report.apps.items():
            operation = app and app["status"].get("operation")
            if operation and self._commit in operation.get("revisions", ()):
                self._seen_syncing.add((instance, name))
                self._pruned |= {_deleted(instance, name, ObjectKey(*each)) for each in operation.get("pruned", ())}

    def _is_there(self, deleted: Deleted) -> bool | None:
        if (key := (deleted.instance, deleted.app)) in self._report.deleted:
            return False
        if not (app := self._report.apps.get(key)) or not app["status"]["compared"]:
            return False if deleted in self._pruned else None
        return deleted == _of_app(*deleted[:2]) or deleted.key in map(ObjectKey.of_entry, app["resources"])

    def sentences(self) -> Iterator[str]:
        states = {each: self._is_there(each) for each in sorted(self._predicted)}
        gone, there, unknown = ([each for each, state in states.items() if state is way] for way in (False, True, None))
        unplanned = sorted((self._pruned | {_of_app(*each) for each in self._report.deleted}) - self._predicted)
        if unplanned:
            yield f"Deleted, although the plan did not say so: {_named(unplanned)}."
        if there:
            yield f"Planned to be deleted, and still there: {_named(there)}."
        if gone:
            yield f"Deleted as planned: {_named(gone)}."
        if not unplanned and not self._predicted:
            yield "As planned, nothing is known to be deleted."
        if unchecked := len(unknown) + self._unlisted:
            yield f"Argo CD does not show what became of {counted(unchecked, 'other planned deletion')}."
        if later := sorted(name.name for _, name in self._report.synced_later - self._seen_syncing):
            yield f"What {listed(later)} pruned is not known, since the last sync is of a later commit."


def _named(deletions: list[Deleted]) -> str:
    return some_of(list(map(str, deletions)), most=10)
