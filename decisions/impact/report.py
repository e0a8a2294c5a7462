"""What preview and what-if both say, cut down to what the viewer may know."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from decisions.appset.change import Change
from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.clusters import AMBIGUOUS_CLUSTER
from decisions.appset.policy import POLICY
from decisions.base.errors import EvaluationStopped, FieldPath, Unknown
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from decisions.impact.changes import change_row, cluster_of, most_dangerous_first, name_clusters_and_renames
from decisions.impact.deletion import Cascade, Eviction
from decisions.impact.gate import DATA_NOT_JUDGED, MAY_BE_DELETED, POLICY_NOT_READ
from decisions.impact.losses import Losses, data_among
from decisions.impact.manifest import Manifest
from decisions.impact.overlay import Overlay
from decisions.impact.reply import ChangeRow, CollateralRow, CommonReply, ReplyFinding, UnknownRow
from inventory.argocd.finding import Finding
from inventory.argocd.settings import PARAMS_CONFIG_MAP
from inventory.argocd.versions import HOW_TO_SET_VERSION, NEWEST, OLDEST, VERSION_NOT_KNOWN, release_text
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, GroupKind, Object, ObjectName
from inventory.sources.files import Located
from inventory.warnings import Caveat, WarningCode
from inventory.wording import counted, listed, some_of

OBJECTS_IGNORED = WarningCode("objects-ignored")
OBJECT_REPEATED = WarningCode("object-repeated")
SECOND_SECRET = WarningCode("second-secret")
UNKNOWN_FIELD = WarningCode("unknown-field")
MISSING_FIELD = WarningCode("missing-field")

DESTINATION_LOST = WarningCode("destination-lost")
PROJECT_DELETED = WarningCode("project-deleted")
PRUNE_NOT_JUDGED = WarningCode("prune-not-judged")

MAX_ERRORS = 200
_HIDDEN = "the change also reaches Applications or ApplicationSets that you may not see"

MarkerSeverity = Literal["error", "warning", "unknown"]


class Marker(TypedDict):
    """A problem at one line of the manifest, for the editor."""

    line: int
    severity: MarkerSeverity
    message: str


@dataclass
class Report:
    """Collects changes and problems for a reply, leaving out what the viewer may not see."""

    manifest: Manifest
    overlay: Overlay
    before: Snapshot
    access: Visibility
    data_kinds: tuple[GroupKind, ...] = ()
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unknown: dict[tuple[str, str], UnknownRow] = field(default_factory=dict)  # keyed, so that each appears once
    warnings: list[Caveat] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    collateral: list[CollateralRow] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)  # the same problems, by line of the manifest

    def __post_init__(self) -> None:
        if (version := self.before.argo.version) and not version.is_supported:
            known = f"{release_text(OLDEST)} to {release_text(NEWEST)}"
            reason = f"the instance runs Argo CD {version.text}, and argoview knows how {known} behave"
            self.record_unknown("", Unknown(f"{reason}. To accept the nearest of those, {HOW_TO_SET_VERSION}."))
        if self.overlay.ignored:
            self.warn(OBJECTS_IGNORED, f"No ApplicationSet depends on {listed(self.overlay.ignored)}: left out.")
        for name, copies in self.overlay.repeated.items():
            self._warn_of_copies(name, copies)
        secrets = {cluster.secret for cluster in self.before.clusters.with_secret}
        clusters = self.overlay.snapshot.clusters.with_secret
        older = {cluster.server: cluster.secret for cluster in clusters if cluster.secret in secrets}
        for cluster in clusters:
            if cluster.secret not in secrets and cluster.server in older:
                message = f"`{cluster.secret}` is a second secret for the server of `{older[cluster.server]}`"
                self.warn(SECOND_SECRET, f"{message}. To change that cluster, give the secret's own name.")

    def _warn_of_copies(self, name: str, copies: list[Located]) -> None:
        has_sources = len({each.source for each in copies}) > 1
        places = [f"line {each.line}" + (f" of {each.source}" if has_sources else "") for each in copies]
        where = f" ({some_of(places)})" if len(set(places)) == len(places) else ""
        message = f"{name} is given {len(copies)} times{where}. Only the last counts, as with `kubectl apply`."
        self.warn(OBJECT_REPEATED, message)
        for each in copies[:-1]:
            if each.line and each.source in self.manifest.texts and len(self.markers) < MAX_ERRORS:
                self.markers.append({"line": each.line, "severity": "warning", "message": message})

    def may_name(self, appset: ObjectName) -> bool:
        stored = self.before.get(APPLICATION_SET, *appset)
        return appset in self.overlay.appsets or stored is None or self.access.appset(stored)

    def warn(self, code: WarningCode, message: str) -> None:
        self.warnings.append(code.warning(message))

    def record_unknown(self, appset: str, unknown: Unknown) -> None:
        """Adds a row as it is. `add_unknown` also checks that the viewer may see the ApplicationSet."""
        self.unknown[appset, str(unknown)] = {"appset": appset, "reason": str(unknown)}

    def mark(
        self, appset: ObjectName, severity: MarkerSeverity, message: str, path: FieldPath, line_within: int = 0
    ) -> int | None:
        given = self.overlay.appsets.get(appset)
        line = self.manifest.line_of(given, path, line_within) if given else None
        if line and len(self.markers) < MAX_ERRORS:
            self.markers.append({"line": line, "severity": severity, "message": message})
        return line

    def require_readable(self, kind: GroupKind) -> None:
        if kind in self.before.unreadable:
            self.record_unknown(
                "", Unknown(f"the instance's {kind.kind}s are not all known: {self.before.unreadable[kind]}")
            )

    def record_hidden(self) -> None:
        self.record_unknown("", Unknown(_HIDDEN))

    def doubt_policy(self, change: Change) -> None:
        """Warns if a change is harmless only by an `applicationsSync` that the controller may not honour."""
        argo = self.overlay.snapshot.argo
        is_read = argo.params_known or POLICY in argo.params or not (self.before.imported or argo.params_are_hidden)
        if change.held_by_policy and not is_read and self._may_show(change):
            remedy = (
                f"with a flag of the operator's. Give `{POLICY}` in the instance's `params`, even if it is empty."
                if argo.is_run_by_operator
                else f"in {PARAMS_CONFIG_MAP}, which was not read. Import it or put it under `objects`, even empty."
            )
            message = f"Only `applicationsSync` protects the Applications of {change.appset}."
            self.warn(POLICY_NOT_READ, f"{message} The controller can override it {remedy}")

    def add_error(self, appset: ObjectName, error: EvaluationStopped, about: Object | None = None) -> None:
        """Records an error, or an unknown if it is hidden. `about` is the live Application that it concerns."""
        if not self.may_name(appset) or (about and not self.access.application(about)):
            self.record_hidden()
            return
        line = self.mark(appset, "error", error.reason, error.path, error.line)
        where = f", line {line}" if line else ""
        if line and len(self.manifest.texts) > 1:
            where += f" of {self.manifest.source_of(self.overlay.appsets[appset])}"
        self.errors.append(f"ApplicationSet {appset.name}{where}: {error}")

    def add_unknown(self, appset: ObjectName, unknown: Unknown) -> None:
        name, shown = (appset.name, unknown) if self.may_name(appset) else ("", Unknown(_HIDDEN))
        if (name, str(shown)) not in self.unknown:
            self.record_unknown(name, shown)
            self.mark(appset, "unknown", unknown.reason, unknown.path, unknown.line)

    def add_warnings(self, evaluation: Evaluation, against_live: bool) -> None:
        name = evaluation.appset.name
        for unknown in evaluation.generation.unknown:
            self.add_unknown(name, unknown)
        for warning in evaluation.generation.warnings:
            if warning["code"] == AMBIGUOUS_CLUSTER.code and against_live:
                self.add_unknown(name, Unknown(warning["message"]))
            elif self.may_name(name):
                self.warnings.append({**warning, "message": f"ApplicationSet {name.name}: {warning['message']}"})
        if name in self.overlay.appsets:
            if fields := evaluation.appset.unknown_fields:
                self.warn(UNKNOWN_FIELD, f"ApplicationSet {name.name}: Argo CD has no field {listed(fields)}.")
            if fields := [each for each in evaluation.appset.missing_fields if each.startswith("spec.template.")]:
                message = f"ApplicationSet {name.name}: the API server refuses it without {listed(fields)}."
                self.warn(MISSING_FIELD, message)

    def add_changes(
        self,
        changes: list[Change],
        after: Snapshot,
        live: LiveApplications,
        racing: Collection[ObjectName] = (),
        unrendered: Collection[Change] = (),
    ) -> None:
        """Adds changes, with all that they destroy. The sources of `unrendered` apps change in their repository."""
        losses = Losses(self.before, after, self.data_kinds, racing)
        cascade = Cascade(losses, live, self.access.application)
        changes = cascade.follow(changes)
        resources = live.resources(change.name for change in unrendered)
        for change in (each for each in unrendered if each.name in live.summaries):
            losses.note_unrendered(change, resources.get(change.name, []), live.summaries[change.name])
        self.show(changes, after)
        for parent, unknown in cascade.unknown:
            if self._may_show(parent):
                self.record_unknown(parent.appset, unknown)
        self._add_collateral(cascade.evictions)
        self.warn_of_stranded(cascade.deleted_projects, changes, after, live)
        self._warn_of_version(losses)

    def show(self, changes: list[Change], after: Snapshot) -> None:
        """Keeps the changes that the viewer may see, and says so if there are others."""
        self.changes = [change for change in changes if self._may_show(change)]
        if any(change.action != "unchanged" and not self._may_show(change) for change in changes):
            self.record_hidden()
        for change in changes:
            self.doubt_policy(change)
            if change.version_doubt and self._may_show(change):
                self.warn(MAY_BE_DELETED, f"The Applications of {change.appset} may be deleted. {change.version_doubt}")
        if self.access.all_clusters:
            name_clusters_and_renames(self.changes, self.before.clusters, after.clusters)
        else:
            # Whether a destination resolves is not this viewer's to learn from an app of their own making.
            real = [change for change in self.changes if change.live is change.application]
            name_clusters_and_renames(real, self.before.clusters, after.clusters)

    def _add_collateral(self, evictions: list[Eviction]) -> None:
        for cause, namespace, tenant in evictions:
            if tenant.is_hidden or not self._may_show(cause):
                self.record_hidden()
                continue
            self.collateral.append(
                {
                    "instance": tenant.instance,
                    "app": tenant.name.name,
                    "app_namespace": tenant.name.namespace,
                    "cluster": cause.cluster,
                    "namespace": namespace,
                    "resources": len(tenant.resources),
                    "precious": data_among(tenant.resources, self.data_kinds),
                    "via": cause.name.name,
                }
            )

    def warn_of_stranded(
        self, pruned: set[str], changes: list[Change], after: Snapshot, live: LiveApplications
    ) -> None:
        """Names the Applications that stay while their AppProject is removed, or is deleted with an Application."""
        projects = pruned | {name.name for name in self.before.of(APP_PROJECT).keys() - after.of(APP_PROJECT).keys()}
        leaving = {
            each.name
            for each in changes
            if each.action == "delete" or each.application["spec"].get("project") not in projects
        }
        for project in sorted(projects):
            names = [name for name, each in live.summaries.items() if each.project == project and name not in leaving]
            shown = sorted(name.name for name, app in live.get(names).items() if self.access.application(app))
            if len(shown) < len(names):
                self.record_hidden()
            if shown:
                self.warn(
                    PROJECT_DELETED,
                    f"The AppProject `{project}` is deleted, which strands {listed(shown)}: Argo CD can no longer sync "
                    "or delete them. If the project has the resources finalizer, its deletion waits for them instead.",
                )

    def warn_of_lost_destinations(self, changes: list[Change], after: Snapshot, live: LiveApplications) -> None:
        """Warns of Applications that stay while their cluster is unregistered or renamed."""
        if self.before.clusters.clusters == after.clusters.clusters:
            return
        kept = {(each.name, each.server) for each in after.clusters.clusters}
        servers = {each.server for each in self.before.clusters.clusters if (each.name, each.server) not in kept}
        names = {name for name, each in live.summaries.items() if each.server in servers} - {
            each.name for each in changes
        }
        stranded = sum(
            self.access.application(app)
            and bool(cluster_of(app, self.before.clusters))
            and not cluster_of(app, after.clusters)
            for app in live.get(names).values()
        )
        if stranded:
            message = f"{counted(stranded, 'Application')} would stay without a registered cluster"
            self.warn(DESTINATION_LOST, f"{message}: syncing stops, and the resources keep running.")

    def _warn_of_version(self, losses: Losses) -> None:
        for change, doubt in losses.version_doubts:
            if self._may_show(change):
                self.warn(VERSION_NOT_KNOWN, f"The worse is assumed for `{change.name.name}`. {doubt}")

    def _may_show(self, change: Change) -> bool:
        if change.live is not None:
            return self.access.application(change.live)
        is_own = ObjectName(change.name.namespace, change.appset) in self.overlay.appsets
        return is_own or self.access.application(change.application)

    def reply(self, instance: str, more_warnings: Iterable[Caveat] = ()) -> CommonReply:
        changes = [change_row(change) for change in most_dangerous_first(self.changes)]
        every = (*self.warnings, *more_warnings, *unjudged_warnings(changes))
        warnings = {(each["code"], each["message"]): each for each in every}
        errors = list(dict.fromkeys(self.errors))
        more = [f"and {len(errors) - MAX_ERRORS} more errors"] if len(errors) > MAX_ERRORS else []
        return {
            "changes": changes,
            "errors": errors[:MAX_ERRORS] + more,
            "unknown": list(self.unknown.values()),
            "warnings": list(warnings.values()),
            "findings": [finding_row(instance, finding) for finding in dict.fromkeys(self.findings)],
            "collateral": self.collateral,
        }


def unjudged_warnings(changes: list[ChangeRow]) -> list[Caveat]:
    may_prune, may_lose_data = (
        [each["app"] for each in changes if each.get(key)] for key in ("may_prune", "may_lose_data")
    )
    warnings = []
    if may_prune:
        message = f"What the next sync of {listed(may_prune)} prunes is not judged, since the source was not rendered."
        warnings.append(PRUNE_NOT_JUDGED.warning(f"{message} `argoview plan` renders it."))
    if may_lose_data:
        message = f"Whether {listed(may_lose_data)} would lose data is not known, beyond what is listed."
        warnings.append(DATA_NOT_JUDGED.warning(message))
    return warnings


def finding_row(instance: str, finding: Finding) -> ReplyFinding:
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.message,
        "fix": finding.fix,
    }
