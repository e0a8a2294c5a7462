"""What the live resources show of each cluster: the APIs that it serves, and which kinds have namespaces."""

from collections.abc import Iterable
from functools import cache, cached_property

from decisions.impact.plan.target import LiveFleet, TypeInUse
from inventory.kube.objects import GroupKind
from inventory.kube.scopes import is_namespaced


def _scopes(types: Iterable[TypeInUse]) -> dict[GroupKind, bool]:
    # One object without a namespace shows that its kind has none.
    ordered = sorted(types, key=lambda each: not each.namespaced)
    return {GroupKind(each.group, each.kind): each.namespaced for each in ordered}


class ClusterTypes:
    def __init__(self, live: LiveFleet) -> None:
        self._live = live
        self.api_versions = cache(self._api_versions)
        self._scopes_on = cache(lambda server: _scopes(live.types_in_use.get(server, ())))

    def _api_versions(self, server: str) -> tuple[str, ...]:
        types = self._live.types_in_use.get(server, ())
        served = {(f"{each.group}/{each.version}".lstrip("/"), each.kind) for each in types}
        return tuple(sorted({name for version, kind in served for name in (version, f"{version}/{kind}")}))

    @cached_property
    def _scopes_anywhere(self) -> dict[GroupKind, bool]:
        return _scopes({each for types in self._live.types_in_use.values() for each in types})

    def is_namespaced(self, server: str, kind: GroupKind) -> bool | None:
        """Other clusters are looked at last, since that reads every resource."""
        known = self._scopes_on(server).get(kind, is_namespaced(kind))
        return self._scopes_anywhere.get(kind) if known is None else known
