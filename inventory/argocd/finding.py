"""What every check gives back."""

from dataclasses import dataclass
from typing import NamedTuple

ERROR_CODES = frozenset(
    {
        *(f"decision-{each}" for each in ("kind-not-resource", "configmap-missing", "resource-missing", "namespace")),
        *(f"decision-{each}" for each in ("list-key", "match-key", "forbidden")),
        *("clusterset-unbound", "placement-misconfigured", "list-value-not-string", "duplicate-app-name"),
        *("appset-error", "replicas-invalid", "replicas-no-target", "unknown-destination"),
    }
)
WARNING_CODES = frozenset(
    {
        "decision-empty",
        "decision-cluster-unknown",
        "decision-split",
        "placement-no-outage-toleration",
        "sync-policy-ignored",
        "template-unresolved",
        "shared-resource",
        "deprecated-api",
    }
)


class Subject(NamedTuple):
    """The object that a finding is about; whoever may see it may see the finding."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(part for part in self if part)


@dataclass(frozen=True)
class Finding:
    code: str
    subject: Subject
    message: str  # the cause in one sentence, then what Argo CD does about it
    fix: str  # YAML or a command to paste, where there is one
    # Set where the texts above name clusters: the wording for a viewer who may not see every cluster.
    guarded_message: str = ""
    guarded_fix: str = ""

    @property
    def severity(self) -> str:
        return "warning" if self.code in WARNING_CODES else "error"
