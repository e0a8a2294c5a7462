"""Keeps a preview or a what-if to what the stored data supports, and reports the rest as unknown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from decisions import ocm
from decisions.appset.change import ApplicationChange
from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.context import Environment
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.registry import inputs_of, token_views_of
from decisions.appset.reconcile import LiveState
from decisions.appset.reproduction import IMPORT_WITH_KUBECTL, Prediction, Reproduction
from decisions.base.errors import Unknown
from decisions.base.snapshot import LiveApplications, Snapshot, changed_names
from decisions.plan.model import doubt
from decisions.plan.report import HIDDEN, Report
from inventory.argocd.sync_policy import RESOURCES_FINALIZER, cascades
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    GroupKind,
    ObjectName,
    dig,
    list_at,
    map_at,
    object_name,
)
from inventory.warnings import WarningCode

OWNERS_NOT_READ = WarningCode("owners-not-read")
APPSETS_NOT_READ = WarningCode("appsets-not-read")
TOKEN_MAY_DIFFER = WarningCode("token-may-differ")


@dataclass
class Grounding:
    """Compares the stored ApplicationSets that a change reaches with the present."""

    report: Report
    before: Environment
    live: LiveApplications
    _unexplained: set[ObjectName] = field(default_factory=set)
    _compared: list[tuple[Evaluation, LiveState]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._reproduction = Reproduction(self.before.snapshot, self.live, self.before.access)

    def also_reached(self, after: Snapshot) -> set[ObjectName]:
        """Finds the ApplicationSets that a change may reach although the stored inputs say that it does not."""
        before = self.before.snapshot
        changed = _changed_kinds(before, after)
        is_ocm_change = bool(changed & ocm.API_VERSIONS.keys())
        decisions_in_doubt = is_ocm_change and _may_lack_decisions(before)
        kinds_in_doubt = changed & before.unreadable.keys()
        owners = self._owners_on_changed_clusters(after) if SECRET in changed or is_ocm_change else set()
        has_ownerless = any(not owner.name for owner in owners)
        if APPLICATION in before.never_read or (has_ownerless and before.imported and self.live.may_lack_owners):
            owners = set(before.of(APPLICATION_SET))

        def is_reached(name: ObjectName, inputs: GeneratorInputs) -> bool:
            reads_the_cluster = (SECRET in changed and SECRET in inputs.objects) or (is_ocm_change and inputs.decisions)
            return bool(
                inputs.kinds & kinds_in_doubt
                or (decisions_in_doubt and inputs.decisions)
                or (name in owners and reads_the_cluster)
            )

        return {
            name
            for name, appset in before.of(APPLICATION_SET).items()
            if (kinds_in_doubt or decisions_in_doubt or name in owners)
            and any(is_reached(name, inputs) for inputs in inputs_of(appset))
        }

    def _owners_on_changed_clusters(self, after: Snapshot) -> set[ObjectName]:
        """The owners of the Applications on the clusters that change. The name is empty for one without an owner."""
        before = self.before.snapshot
        secrets = {name.name for name in changed_names(before, after, SECRET)}
        clusters = [each for side in (before, after) for each in side.clusters.with_secret if each.secret in secrets]
        addresses = {text for each in clusters for text in (each.name, each.server) if text}
        addresses |= {name.name for name in changed_names(before, after, ocm.MANAGED_CLUSTER)}
        return {
            ObjectName(name.namespace, each.appset)
            for name, each in self.live.summaries.items()
            if each.server in addresses or each.cluster in addresses
        }

    def require_appsets(self, after: Snapshot) -> None:
        """Reports ApplicationSets that exist, or may, but were not imported: the change could reach any of them."""
        before = self.before.snapshot
        changed = _changed_kinds(before, after) - {APP_PROJECT}
        if not before.imported or not changed:
            return
        only_appsets = changed == {APPLICATION_SET}
        if APPLICATION_SET in before.never_read and (APPLICATION in before.never_read or self.live.may_lack_owners):
            # A first ApplicationSet is tried on a fleet in just this way, so that alone does not shut the gate.
            message = "No ApplicationSet was imported, and no Application that shows whether it has an owner."
            if only_appsets:
                self.report.warn(APPSETS_NOT_READ, f"{message} {IMPORT_WITH_KUBECTL}")
            else:
                self.report.add_doubt(doubt(message, IMPORT_WITH_KUBECTL, "gates", OWNERS_NOT_READ))
        if only_appsets:
            return
        for name in sorted(self._reproduction.owned.keys() - before.of(APPLICATION_SET).keys()):
            apps = self.live.get(ObjectName(name.namespace, app) for app in self._reproduction.owned[name]).values()
            found = doubt("it owns Applications, but was not imported", IMPORT_WITH_KUBECTL, appset=name.name)
            self.report.add_doubt(found if any(map(self.before.access.application, apps)) else HIDDEN)

    def compare(self, stored: Mapping[ObjectName, Evaluation], state: LiveState) -> None:
        """Reports each discrepancy, and completes `state` with the owners that the stored data lacks."""
        for name, evaluation in stored.items():
            is_current = not self._reads_any(name, self.before.changed_repositories)
            comparison = self._reproduction.compare(name, Prediction.of(evaluation), is_current)
            for cause, remedy in comparison.discrepancies:
                self.report.add_unknown(name, Unknown(cause), remedy)
            self._unexplained |= {ObjectName(name.namespace, app) for app in comparison.unexplained}
            for app in self.live.get(ObjectName(name.namespace, each) for each in comparison.ownerless).values():
                state.adopt(name, app)
            self._compared.append((evaluation, state))

    def compare_tokens(self, evaluations: Mapping[ObjectName, Evaluation]) -> None:
        """Reports where the present cannot show that argoview's token sees what Argo CD's will after the change."""
        for name, evaluation in evaluations.items():
            views = set() if evaluation.halted else token_views_of({"spec": evaluation.appset.spec})
            stored = self.before.snapshot.get(APPLICATION_SET, *name) if self.report.sees_stored(name) else None
            known = token_views_of(stored) if views and stored else set()
            if {each.subject for each in views - known} & {each.subject for each in known}:
                cause = "Argo CD will ask with another credential, and what that one sees is not known"
                self.report.add_unknown(name, Unknown(cause))
            elif views - known:
                message = "argoview asked with its own token, and Argo CD's may see more or less."
                self.report.warn(TOKEN_MAY_DIFFER, f"ApplicationSet {name.name}: {message}", name)

    def _expected_finalizers(self, evaluation: Evaluation, state: LiveState) -> dict[ObjectName, list[str]]:
        if not (evaluation.halted and self.before.snapshot.imported):
            return {object_name(app): list_at(app, "metadata", "finalizers") for app, _ in evaluation.valid.values()}
        spec = evaluation.appset.spec
        default = [] if dig(spec, "syncPolicy", "preserveResourcesOnDeletion") else [RESOURCES_FINALIZER]
        finalizers = list_at(spec, "template", "metadata", "finalizers") or default
        return dict.fromkeys(map(object_name, state.owned.get(evaluation.appset.name, {}).values()), finalizers)

    def _reads_any(self, name: ObjectName, repositories: Collection[str]) -> bool:
        appset = self.before.snapshot.of(APPLICATION_SET)[name]
        return bool(repositories) and any(inputs.reads_repository(repositories) for inputs in inputs_of(appset))

    def supported(self, changes: list[ApplicationChange]) -> list[ApplicationChange]:
        """Drops the deletions that follow only from a mismatch."""
        return [each for each in changes if each.action != "delete" or each.name not in self._unexplained]

    def with_finalizers(self, changes: list[ApplicationChange]) -> list[ApplicationChange]:
        """Gives a deleted Application the finalizer of its template. If it really lacks it, the controller adds it."""

        @cache
        def expected() -> dict[ObjectName, list[str]]:
            found: dict[ObjectName, list[str]] = {}
            for evaluation, state in self._compared:
                if evaluation.policy.updates:
                    found |= self._expected_finalizers(evaluation, state)
            return found

        def completed(change: ApplicationChange) -> ApplicationChange:
            if change.action != "delete" or not change.live or cascades(change.live):
                return change
            if not (finalizers := expected().get(change.name)):
                return change
            live = {**change.live, "metadata": {**map_at(change.live, "metadata"), "finalizers": finalizers}}
            return replace(change, application=live, live=live)

        return list(map(completed, changes))


def _changed_kinds(before: Snapshot, after: Snapshot) -> set[GroupKind]:
    return {kind for kind in {*before.objects, *after.objects} if changed_names(before, after, kind)}


def _may_lack_decisions(snapshot: Snapshot) -> bool:
    decisions = snapshot.of(ocm.PLACEMENT_DECISION).values()
    never_read = snapshot.never_read & {ocm.PLACEMENT, ocm.PLACEMENT_DECISION}
    return snapshot.imported and (bool(never_read) or any("status" not in each for each in decisions))
