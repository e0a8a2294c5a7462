"""Follows a change through one instance: to the Applications that it reaches, their children, and theirs in turn."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from decisions.appset.change import ApplicationChange
from decisions.appset.generators.context import Environment
from decisions.base.snapshot import Snapshot, changed_names
from decisions.git.tree import Tree
from decisions.ocm.change import Redecision, redecide
from decisions.plan.checks import given_by, instance_parts, report_folders, report_given
from decisions.plan.generate.applications import application_changes, report_placements
from decisions.plan.generate.forge_reach import ForgeReach
from decisions.plan.generate.mistakes import report_invalid
from decisions.plan.generate.postponed import with_postponed
from decisions.plan.generate.previews import report_rendered
from decisions.plan.generate.problems import report_projects
from decisions.plan.generate.renames import note_renames
from decisions.plan.hub import HubChange
from decisions.plan.judge.data import can_lose_data, weigh_data
from decisions.plan.judge.effects import AppEffects
from decisions.plan.judge.evictions import evict
from decisions.plan.judge.ignore_rules import is_for
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.judge.owners import follow_owners
from decisions.plan.judge.sharing import check_sharing
from decisions.plan.judge.stranding import warn_of_deleted_projects, warn_of_lost_destinations
from decisions.plan.judging import Judge
from decisions.plan.live_lookup import LiveLookup
from decisions.plan.model import Change, Part, Present, Tools, doubt
from decisions.plan.parts import app_parts
from decisions.plan.plugins import hide_values, may_read_any_file, pass_on_opacity
from decisions.plan.reach import Reached, follows
from decisions.plan.renders import Renders
from decisions.plan.repo_server import LET_ARGO_CD_RENDER, RepoServer
from decisions.plan.report import Report
from decisions.plan.risks import mark_risks
from decisions.plan.steps import Step, steps_of
from decisions.plan.successors import pair_successors
from decisions.plan.timing import report_races, timed
from inventory.argocd.customizations import ignored_everywhere
from inventory.argocd.sync_policy import syncs_automatically
from inventory.kube.objects import APPLICATION_SET, SECRET, Object, ObjectName, dig
from inventory.warnings import WarningCode

PLUGIN_MAY_READ = WarningCode("plugin-may-read")
MAX_DEPTH = 20  # of parents and children


class _Generated(NamedTuple):
    """What a change to the hub does to its Applications."""

    report: Report
    redecision: Redecision
    changes: list[ApplicationChange]


class InstancePlan:
    def __init__(self, change: Change, present: Present, tools: Tools, reached: Reached) -> None:
        self._forge_reach = ForgeReach(change, present, tools, reached)
        self._change, self._present, self._tools, self._reached = change, present, tools, self._forge_reach.reached
        self._renders, self._states = Renders(present, change, tools), LiveLookup(present, tools)
        self._repo_server, snapshot = RepoServer(present, change, tools, self._renders), present.snapshot
        self._given = given_by(change, present)
        # The manifest's CRDs say which kinds there are, at every moment of the change.
        self._base = (
            replace(snapshot, api_resources=self._given.snapshot.api_resources) if change.manifest.objects else snapshot
        )
        self.applications: list[Object] = []  # those that were judged, as they are and as they will be

    def parts(self) -> list[Part]:
        present, change = self._present, self._change
        plugins = self._reach_plugins()
        hub = given = HubChange.of_overlay(present.snapshot, self._given)
        # What parents do changes the Applications, and with them what parents do. So go on until that settles.
        for _ in range(MAX_DEPTH):
            (report, redecision, changes), apps = self._round(hub)
            own = [app for app in apps if app.instance == present.instance]
            if (following := given.with_children(own, present, self._given.snapshot)) == hub:
                break
            hub = following
        else:
            cause = f"parents and children go on changing each other after {MAX_DEPTH} levels"
            report.add_doubt(doubt(cause, "Look for an Application that changes its own parent"))
        after, timed_changes = redecision.snapshot, [app.change for app in apps if app.change]
        deleted = {each.name for each in timed_changes if each.action == "delete"}
        report_races(report, deleted, hub, lambda part: self._generate(part).changes)
        report_given(report, self._given, after)
        report_folders(report, change, self._environment(present.snapshot, 0), changes)
        report_rendered(report, apps)
        if present.has_instance and present.access.all_clusters:
            others = [each for each in changes if ObjectName(each.name.namespace, each.appset) not in self._previewed]
            report_invalid(report, others, after)
        if present.has_instance and (present.access.all_clusters or change.kind == "whatif"):
            report_projects(report, hub, after)
        warn_of_deleted_projects(report, changes, after)
        warn_of_lost_destinations(report, changes, after)
        sharing = check_sharing(apps, present.live)
        pass_on_opacity(apps, set(hub.parents.values()))
        for app in apps:
            follow_owners(app)
            weigh_data(app)
            mark_risks(app)
            pair_successors(app, after.concealer)
            if app.is_opaque:
                hide_values(app)
            self._states.warn_if_unread(app)
        note_renames(apps, present, after)
        report.part()["decisions"] = redecision.moves
        return [
            *instance_parts(present),
            *report.parts.values(),
            *sharing,
            *plugins,
            *app_parts(apps, present, self._given.appsets, self._tools),
        ]

    def _reach_plugins(self) -> list[Part]:
        """Adds the apps whose plugins read a change outside their folders, or warns that those cannot be told."""
        commit, reached, summaries = self._change.commit, self._reached, self._present.live.summaries
        others = {
            name: app
            for name, app in reached.live.items()
            if name not in reached.files and may_read_any_file(app, summaries[name]) and follows(commit, app)
        }
        if not commit or not commit.changed or not others:
            return []
        shared, answers = set(chain(*reached.files.values())), self._repo_server.would_change(list(others.values()))
        files = tuple(sorted(commit.changed - shared or shared))
        reached.files |= {name: files for name, differs in zip(others, answers, strict=True) if differs}
        message = (
            "An app's plugin may read the changed files from outside its folder, and that is not judged. "
            f"{LET_ARGO_CD_RENDER}, or name what it reads with `manifest-generate-paths`."
        )
        return [{"warnings": [PLUGIN_MAY_READ.warning(message)]}] if shared and None in answers else []

    @property
    def _previewed(self) -> dict[ObjectName, Object]:
        return self._given.appsets if self._change.kind == "preview" else {}

    def _environment(self, snapshot: Snapshot, side: int) -> Environment:
        present, change, commit = self._present, self._change, self._change.commit

        def planned_tree(url: str, branch: str) -> Tree | None:
            return (commit.before, commit.after)[side] if commit and commit.is_followed_by(url, branch) else None

        return Environment(
            snapshot,
            change.repositories[side],
            present.access,
            present.has_instance,
            changed_repositories=change.unsynced,
            services=self._tools.services,
            planned_tree=planned_tree,
        )

    def _generate(self, hub: HubChange, with_old_secrets: bool = False) -> _Generated:
        present, before = self._present, self._present.snapshot
        appsets = {name: each for name, each in hub.of(APPLICATION_SET).items() if each}
        report = Report(present, self._change.manifest, self._given.appsets | appsets)
        changed = hub.applied_to(self._base)
        redecision = redecide(before, changed, self._tools.now) if present.access.all_clusters else Redecision(changed)
        report_placements(report, redecision)

        def changes_under(snapshot: Snapshot) -> list[ApplicationChange]:
            if with_old_secrets:
                snapshot = replace(snapshot, objects={**snapshot.objects, SECRET: before.of(SECRET)})
            sides = self._environment(before, 0), self._environment(snapshot, 1)
            return application_changes(
                report, *sides, hub, self._given, self._previewed, self._reached.appsets, self._tools.now
            )

        return _Generated(report, redecision, with_postponed(report, redecision, changes_under))

    def _round(self, hub: HubChange) -> tuple[_Generated, list[AppEffects]]:
        """Gives the outcome under one assumption of what the parents do."""
        report, redecision, changes = generated = self._generate(hub)
        after = redecision.snapshot

        def changes_by(part: HubChange) -> list[ApplicationChange]:
            found = self._generate(part)
            report.keep_doubts_of(found.report)
            return found.changes

        # The parts of a change land in any order, so some apps may be deleted while their cluster is still registered.
        racing: set[ObjectName] = set()
        is_unregistered = (
            each.action == "delete" and not after.clusters.cluster_of(each.application) for each in changes
        )
        if changed_names(self._present.snapshot, after, SECRET) and any(is_unregistered):
            racing = {
                each.name for each in self._generate(hub, with_old_secrets=True).changes if each.action == "delete"
            }
        judge = Judge(
            self._present, self._change, self._tools, self._renders, self._repo_server, self._states, after, racing
        )
        steps = steps_of(timed(changes, hub, changes_by), self._syncs(after), self._reached.files)
        self._forge_reach.report_doubts(report, steps)
        self.applications = [each for step in steps for each in (step.old, step.new) if each]
        apps = judge.effects_of(steps)
        evict(apps, self._present.live, self._states.of, after.argo, partial(follows, self._change.commit))
        return generated, apps

    def _no_longer_ignored(self, after: Snapshot) -> set[ObjectName]:
        """The apps whose data may have drift that a rule of argocd-cm has hidden so far."""
        present, kept = self._present, ignored_everywhere(after.argo.settings)
        dropped = [each for each in ignored_everywhere(present.snapshot.argo.settings) if each not in kept]
        return {
            name
            for name, entries in (present.live.resources(self._reached.names) if dropped else {}).items()
            for key in map(ObjectKey.of_entry, entries)
            if can_lose_data(present.data_kinds, key.group_kind) and any(is_for(rule, key) for rule in dropped)
        }

    def _syncs(self, after: Snapshot) -> list[Step]:
        """The live Applications that a commit may give other objects."""
        fleet, fed = self._present.live, self._reached.files
        rendered_anew = _render_settings(after) != _render_settings(self._present.snapshot)
        live = self._reached.loaded(
            fleet, self._reached.names if rendered_anew else {*fed, *self._no_longer_ignored(after)}
        )
        # A new revision syncs an app that is OutOfSync, whichever files have changed.
        behind = (
            name
            for name, each in fleet.summaries.items()
            if each.sync == "OutOfSync" and each.compared and name not in live
        )
        bystanders = {
            name: app
            for name, app in self._reached.loaded(fleet, behind).items()
            if syncs_automatically(app, after.argo) and follows(self._change.commit, app)
        }
        live |= bystanders
        return [
            Step(live[name], live[name], files=fed.get(name, ()), is_bystander=name in bystanders)
            for name in sorted(live)
            if not dig(live[name], "metadata", "deletionTimestamp")
        ]


def _render_settings(snapshot: Snapshot) -> dict[str, str]:
    """The part of argocd-cm that can change any Application's objects."""
    prefixes = ("kustomize.", "helm.", "resource.exclusions", "resource.inclusions")
    return {key: value for key, value in snapshot.argo.settings.items() if key.startswith(prefixes)}
