"""Collects what a plan says of an instance as a whole, each thing with the rights that it takes to be told."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from decisions.base.errors import EvaluationStopped, FieldPath, Unknown
from decisions.plan.inputs.manifest import Manifest
from decisions.plan.model import Doubt, Fate, Marker, Part, Present, ProblemRow, Right, doubt
from inventory.argocd.finding import Finding, finding_row
from inventory.kube.objects import APPLICATION_SET, GroupKind, Object, ObjectName, object_name, text_at
from inventory.warnings import WarningCode

HIDDEN = doubt(
    "the change also reaches Applications or ApplicationSets that you may not see", "Ask someone who may see them all"
)
_ASK_ARGO_CD = "`argocd appset generate` shows what Argo CD makes of it"


def _right(of: Literal["app", "appset", "everything"], instance: str, name: ObjectName, project: str) -> Right:
    return Right(of=of, instance=instance, namespace=name.namespace, name=name.name, project=project)


def right_to_app(instance: str, name: ObjectName, project: str) -> Right:
    return _right("app", instance, name, project or "default")


def right_to_everything(instance: str) -> Right:
    return _right("everything", instance, ObjectName("", ""), "")


@dataclass
class Report:
    present: Present
    manifest: Manifest
    given: dict[ObjectName, Object]  # the ApplicationSets that the change itself brings
    parts: dict[object, Part] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)  # ApplicationSets, by name
    is_frozen: bool = False  # one that the change reaches fails already, and so changes nothing for now

    def __post_init__(self) -> None:
        self.before, self.access = self.present.snapshot, self.present.access

    def sees_stored(self, appset: ObjectName) -> bool:
        stored = self.before.get(APPLICATION_SET, *appset)
        return stored is None or self.access.appset(stored)

    def may_name(self, appset: ObjectName) -> bool:
        return appset in self.given or self.sees_stored(appset)

    def part(self, appset: ObjectName | None = None, app: Object | None = None) -> Part:
        """Gives the part for what concerns this ApplicationSet and this live Application."""
        instance, needs = self.present.instance, []
        if self.access.everything:  # then the messages were worded to name anything
            needs.append(right_to_everything(instance))
        elif appset and appset not in self.given and (stored := self.before.get(APPLICATION_SET, *appset)):
            project = text_at(stored, "spec", "template", "spec", "project")
            needs.append(_right("appset", instance, appset, project))
        if app and not self.access.everything:
            needs.append(right_to_app(instance, object_name(app), text_at(app, "spec", "project")))
        return self.parts.setdefault(str(needs), {"needs": needs})

    def warn(self, code: WarningCode, message: str, appset: ObjectName | None = None) -> None:
        self.part(appset).setdefault("warnings", []).append(code.warning(message))

    def add_doubt(self, found: Doubt, appset: ObjectName | None = None, app: Object | None = None) -> None:
        self.part(appset, app).setdefault("doubts", []).append(found)

    def add_unknown(self, appset: ObjectName, unknown: Unknown, remedy: str = _ASK_ARGO_CD) -> None:
        self.doubted.add(appset.name)
        self.add_doubt(doubt(str(unknown), remedy, appset=appset.name), appset)
        self.mark(appset, {"line": unknown.line, "severity": "unknown", "message": unknown.reason}, unknown.path)

    def add_error(self, appset: ObjectName, error: EvaluationStopped, about: Object | None = None) -> None:
        """`about` is the live Application that it concerns."""
        line = self.mark(appset, {"line": error.line, "severity": "error", "message": error.reason}, error.path, about)
        where = f", line {line}" if line else ""
        if line and len(self.manifest.texts) > 1:
            where += f" of {self.manifest.source_of(self.given[appset])}"
        self.part(appset, about).setdefault("errors", []).append(f"ApplicationSet {appset.name}{where}: {error}")

    def add_finding(self, finding: Finding, appset: ObjectName | None = None, path: FieldPath | None = None) -> None:
        self.part(appset).setdefault("findings", []).append(finding_row(self.present.instance, finding))
        if appset and path is not None:
            message = f"{finding.code}: {finding.message}"
            self.mark(appset, {"line": 0, "severity": finding.severity, "message": message}, path)

    def add_problems(self, findings: Iterable[Finding], fate: Fate, appset: ObjectName | None = None) -> None:
        for each in findings:
            row: ProblemRow = {**finding_row(self.present.instance, each), "fate": fate}
            self.part(appset).setdefault("problems", []).append(row)

    def mark(self, appset: ObjectName, marker: Marker, path: FieldPath, about: Object | None = None) -> int | None:
        """Marks a field of a given ApplicationSet, and gives its line. The marker's own line is within that field."""
        given = self.given.get(appset)
        line = self.manifest.line_of(given, path, marker["line"]) if given else None
        if line:
            self.part(appset, about).setdefault("markers", []).append({**marker, "line": line})
        return line

    def require_readable(self, kind: GroupKind) -> None:
        if kind in self.before.unreadable:
            cause = f"the instance's {kind.kind}s are not all known: {self.before.unreadable[kind]}"
            self.add_doubt(doubt(cause, "Mend that, and sync or import again"))

    def keep_doubts_of(self, other: "Report") -> None:
        for key, part in other.parts.items():
            own = self.parts.setdefault(key, {"needs": part["needs"]})
            own.setdefault("doubts", []).extend(each for each in part.get("doubts", ()) if not each["code"])
