"""Plans one pass of the ApplicationSet controller over the live Applications."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from decisions.appset.change import Action, ApplicationChange
from decisions.appset.compare import Comparer
from decisions.appset.evaluate import Evaluation, api_server_refusal
from decisions.base.differences import Difference
from decisions.base.errors import ArgoError, Unknown
from decisions.base.snapshot import LiveApplications, Snapshot
from inventory.kube.objects import Object, ObjectName, dig, list_at, object_name

_CHECKED_METADATA = ("labels", "annotations")


@dataclass
class LiveState:
    """The Applications that some ApplicationSets own or would collide with."""

    owned: dict[ObjectName, dict[str, Object]]
    by_name: dict[ObjectName, Object]

    @classmethod
    def load(
        cls, live: LiveApplications, appsets: Iterable[ObjectName], evaluations: Iterable[Evaluation]
    ) -> "LiveState":
        owned = {name: {app["metadata"]["name"]: app for app in apps} for name, apps in live.owned_by(appsets).items()}
        by_name = {
            ObjectName(owner.namespace, name): app for owner, apps in owned.items() for name, app in apps.items()
        }
        others = {
            ObjectName(each.appset.name.namespace, name)
            for each in evaluations
            for name in each.valid.keys() - owned.get(each.appset.name, {}).keys()
        }
        return cls(owned, by_name | live.get(others - by_name.keys()))

    def adopt(self, appset: ObjectName, app: Object) -> None:
        """Counts an Application as an ApplicationSet's own, unless another controller has it."""
        if not _has_controller(app):
            self.owned.setdefault(appset, {})[app["metadata"]["name"]] = self.by_name[object_name(app)] = app


@dataclass
class Reconciliation:
    changes: dict[str, ApplicationChange] = field(default_factory=dict)
    errors: dict[str, ArgoError] = field(default_factory=dict)  # by app, the writes that would fail; "" for all deletes
    unknown: list[Unknown] = field(default_factory=list)


def no_longer_generated(evaluation: Evaluation, state: LiveState) -> list[Object]:
    if evaluation.halted:
        return []
    owned = state.owned.get(evaluation.appset.name, {})
    return [app for name, app in owned.items() if name not in evaluation.valid and name not in evaluation.invalid]


def due_for_deletion(evaluations: Iterable[Evaluation], state: LiveState) -> set[ObjectName]:
    return {object_name(app) for each in evaluations if each.policy.deletes for app in no_longer_generated(each, state)}


class Reconciler:
    """Plans the creates, updates and deletes of ApplicationSets.

    `vacated` are live Applications that go away in the same change, and `orphaned` those that lose their owner.
    """

    def __init__(
        self,
        state: LiveState,
        snapshot: Snapshot,
        vacated: Collection[ObjectName] = (),
        orphaned: Collection[ObjectName] = (),
    ) -> None:
        self._state, self._argo, self._vacated, self._orphaned = state, snapshot.argo, vacated, orphaned
        self._has_bad_secret = bool(snapshot.broken_secrets)

    def plan(self, evaluation: Evaluation, only: Collection[str] | None = None) -> Reconciliation:
        """Plans one ApplicationSet. With `only`, other Applications are checked for failures but not compared."""
        plan, appset = Reconciliation(), evaluation.appset.name
        if evaluation.halted:
            return plan
        owned = self._state.owned.get(appset, {})
        comparer = Comparer(evaluation.appset, self._argo)
        for name, (generated, _) in evaluation.valid.items():
            key = ObjectName(appset.namespace, name)
            live = None if key in self._vacated else self._state.by_name.get(key)
            is_written = name not in owned or evaluation.policy.updates
            if is_written and (failure := self._failure(generated, live, name in owned)):
                plan.errors[name] = failure
                continue
            if only is None or name in only:
                plan.changes[name] = self._change(evaluation, comparer, generated, live, plan)
        for name in evaluation.invalid.keys() & owned.keys():
            note = "It is invalid, so Argo CD leaves it as it is."
            plan.changes[name] = ApplicationChange(appset.name, "unchanged", owned[name], owned[name], notes=[note])
        if self._has_bad_secret and evaluation.policy.deletes and not plan.errors:
            plan.errors[""] = ArgoError("a cluster secret's `config` is not JSON, so the controller cannot delete")
        obstacle = self._obstacle_to_deletion(evaluation, plan)
        for app in no_longer_generated(evaluation, self._state):
            action: Action = "keep" if obstacle else "delete"
            notes = [obstacle] if obstacle else []
            if evaluation.policy.is_ignored and not obstacle:
                notes = [f"The controller's policy overrides `applicationsSync: {evaluation.policy.asked}`."]
            change = ApplicationChange(
                appset.name, action, app, app, notes=notes, held_by_policy=not evaluation.policy.deletes
            )
            plan.changes[app["metadata"]["name"]] = change
        return plan

    def _failure(self, generated: Object, live: Object | None, is_owned: bool) -> ArgoError | None:
        if live and not is_owned and object_name(live) not in self._orphaned and _has_controller(live):
            reason = (
                f"the Application `{object_name(live).name}` exists and has another owner, so it cannot be taken over"
            )
            return ArgoError(reason, ("spec", "template", "metadata", "name"))
        # What the API server has accepted once needs no second look.
        if live and all(generated["metadata"].get(key) == live["metadata"].get(key) for key in _CHECKED_METADATA):
            return None
        return api_server_refusal(generated)

    def _change(
        self, evaluation: Evaluation, comparer: Comparer, generated: Object, live: Object | None, plan: Reconciliation
    ) -> ApplicationChange:
        appset, target = evaluation.appset.name, comparer.target(generated, live)
        if live is None:
            return ApplicationChange(appset.name, "create", target)
        change = ApplicationChange(appset.name, "update", target, live)
        try:
            change.differences = comparer.differences(live, target)
        except Unknown as unknown:
            plan.unknown.append(unknown)
            change.notes.append("Whether it differs is unknown.")
            return change
        if live["metadata"]["name"] not in self._state.owned.get(appset, {}):
            change.differences.append(Difference("metadata.ownerReferences", None, f"ApplicationSet {appset.name}"))
            change.notes.append("It exists without an owner, so the ApplicationSet adopts it.")
        elif not change.differences:
            return ApplicationChange(appset.name, "unchanged", live, live)
        elif not evaluation.policy.updates:
            note = f"It differs from the template, but the policy `{evaluation.policy.effective}` forbids updates."
            return ApplicationChange(appset.name, "unchanged", live, live, notes=[note], held_by_policy=True)
        if dig(live, "metadata", "deletionTimestamp"):
            change.notes.append("It is being deleted, and will then be created again.")
        return change

    def _obstacle_to_deletion(self, evaluation: Evaluation, plan: Reconciliation) -> str:
        if not evaluation.policy.deletes:
            return f"It is no longer generated, but the policy `{evaluation.policy.effective}` forbids deletion."
        if plan.errors:
            return "It is no longer generated. Argo CD deletes it as soon as the ApplicationSet stops failing."
        return ""


def _has_controller(application: Mapping[str, object]) -> bool:
    return any(owner.get("controller") for owner in list_at(application, "metadata", "ownerReferences"))
