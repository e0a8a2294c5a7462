"""A finding, with where on the chain it sits."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from inventory.argocd.finding import Finding
from inventory.kube.objects import Object

NAMED_AT_MOST = 10


class Link(StrEnum):
    CLUSTER_SET = "set"
    BINDING = "binding"
    PLACEMENT = "placement"
    DECISION = "decision"
    GENERATOR = "generator"
    SECRET = "secret"


@dataclass(frozen=True)
class Diagnosis:
    finding: Finding
    link: Link
    # Where the fix is mechanical: the objects that, laid over the snapshot, apply it.
    repaired: list[Object] = field(default_factory=list)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - NAMED_AT_MOST} more" if len(names) > NAMED_AT_MOST else ""
    return ", ".join(f"`{name}`" for name in names[:NAMED_AT_MOST]) + more
