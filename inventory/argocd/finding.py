"""Findings, which are the results of checks, and the registry of their codes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

Severity = Literal["error", "warning"]

# Every declared finding code, with its severity.
SEVERITIES: dict[str, Severity] = {}


def finding_code(code: str, severity: Severity) -> str:
    """Declares a finding code. Declare it once, beside its check."""
    SEVERITIES[code] = severity
    return code


class Subject(NamedTuple):
    """The object that a finding is about; whoever may see it may see the finding."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(part for part in self if part)

    @classmethod
    def parse(cls, text: str) -> "Subject":
        """Reads `Kind/namespace/name` or `Kind/name`."""
        kind, _, rest = text.partition("/")
        namespace, slash, name = rest.partition("/")
        return cls(kind, namespace, name) if slash else cls(kind, "", rest)


@dataclass(frozen=True)
class Finding:
    """One problem that a check found, with its fix."""

    code: str
    subject: Subject
    message: str  # the cause in one sentence, then what Argo CD does about it
    fix: str  # YAML or a command to paste, where there is one
    # Set where the texts above name clusters: the wording for a viewer who may not see every cluster.
    guarded_message: str = ""
    guarded_fix: str = ""
    also_about: tuple[Subject, ...] = ()  # further objects that it names; a viewer gets those that they may see

    @property
    def severity(self) -> Severity:
        """The declared severity of the code; `error` for a code that was never declared."""
        return SEVERITIES.get(self.code, "error")


class MistakeRow(TypedDict):
    """A finding, with its fix."""

    instance: str
    code: str
    severity: Severity
    object: str
    message: str
    fix: str


def finding_row(instance: str, finding: Finding) -> MistakeRow:
    return {
        "instance": instance,
        "code": finding.code,
        "severity": finding.severity,
        "object": str(finding.subject),
        "message": finding.message,
        "fix": finding.fix,
    }
