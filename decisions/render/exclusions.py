"""`resource.exclusions` and `resource.inclusions`: the kinds that Argo CD does not look at."""

from typing import Any

from decisions.base.errors import ArgoError, Unknown
from decisions.languages.templates.go.encoding import read_first_document
from inventory.argocd.glob import glob_matches
from inventory.argocd.settings import ArgoSettings
from inventory.caching import bounded_cache
from inventory.kube.objects import list_at

_ALWAYS_EXCLUDED_GROUPS = ("events.k8s.io", "metrics.k8s.io")
_ALWAYS_EXCLUDED_KINDS = (("", "Event"), ("coordination.k8s.io", "Lease"))


def is_excluded(argo: ArgoSettings, group: str, kind: str, server: str) -> bool:
    """Raises Unknown if the answer depends on the cluster's URL, and that is empty."""
    if group in _ALWAYS_EXCLUDED_GROUPS or (group, kind) in _ALWAYS_EXCLUDED_KINDS:
        return True
    exclusions, inclusions = (argo.settings.get(f"resource.{key}", "") for key in ("exclusions", "inclusions"))
    return bool(exclusions or inclusions) and _by_rules(exclusions, inclusions, group, kind, server)


@bounded_cache(65_536)
def _by_rules(exclusions: str, inclusions: str, group: str, kind: str, server: str) -> bool:
    def has_kind(rule: Any) -> bool:
        groups, kinds = list_at(rule, "apiGroups"), list_at(rule, "kinds")
        has_group = not groups or any(glob_matches(str(each), group) for each in groups)
        return has_group and (not kinds or "*" in kinds or kind in kinds)

    def has_cluster(rule: Any) -> bool:
        clusters = list_at(rule, "clusters")
        if not clusters or "*" in clusters:
            return True
        if not server:
            raise Unknown(f"whether Argo CD excludes a {kind} depends on the cluster's URL, which is not known")
        return any(glob_matches(str(each), server) for each in clusters)

    if any(has_kind(rule) and has_cluster(rule) for rule in _rules(exclusions)):
        return True
    included = [rule for rule in _rules(inclusions) if has_cluster(rule)]
    return bool(included) and not any(map(has_kind, included))


@bounded_cache(64)
def _rules(text: str) -> list[Any]:
    rules = read_first_document(text) or []
    if not isinstance(rules, list):
        raise ArgoError("`resource.exclusions` and `resource.inclusions` in argocd-cm must be lists")
    return rules
