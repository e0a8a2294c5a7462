"""What preview and what-if both say, cut down to what the viewer may know."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.clusters import AMBIGUOUS_CLUSTER
from decisions.appset.reconcile import LiveState
from decisions.base.errors import EvaluationStopped, FieldPath
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from decisions.impact.changes import Change, most_dangerous_first, name_clusters_and_renames
from decisions.impact.deletion import Cascade
from decisions.impact.manifest import Manifest
from decisions.impact.overlay import Overlay
from inventory.argocd.finding import Finding
from inventory.kube.objects import APPLICATION_SET, GroupKind, Object, ObjectName, list_at
from inventory.wording import listed

MAX_ERRORS = 200
HIDDEN = "the change also reaches Applications or ApplicationSets that you may not see"

Reply = dict[str, Any]


@dataclass
class Report:
    manifest: Manifest
    overlay: Overlay
    before: Snapshot
    access: Visibility
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unknown: dict[tuple[str, str], None] = field(default_factory=dict)  # appset and reason, in order, once each
    warnings: dict[tuple[str, str], None] = field(default_factory=dict)  # code and message
    findings: list[Finding] = field(default_factory=list)
    markers: list[dict[str, Any]] = field(default_factory=list)  # the same problems, by line of the manifest

    def __post_init__(self) -> None:
        if self.overlay.ignored:
            self.warn("objects-ignored", f"No ApplicationSet depends on {listed(self.overlay.ignored)}: left out.")
        secrets = {cluster.secret for cluster in self.before.clusters.with_secret}
        clusters = self.overlay.snapshot.clusters.with_secret
        older = {cluster.server: cluster.secret for cluster in clusters if cluster.secret in secrets}
        for cluster in clusters:
            if cluster.secret not in secrets and cluster.server in older:
                message = f"`{cluster.secret}` is a second secret for the server of `{older[cluster.server]}`"
                self.warn("second-secret", f"{message}. To change that cluster, give the secret's own name.")

    def may_name(self, appset: ObjectName) -> bool:
        stored = self.before.get(APPLICATION_SET, *appset)
        return appset in self.overlay.appsets or stored is None or self.access.appset(stored)

    def warn(self, code: str, message: str) -> None:
        self.warnings[code, message] = None

    def mark(
        self, appset: ObjectName, severity: str, message: str, path: FieldPath, line_within: int = 0
    ) -> int | None:
        given = self.overlay.appsets.get(appset)
        line = self.manifest.line_of(given, path, line_within) if given else None
        if line and len(self.markers) < MAX_ERRORS:
            self.markers.append({"line": line, "severity": severity, "message": message})
        return line

    def require_readable(self, kind: GroupKind) -> None:
        if kind in self.before.unreadable:
            self.unknown["", f"the instance's {kind.kind}s are not all known: {self.before.unreadable[kind]}"] = None

    def require_claimed(self, appset: ObjectName, state: LiveState) -> None:
        """Files can hold an ApplicationSet without its Applications, whose deletion would then go unseen."""
        stored = self.before.get(APPLICATION_SET, *appset)
        claimed = {each["name"] for each in list_at(stored, "status", "resources")}
        absent = len(claimed - state.owned.get(appset, {}).keys())
        if stored and absent and self.before.imported and self.access.appset(stored):
            self.unknown[appset.name, f"the import lacks {absent:,} of the Applications that its status lists"] = None

    def add_error(self, appset: ObjectName, error: EvaluationStopped, about: Object | None = None) -> None:
        """`about` is the live Application that the error tells of."""
        if not self.may_name(appset) or (about and not self.access.application(about)):
            self.unknown["", HIDDEN] = None
            return
        line = self.mark(appset, "error", error.reason, error.path, error.line)
        where = f", line {line}" if line else ""
        if line and len(self.manifest.texts) > 1:
            where += f" of {self.manifest.source_of(self.overlay.appsets[appset])}"
        self.errors.append(f"ApplicationSet {appset.name}{where}: {error}")

    def add_unknown(self, appset: ObjectName, unknown: EvaluationStopped) -> None:
        key = (appset.name, str(unknown)) if self.may_name(appset) else ("", HIDDEN)
        if key not in self.unknown:
            self.unknown[key] = None
            self.mark(appset, "unknown", unknown.reason, unknown.path, unknown.line)

    def add_warnings(self, evaluation: Evaluation, against_live: bool) -> None:
        name = evaluation.appset.name
        for unknown in evaluation.generation.unknown:
            self.add_unknown(name, unknown)
        for code, message in evaluation.generation.warnings.items():
            if code == AMBIGUOUS_CLUSTER and against_live:
                self.add_unknown(name, EvaluationStopped(message))
            elif self.may_name(name):
                self.warn(code, f"ApplicationSet {name.name}: {message}")
        if name in self.overlay.appsets:
            if fields := evaluation.appset.unknown_fields:
                self.warn("unknown-field", f"ApplicationSet {name.name}: Argo CD has no field {listed(fields)}.")
            if fields := [each for each in evaluation.appset.missing_fields if each.startswith("spec.template.")]:
                message = f"ApplicationSet {name.name}: the API server refuses it without {listed(fields)}."
                self.warn("missing-field", message)

    def add_changes(
        self, changes: list[Change], after: Snapshot, live: LiveApplications, racing: Collection[ObjectName] = ()
    ) -> None:
        cascade = Cascade(after, live, self.access.application, racing)
        changes = cascade.follow(changes)
        self.changes = [change for change in changes if self._may_show(change)]
        if any(change.action != "unchanged" and not self._may_show(change) for change in changes):
            self.unknown["", HIDDEN] = None
        for parent, reason in cascade.unknown:
            if self._may_show(parent):
                self.unknown[parent.appset, reason] = None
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

    def reply(self, instance: str) -> Reply:
        more = [f"and {len(self.errors) - MAX_ERRORS} more errors"] if len(self.errors) > MAX_ERRORS else []
        return {
            "changes": [change.as_row() for change in most_dangerous_first(self.changes)],
            "errors": self.errors[:MAX_ERRORS] + more,
            "unknown": [{"appset": appset, "reason": reason} for appset, reason in self.unknown],
            "warnings": [{"code": code, "message": message} for code, message in self.warnings],
            "findings": [finding_row(instance, finding) for finding in dict.fromkeys(self.findings)],
        }


def finding_row(instance: str, finding: Finding) -> dict[str, str]:
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.message,
        "fix": finding.fix,
    }
