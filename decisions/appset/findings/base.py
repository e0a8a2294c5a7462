"""A finding with its place in the ApplicationSet."""

from dataclasses import dataclass

from decisions.base.errors import FieldPath
from inventory.argocd.finding import Finding
from inventory.kube.objects import Object

LEFT_ALONE = "Argo CD neither creates, updates nor deletes those Applications; the others proceed."


@dataclass(frozen=True)
class TemplateFinding:
    finding: Finding
    path: FieldPath = ()
    fixed_spec: Object | None = None  # where the fix is mechanical
