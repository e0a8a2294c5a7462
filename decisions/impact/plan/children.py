"""Turns what parents apply and prune in Argo CD's own cluster into a change to the instance."""

from dataclasses import dataclass, field
from typing import Any

from decisions.base.visibility import Visibility
from decisions.impact.overlay import ObjectToRemove, Overlay, is_judged, lay_over
from decisions.impact.plan.effects import AppEffects, Effect, Moment
from decisions.impact.plan.objects import ObjectKey
from decisions.impact.plan.target import Target
from inventory.argocd.clusters import IN_CLUSTER_SERVER
from inventory.argocd.settings import APPLICATION_SET_NAMESPACES
from inventory.formats.documents import InputError
from inventory.kube.objects import APP_PROJECT, APPLICATION, APPLICATION_SET, CONFIG_MAP, Object, group_kind
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import stand_ins_in
from inventory.sources.files import Located
from inventory.sync.kinds import KINDS

_HAVE_CHILDREN = (APPLICATION, APPLICATION_SET)


def applied(live: Any, old: Any, new: Any, concealer: Concealer) -> Any:
    """Merges as `kubectl apply` does: a field that neither render has, such as a controller's, stays."""
    if not (isinstance(live, dict) and isinstance(new, dict)):
        # A parent's render can have a stand-in where the live object has the value itself, or another stand-in.
        is_same = concealer.equal(live, new) or (old == new and live is not None and stand_ins_in(new))
        return live if is_same else new
    old = old if isinstance(old, dict) else {}
    result = {key: value for key, value in live.items() if key not in old}
    for key in old.keys() - new.keys():
        if (
            isinstance(old[key], dict)
            and (rest := applied(live.get(key), old[key], {}, concealer))
            and key in ("labels", "annotations")
        ):
            result[key] = rest
    return result | {
        key: applied(live.get(key), old.get(key), value, concealer) for key, value in new.items() if value is not None
    }


@dataclass
class HubChange:
    """The objects of Argo CD and OCM that parents put in and take away, and when."""

    put: dict[ObjectKey, Object] = field(default_factory=dict)
    removed: set[ObjectKey] = field(default_factory=set)
    moments: dict[ObjectKey, Moment] = field(default_factory=dict)
    _parents: dict[ObjectKey, AppEffects] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, apps: list[AppEffects], target: Target) -> "HubChange":
        change = cls()
        effects = [(app, each) for app in apps for each in app.of("delete", "update", "create") if not each.is_refused]
        live = target.live.get(each.key.object_name for _, each in effects if each.key.group_kind == APPLICATION)
        for app, effect in effects:
            kind, name = effect.key.group_kind, effect.key.object_name
            stored = live.get(name) if kind == APPLICATION else target.snapshot.get(kind, *name)
            if stored or (effect.new and _may_matter(effect.new, target)) or kind in _HAVE_CHILDREN:
                change._add(app, effect, stored, target)
        # An object that moves between parents may be pruned before it is taken over.
        change.put = {key: obj for key, obj in change.put.items() if key not in change.removed}
        return change

    def _add(self, app: AppEffects, effect: Effect, stored: Object | None, target: Target) -> None:
        key, argo = effect.key, target.snapshot.argo
        if key.group_kind in _HAVE_CHILDREN:
            served = (
                argo.serves(key.namespace)
                if key.group_kind == APPLICATION
                else argo.serves(key.namespace, APPLICATION_SET_NAMESPACES)
            )
            if app.server != IN_CLUSTER_SERVER or not (served or stored):
                app.unknown.append(
                    f"it would {effect.action} {key}, which is for another Argo CD, so what follows is not judged"
                )
                return
            if not stored and effect.action == "delete" and target.snapshot.imported:
                app.unknown.append(f"it deletes {key}, which was not imported, so what goes with that is not known")
        if app.server != IN_CLUSTER_SERVER:
            return
        if effect.action == "delete" and stored:
            self.removed.add(key)
        elif effect.new and key.group_kind in (*_HAVE_CHILDREN, APP_PROJECT, CONFIG_MAP):
            self.put[key] = applied(stored, effect.old, effect.new, target.snapshot.concealer)
        elif effect.new:
            self.put[key] = effect.new
        else:
            return
        self._parents[key] = app
        self.moments[key] = min(effect.moment, self.moments.get(key, effect.moment))

    def until(self, moment: Moment) -> "HubChange":
        """The part that has landed by then."""
        return self.only({key for key, each in self.moments.items() if each <= moment})

    def only(self, keys: set[ObjectKey]) -> "HubChange":
        put = {key: obj for key, obj in self.put.items() if key in keys}
        return HubChange(put, self.removed & keys, {key: self.moments[key] for key in keys}, self._parents)

    def overlay(self, target: Target) -> Overlay:
        """Lays it over the instance. An object that the API server would refuse is an error of its parent."""
        objects = dict(enumerate(self.put, 1))
        removals = [ObjectToRemove(str(key.group_kind), key.namespace, key.name) for key in sorted(self.removed)]
        while True:
            try:
                located = [Located(self.put[key], "", number) for number, key in objects.items()]
                return lay_over(target.snapshot, located, removals, target.live, Visibility())
            except InputError as error:
                if error.line not in objects:
                    raise
                self._parents[objects.pop(error.line)].errors.append(error.cause)


def _may_matter(obj: Object, target: Target) -> bool:
    """Whether an ApplicationSet could depend on a new object."""
    return is_judged(obj) or (group_kind(obj) not in KINDS and bool(target.snapshot.of(group_kind(obj))))
