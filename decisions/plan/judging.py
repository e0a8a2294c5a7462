"""Hands each step's objects to the rules of `judge/`: as rendered, or else as Argo CD lists them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from decisions.appset.overrides import destination_of
from decisions.appset.policy import is_rolling
from decisions.base.errors import ArgoError
from decisions.base.snapshot import Snapshot
from decisions.plan.generate.mistakes import validators
from decisions.plan.generate.removal import owner_of
from decisions.plan.guessing import doubt_guesses
from decisions.plan.judge.data import can_lose_data
from decisions.plan.judge.deleting import DELETE_FALSE, Deletion
from decisions.plan.judge.effects import AT_ONCE, AppEffects, Effect
from decisions.plan.judge.live import LiveObjects
from decisions.plan.judge.objects import Objects, assumed_objects
from decisions.plan.judge.options import USE_THE_API, option_in_effect
from decisions.plan.judge.pruning import starts_pruning
from decisions.plan.judge.sync import Sync
from decisions.plan.live_lookup import LiveLookup
from decisions.plan.model import MAY_LOSE_DATA, MAY_PRUNE, Change, Doubt, Present, Reason, Tools, doubt
from decisions.plan.plugins import uses_plugin
from decisions.plan.reach import follows
from decisions.plan.renders import Rendering, Renders
from decisions.plan.repo_server import LET_ARGO_CD_RENDER, RepoServer, unexplained_objects
from decisions.plan.steps import Step
from decisions.plan.timing import sync_first
from decisions.render.jobs import Outcome, Rendered
from decisions.render.kustomize import NoReplicaTarget
from decisions.render.planning import NeedsPlugin
from inventory.argocd.application import sources_of
from inventory.argocd.clusters import PULL_MODEL_ANNOTATION, RegisteredCluster
from inventory.argocd.repositories import repository_key
from inventory.argocd.sync_policy import prunes_automatically
from inventory.argocd.validation import Ground
from inventory.discovery import import_modules_of
from inventory.kube.data_kinds import CLAIM
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    Object,
    ObjectName,
    annotations_of,
    map_at,
    object_name,
    text_at,
)
from inventory.warnings import WarningCode
from inventory.wording import listed

import_modules_of("decisions.plan.judge")

APP_MOVED = Reason("app-moved", "Its app moves to another cluster, and leaves it running with no owner.")
FOLLOWS_ITS_APP = Reason("app-change-waits", "It follows from a change to its Application, which is not automatic.")
ALREADY_BROKEN = WarningCode("already-broken")
NOT_RENDERED = WarningCode("not-rendered")
PROJECT_NOT_CHECKED = WarningCode("project-not-checked")
_ASK_ARGO_CD = "`argocd app diff` shows what Argo CD would do"
_WAIT = "Ask again once Argo CD has compared it"
_NOT_LISTED: list[Doubt] = [
    {**MAY_PRUNE, "cause": "what it prunes is not known, since Argo CD has not compared it", "remedy": _WAIT},
    {**MAY_LOSE_DATA, "remedy": _WAIT},
]


@dataclass
class Judge:
    present: Present
    change: Change
    tools: Tools
    renders: Renders
    repo_server: RepoServer
    states: LiveLookup
    after: Snapshot
    racing: Collection[ObjectName]  # may be deleted before the same change unregisters their cluster

    def __post_init__(self) -> None:
        self._validator_before, self._validator = validators(self.present, self.after)

    def effects_of(self, steps: list[Step]) -> list[AppEffects]:
        if not steps:
            return []
        early = self.effects_of([step.meanwhile for step in steps if step.meanwhile])
        syncs = {(each.name, each.cluster): each for each in early}
        acting = [step for step in steps if step.old and self._may_act(step)]
        # Where nothing is rendered, the live objects tell more only of an app that is deleted.
        at_stake = (step for step in acting if self.tools.renderer or step.new is None)
        states = self.states.of(*([object_name(each.application) for each in some] for some in (acting, at_stake)))
        started = [self._with_live_objects(step, states) for step in steps]
        renderings = self.repo_server.mend(steps, started, self.renders.of(steps, self.after))
        results = []
        for step, result, rendering in zip(steps, started, renderings, strict=True):
            old, new = rendering.first.old, rendering.first.new
            self._doubt_guesses(step, result, rendering)
            judged = [result]
            if step.new is None and step.change and step.change.live:
                self._judge_deletion(step, result, old)
            elif step.new and self._may_act(step):
                judged += self._judge_sync(step, result, old, new)
            for each in judged:
                _no_sooner_than_its_change(each, step)
                if step.meanwhile and (sync := syncs.get((each.name, each.cluster))):
                    sync_first(each, sync, step.moment)
            results += judged
        return results

    def _with_live_objects(self, step: Step, states: dict[ObjectName, LiveObjects]) -> AppEffects:
        snapshot = self.after if step.new and not step.is_left_alone else self.present.snapshot
        result = self._result(step, step.application, snapshot)
        result.live = self._as_far_as_shown(states.pop(result.name, result.live), result.project)
        result.is_opaque = uses_plugin(step.application, self.present.live.summaries.get(result.name))
        return result

    def _doubt_guesses(self, step: Step, result: AppEffects, rendering: Rendering) -> None:
        def objects(outcome: Outcome | None, side: int) -> Objects | None:
            return self.renders.objects(outcome, (step.old, step.new)[side], result.server)

        is_compared = self._is_compared(step)
        # What goes with a deleted app is in Argo CD's list, whatever the render.
        if self._may_act(step) and (step.new or not is_compared):
            doubt_guesses(result, rendering, objects, is_compared, has_old_files=bool(self.change.commit))

    def _as_far_as_shown(self, live: LiveObjects, project: str) -> LiveObjects:
        """Argo CD leaves out of an app's tree whatever its project forbids."""
        rules = self._validator_before.rules(project) if live.children is not None else None
        return replace(live, children=None) if rules and rules.refuses_kind(CLAIM, None, True) else live

    def _reads_unsynced(self, application: Object) -> bool:
        unsynced = self.change.unsynced
        return bool(unsynced) and any(
            repository_key(text_at(each, "repoURL")) in unsynced for each in sources_of(application)
        )

    def _may_act(self, step: Step) -> bool:
        """Whether anything can be said to happen to its objects."""
        if step.is_left_alone:
            return False
        if self.tools.renderer or step.new is None:
            return True
        return step.old is not None and (step.changes("spec") or self._reads_unsynced(step.new))

    def _is_compared(self, step: Step) -> bool:
        summary = self.present.live.summaries.get(object_name(step.old)) if step.old else None
        return summary is not None and summary.compared

    def _cluster(self, step: Step, application: Object, snapshot: Snapshot) -> RegisteredCluster | None:
        # Whether a destination resolves is not for a viewer of some clusters to learn from an app of their own making.
        is_real = map_at(application, "spec", "destination") == map_at(step.old, "spec", "destination")
        return snapshot.clusters.cluster_of(application) if is_real or self.present.access.all_clusters else None

    def _result(self, step: Step, application: Object, snapshot: Snapshot) -> AppEffects:
        cluster, pulled_by = (
            self._cluster(step, application, snapshot),
            annotations_of(application).get(PULL_MODEL_ANNOTATION),
        )
        name = pulled_by or (cluster.name if cluster else "") or destination_of(application)
        server = cluster.server if cluster else text_at(application, "spec", "destination", "server").rstrip("/")
        project = text_at((step.change and step.change.live) or step.old or application, "spec", "project") or "default"
        return AppEffects(
            self.present.instance,
            object_name(application),
            project,
            name,
            "" if pulled_by else server,
            self.present.data_kinds,
            step.change,
            step.when,
            application,
        )

    def _judge_deletion(self, step: Step, result: AppEffects, old: Outcome | None) -> None:
        present, after, is_compared = self.present, self.after, self._is_compared(step)
        rendered = self.renders.objects(old, step.application, result.server)
        result.before = rendered or {}
        may_come_first = result.name in self.racing
        spared = Deletion(result, step.application, rendered, is_compared, present, after, may_come_first).judge()
        if not spared and old is None and option_in_effect("Delete", None, step.application, after.argo) == "false":
            result.note("Its sync option `Delete=false` keeps its resources running.")
            spared = DELETE_FALSE
        # A copy without a status comes from git or was tidied, so it may also have lost its finalizer.
        summary = present.live.summaries.get(result.name)
        may_lack_finalizer = after.imported and summary is not None and not summary.sync
        if rendered is not None or (spared and not may_lack_finalizer):
            return
        if not is_compared and old is not None:
            cause = "it is deleted, but neither Argo CD's list nor its source tells which resources go with it"
            result.doubts.append(doubt(cause, _WAIT))
        elif not is_compared:
            result.note("Its resources are not all known; its finalizer, if it has one, destroys them.")
            result.doubts.append(MAY_LOSE_DATA)
        elif not result.live.entries:
            result.note("It lists no resources, but its finalizer destroys any that it has.")
            if after.imported:  # the tool that wrote the file may have dropped them
                result.doubts.append(MAY_LOSE_DATA)

    def _assumed(self, step: Step, result: AppEffects) -> tuple[Objects, Objects]:
        """Takes the source to give what Argo CD lists, and says where that may be wrong."""
        live = result.live.entries
        old, new = (text_at(each, "spec", "destination", "namespace") for each in (step.old, step.new))
        if step.old and step.change and prunes_automatically(step.application, self.after.argo):
            has_other_source = step.changes("spec.source") or self._reads_unsynced(step.application)
            kinds = {key.group_kind for key in live}
            has_data = any(can_lose_data(result.data_kinds, each) for each in kinds)
            if has_other_source:
                result.doubts.append(MAY_PRUNE)
            may_prune = has_other_source or old != new or starts_pruning(step.old, step.application, self.after.argo)
            if (has_other_source and has_data) or (may_prune and not self._is_compared(step)):
                result.doubts.append(MAY_LOSE_DATA)
        if old and old != new and any(key.namespace == old for key in live):
            result.note(f"What it has in `{old}` moves to its new namespace, unless the source sets that namespace.")
        return assumed_objects(live), assumed_objects(live, old, new)

    def _objects(
        self, step: Step, result: AppEffects, old: Outcome | None, new: Outcome | None
    ) -> tuple[Objects | None, Objects] | None:
        """Gives its objects before and after the change; None, with the cause in `result`, if it cannot be judged."""
        if new is None and self.tools.renderer:
            result.warn(NOT_RENDERED, "it has no source, so it was not rendered.")
            return None
        if new is None:
            return self._assumed(step, result)
        before = self.renders.objects(old, step.old, result.server) if step.old else {}
        wanted, is_compared = self.renders.objects(new, step.application, result.server), self._is_compared(step)
        result.render_failure = str(new) if wanted is None else ""
        if wanted is None and step.is_bystander and is_compared:
            _doubt_what_a_sync_remakes(result)
            return self._assumed(step, result)
        if wanted is None:
            fails_only_here = bool(self.change.commit) and is_compared and isinstance(old, ArgoError)
            _note_failure(result, step, old, new, fails_only_here, is_drift_shown=self.change.kind == "preview")
            return None
        result.rendered = new.objects if isinstance(new, Rendered) else None
        if before is None and not is_compared:
            cause = f"what it has now is not known: Argo CD has not compared it, and the old source gives: {old}"
            result.doubts.append(doubt(cause, _WAIT))
            return None
        return before, wanted

    def _judge_sync(self, step: Step, result: AppEffects, old: Outcome | None, new: Outcome | None) -> list[AppEffects]:
        """Gives what the Application leaves on another cluster, if it moves."""
        after, commit, is_compared = self.after, self.change.commit, self._is_compared(step)
        application = _as_the_controller_syncs_it(
            commit.as_rendered(step.application) if commit else step.application, after
        )
        if new is not None and not is_compared:
            result.live = replace(result.live, entries={})
        if not (objects := self._objects(step, result, old, new)):
            return []
        before, wanted = objects
        # A folder given with `--repo` may stand for the old side too, so only Argo CD's list shows what it drops.
        if new and step.old and not is_compared and not commit and self._reads_unsynced(application):
            result.doubts += _NOT_LISTED if prunes_automatically(application, after.argo) else []
        left = []
        former = self._result(step._replace(change=None), step.old, self.present.snapshot) if step.old else result
        if former.server and result.server and former.server != result.server:
            former.effects = [Effect(key, "keep", APP_MOVED) for key in sorted(result.live.entries or before or {})]
            left, before, result.live = [former], {}, LiveObjects()
        elif before is not None and result.live.entries and isinstance(new, Rendered):
            before = self._as_live(result, step, before, wanted)
        result.before, result.after = before or {}, wanted
        project = self._validator.rules(text_at(application, "spec", "project") or "default")
        cluster, invalid = self._cluster(step, application, after), self._why_invalid(application, step)
        files: Collection[str] | None = () if self._reads_unsynced(application) else None
        files = commit.changed if commit and follows(commit, application) else files
        was = commit.as_rendered(step.old) if commit and step.old else step.old
        sides = application, was, before, wanted, after, self.present.snapshot.argo
        Sync(result, *sides, project, cluster, invalid, self.tools.now, files).judge()
        while step.is_bystander and result.errors:  # or one app's old fault would stop every pull request
            result.warn(ALREADY_BROKEN, f"its sync fails with and without the change: {result.errors.pop()}.")
        has_projects = self.present.has_instance and after.of(APP_PROJECT)
        if has_projects and project is None and not invalid and new and result.effects:
            result.warn(
                PROJECT_NOT_CHECKED, "its AppProject was not read, so its rules and sync windows are not checked."
            )
        return left

    def _why_invalid(self, application: Object, step: Step) -> list[str]:
        reasons = self._validator.all_reasons(application)
        if reasons and step.old and self._is_compared(step):
            # Argo CD accepts the app in spite of these, so it knows more: a repository secret, say, which is not read.
            overruled = {each.cause for each in self._validator_before.all_reasons(step.old)}
            reasons = [each for each in reasons if each.cause not in overruled]
        doubts = {Ground.REPOSITORY: ", unless its repository secret is scoped to that project"}
        # An import may lack a cluster's secret, so there only a cluster that the change removes is surely gone.
        return [
            each.cause + doubts.get(each.ground, "")
            for each in reasons
            if each.ground is not Ground.CLUSTER
            or not self.after.imported
            or self.present.snapshot.clusters.cluster_of(application)
        ]

    def _as_live(self, result: AppEffects, step: Step, before: Objects, wanted: Objects) -> Objects:
        """A render of the old source counts only where it reproduces what Argo CD has."""
        live = result.live.entries
        unexplained = unexplained_objects(live, step, before, wanted)
        if self.change.commit is None:
            # No old files are given, so the live list says what there was, and a render can only add to that.
            return {key: each for key, each in before.items() if key in live or each.hook_phases} | dict(unexplained)
        if unexplained and not step.is_bystander:
            cause = f"Argo CD lists {listed(sorted(map(str, unexplained)))}, which the old source does not give here"
            remedy = "Plan against the commit that Argo CD has synced, with fresh data"
            result.doubts.append(doubt(f"{cause}, so a change to that would not be seen", remedy))
        return before


def _no_sooner_than_its_change(result: AppEffects, step: Step) -> None:
    for each in result.effects if step.moment != AT_ONCE else ():
        each.after_seconds = step.moment.after_seconds
        if step.when != "automatic":
            each.postpone(step.when, FOLLOWS_ITS_APP)


def _doubt_what_a_sync_remakes(result: AppEffects) -> None:
    """Without its manifests, only a live object shows `Force=true,Replace=true`, and nothing shows a hook's policy."""
    unseen = (
        key for key, entry in result.live.entries.items() if "live" not in entry and not entry.get("pruneDisabled")
    )
    if names := sorted(str(key) for key in unseen if result.data_kinds.holds_data(key.group_kind)):
        cause = "it is OutOfSync, so any commit syncs it, and it cannot be rendered"
        cause += f" to see whether that replaces {listed(names)}"
        result.doubts.append(doubt(cause, f"Bring it into sync. Or: {USE_THE_API}", "data-loss"))


def _note_failure(
    result: AppEffects, step: Step, old: Outcome | None, new: Outcome, fails_only_here: bool, is_drift_shown: bool
) -> None:
    if not isinstance(new, ArgoError):
        remedy = f"{LET_ARGO_CD_RENDER}. {_ASK_ARGO_CD}" if isinstance(new, NeedsPlugin) else _ASK_ARGO_CD
        feeds = f"it reads {listed(step.files)}, but " if step.files else ""
        result.doubts.append(doubt(f"{feeds}it cannot be rendered: {new}", remedy))
    elif fails_only_here:
        cause = f"Argo CD renders its source, but here that fails even without the change: {old}"
        result.doubts.append(doubt(cause, f"Check the versions of Helm and kustomize, and the base. {_ASK_ARGO_CD}"))
    elif isinstance(old, ArgoError) and str(old) == str(new) and not is_drift_shown:
        result.warn(ALREADY_BROKEN, f"its source fails with and without the change, so nothing is synced: {new}")
    else:
        result.errors.append(f"its source fails, so Argo CD applies and prunes nothing: {new}")
        result.lacks_replicas_of = new.name if isinstance(new, NoReplicaTarget) else ""


def _as_the_controller_syncs_it(application: Object, snapshot: Snapshot) -> Object:
    """A RollingSync turns its apps' automatic sync off, and starts each sync itself, with the template's `prune`."""
    appset = snapshot.get(APPLICATION_SET, object_name(application).namespace, owner_of(application))
    if not appset or not is_rolling(appset["spec"], snapshot.argo):
        return application
    automated = map_at(appset, "spec", "template", "spec", "syncPolicy", "automated") | {
        "enabled": True,
        "allowEmpty": True,
    }
    policy = {**map_at(application, "spec", "syncPolicy"), "automated": automated}
    return {**application, "spec": {**application["spec"], "syncPolicy": policy}}
