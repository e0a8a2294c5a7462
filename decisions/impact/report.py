"""What preview and what-if both say, cut down to what the viewer may know."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from decisions.appset.change import Change
from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.clusters import AMBIGUOUS_CLUSTER
from decisions.appset.reconcile import LiveState
from decisions.base.errors import EvaluationStopped, FieldPath, Unknown
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from decisions.impact.changes import change_row, most_dangerous_first, name_clusters_and_renames
from decisions.impact.deletion import Cascade
from decisions.impact.manifest import Manifest
from decisions.impact.overlay import Overlay
from decisions.impact.reply import CommonReply, ReplyFinding, UnknownRow
from inventory.argocd.finding import Finding
from inventory.kube.objects import APPLICATION_SET, GroupKind, Object, ObjectName, list_at
from inventory.warnings import Caveat, WarningCode
from inventory.wording import listed

OBJECTS_IGNORED = WarningCode("objects-ignored")
SECOND_SECRET = WarningCode("second-secret")
UNKNOWN_FIELD = WarningCode("unknown-field")
MISSING_FIELD = WarningCode("missing-field")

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
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unknown: dict[tuple[str, str], UnknownRow] = field(default_factory=dict)  # keyed, so that each appears once
    warnings: list[Caveat] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)  # the same problems, by line of the manifest

    def __post_init__(self) -> None:
        if self.overlay.ignored:
            self.warn(OBJECTS_IGNORED, f"No ApplicationSet depends on {listed(self.overlay.ignored)}: left out.")
        secrets = {cluster.secret for cluster in self.before.clusters.with_secret}
        clusters = self.overlay.snapshot.clusters.with_secret
        older = {cluster.server: cluster.secret for cluster in clusters if cluster.secret in secrets}
        for cluster in clusters:
            if cluster.secret not in secrets and cluster.server in older:
                message = f"`{cluster.secret}` is a second secret for the server of `{older[cluster.server]}`"
                self.warn(SECOND_SECRET, f"{message}. To change that cluster, give the secret's own name.")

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

    def require_claimed(self, appset: ObjectName, state: LiveState) -> None:
        """Records an unknown if an import lacks Applications that the ApplicationSet's status lists."""
        stored = self.before.get(APPLICATION_SET, *appset)
        claimed = {each["name"] for each in list_at(stored, "status", "resources")}
        absent = len(claimed - state.owned.get(appset, {}).keys())
        if stored and absent and self.before.imported and self.access.appset(stored):
            self.record_unknown(
                appset.name, Unknown(f"the import lacks {absent:,} of the Applications that its status lists")
            )

    def add_error(self, appset: ObjectName, error: EvaluationStopped, about: Object | None = None) -> None:
        """Records an error, or an unknown if it is hidden. `about` is the live Application that it concerns."""
        if not self.may_name(appset) or (about and not self.access.application(about)):
            self.record_unknown("", Unknown(_HIDDEN))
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
        self, changes: list[Change], after: Snapshot, live: LiveApplications, racing: Collection[ObjectName] = ()
    ) -> None:
        cascade = Cascade(after, live, self.access.application, racing)
        changes = cascade.follow(changes)
        self.changes = [change for change in changes if self._may_show(change)]
        if any(change.action != "unchanged" and not self._may_show(change) for change in changes):
            self.record_unknown("", Unknown(_HIDDEN))
        for parent, unknown in cascade.unknown:
            if self._may_show(parent):
                self.record_unknown(parent.appset, unknown)
        if self.access.all_clusters:
            name_clusters_and_renames(self.changes, self.before.clusters, after.clusters)
        else:
            # Whether a destination resolves is not this viewer's to learn from an app of their own making.
            real = [change for change in self.changes if change.live is change.application]
            name_clusters_and_renames(real, self.before.clusters, after.clusters)

    def _may_show(self, change: Change) -> bool:
        if change.live is not None:
            return self.access.application(change.live)
        is_own = ObjectName(change.name.namespace, change.appset) in self.overlay.appsets
        return is_own or self.access.application(change.application)

    def reply(self, instance: str, more_warnings: Iterable[Caveat] = ()) -> CommonReply:
        warnings = {(each["code"], each["message"]): each for each in (*self.warnings, *more_warnings)}
        more = [f"and {len(self.errors) - MAX_ERRORS} more errors"] if len(self.errors) > MAX_ERRORS else []
        return {
            "changes": [change_row(change) for change in most_dangerous_first(self.changes)],
            "errors": self.errors[:MAX_ERRORS] + more,
            "unknown": list(self.unknown.values()),
            "warnings": list(warnings.values()),
            "findings": [finding_row(instance, finding) for finding in dict.fromkeys(self.findings)],
        }


def finding_row(instance: str, finding: Finding) -> ReplyFinding:
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.message,
        "fix": finding.fix,
    }
