"""A finding, with where on the chain it sits."""

from dataclasses import dataclass, field
from enum import StrEnum

from inventory.argocd.finding import Finding
from inventory.kube.objects import Object


class ChainLink(StrEnum):
    CLUSTER_SET = "set"
    BINDING = "binding"
    PLACEMENT = "placement"
    DECISION = "decision"
    GENERATOR = "generator"
    SECRET = "secret"


@dataclass(frozen=True)
class Diagnosis:
    finding: Finding
    link: ChainLink
    # Where the fix is mechanical: the objects that, laid over the snapshot, apply it.
    repaired: list[Object] = field(default_factory=list)
