"""Whether a cluster has an ApplicationSet's Applications now, and what the controller does with them next."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.target import TargetCluster
from decisions.appset.reconcile import LiveState, Reconciler
from decisions.base.errors import Unknown
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from inventory.kube.objects import APPLICATION, Object, ObjectName, dig

# A cluster with several Applications has the first of their states.
State = Literal["deleting", "moving", "frozen", "kept", "unknown", "pending", "deployed", "absent"]
STATES: tuple[State, ...] = get_args(State)


class Fate(NamedTuple):
    """What becomes of one Application on one cluster."""

    app: str
    state: State
    exists: bool
    cause: str = ""


@dataclass(frozen=True)
class Outlook:
    """What is known of the controller's next pass, for all of the Applications."""

    fails: bool = False
    is_unknown: bool = False


class Presence:
    """Compares one evaluation with the live Applications, and names only those that the viewer may get."""

    def __init__(
        self,
        evaluation: Evaluation,
        snapshot: Snapshot,
        live: LiveApplications,
        access: Visibility,
        in_status: Collection[str],
    ) -> None:
        """`in_status` are the Applications that the ApplicationSet's status lists."""
        self._evaluation, self._snapshot, self._live, self._access = evaluation, snapshot, live, access
        self._in_status = in_status
        name = evaluation.appset.name
        state = LiveState.load(live, [name], [evaluation])
        for app in evaluation.valid.keys() - state.owned.get(name, {}).keys():
            if existing := state.by_name.get(ObjectName(name.namespace, app)):
                state.adopt(name, existing)
        self._owned = state.owned.get(name, {})
        self._plan = Reconciler(state, snapshot).plan(evaluation, only=())

    @property
    def unread(self) -> Unknown | None:
        """Why no cluster's Applications are known, if they are not."""
        if APPLICATION in self._snapshot.never_read:
            return Unknown("no Application was ever imported; import `kubectl get applications -A -o json`")
        if cause := self._snapshot.unreadable.get(APPLICATION):
            return Unknown(f"the Applications cannot be read: {cause}")
        return None

    def may_lack_owner(self, target: TargetCluster) -> bool:
        """Whether an Application on the cluster may be the ApplicationSet's, although it is stored without an owner."""
        if not self._snapshot.imported or not self._live.may_lack_owners:
            return False
        return any(
            name.name not in self._owned
            and target.is_called(each.server or each.cluster)
            and self._access.application({"metadata": name._asdict(), "spec": {"project": each.project}})
            for name, each in self._live.summaries.items()
        )

    def on(self, target: TargetCluster, outlook: Outlook) -> Iterator[Fate]:
        present = {
            name: app
            for name, app in sorted(self._owned.items())
            if target.is_destination_of(app) and self._access.application(app)
        }
        for name, app in present.items():
            state, cause = self._of_present(name, app, target, outlook)
            yield Fate(name, state, True, cause)
        if outlook.fails or outlook.is_unknown or self.unread:
            return
        for name, generated in sorted(self._evaluation.valid.items()):
            if name not in present and target.is_destination_of(generated.application):
                state, cause = self._of_missing(name, generated.application)
                yield Fate(name, state, False, cause)

    def _of_present(self, name: str, app: Object, target: TargetCluster, outlook: Outlook) -> tuple[State, str]:
        evaluation, policy = self._evaluation, self._evaluation.policy
        if dig(app, "metadata", "deletionTimestamp"):
            return "deleting", "the deletion has begun"
        if outlook.fails:
            return "frozen", "Argo CD neither updates nor deletes it until the ApplicationSet works again"
        if outlook.is_unknown:
            return "unknown", "what Argo CD does with it next is unknown"
        if name in evaluation.invalid:
            return "frozen", "what is generated under that name is invalid, so Argo CD leaves it as it is"
        if name in self._plan.errors:
            return "frozen", f"Argo CD cannot update it, since {self._plan.errors[name].reason}"
        if name in evaluation.valid:
            if target.is_destination_of(evaluation.valid[name].application):
                return "deployed", ""
            if policy.updates:
                return "moving", "it is now generated for another cluster, so Argo CD changes its destination"
            return (
                "kept",
                f"it is now generated for another cluster, but the policy `{policy.effective}` forbids updates",
            )
        if not policy.deletes:
            return "kept", f"it is no longer generated, but the policy `{policy.effective}` forbids deletion"
        if self._plan.errors:
            return "frozen", "it is no longer generated, and Argo CD deletes it once the ApplicationSet stops failing"
        source = " from the imported objects" if self._snapshot.imported else ""
        return "deleting", f"it is no longer generated{source}, so Argo CD deletes it"

    def _of_missing(self, name: str, generated: Object) -> tuple[State, str]:
        policy = self._evaluation.policy
        if not self._access.application(generated):
            return "unknown", "you may not get it, so whether it exists is hidden"
        if name in self._plan.errors:
            return "absent", f"Argo CD cannot create it, since {self._plan.errors[name].reason}"
        if name in self._owned and not policy.updates:
            return "absent", f"it is on another cluster, and the policy `{policy.effective}` forbids updates"
        if name in self._owned:
            return "pending", "Argo CD moves it here from another cluster"
        if self._snapshot.imported and name in self._in_status:
            return "unknown", "the ApplicationSet's status lists it, but the import lacks it; import the Applications"
        return "pending", "Argo CD has yet to create it"
