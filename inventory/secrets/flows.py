"""Gives each object of an instance the names for secrets that its ApplicationSets' templates add."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    group_kind,
    list_at,
    object_name,
    text_at,
)
from inventory.secrets.concealer import Concealer
from inventory.secrets.template_names import ANNOTATION, names_in_templates


def further_names(appset: Object, concealer: Concealer) -> frozenset[str]:
    return names_in_templates(appset, concealer.names)


@dataclass(frozen=True, eq=False)
class InstanceConcealer:
    """Gives the concealer for each object of an instance, with the names that its ApplicationSets add."""

    common: Concealer
    appsets: Mapping[ObjectName, Object]

    @cached_property
    def _further(self) -> dict[ObjectName, frozenset[str]]:
        return {name: found for name, obj in self.appsets.items() if (found := further_names(obj, self.common))}

    @cached_property
    def _claimed(self) -> dict[ObjectName, ObjectName]:
        """An export has no owner references, but an ApplicationSet's status names its apps."""
        return {
            ObjectName(name.namespace, text_at(each, "name")): name
            for name in self._further
            for each in list_at(self.appsets[name], "status", "resources")
        }

    @cached_property
    def _of_clusters(self) -> Concealer:
        names = {each for found in self._further.values() for each in found if each.startswith(ANNOTATION)}
        return self.common.with_names(sorted(each.removeprefix(ANNOTATION) for each in names))

    def for_appset(self, appset: Object) -> Concealer:
        return self.common.with_names(sorted(further_names(appset, self.common)))

    def for_object(self, obj: Object) -> Concealer:
        kind, name = group_kind(obj), object_name(obj)
        if kind == APPLICATION:
            owners = (
                ObjectName(name.namespace, text_at(each, "name"))
                for each in list_at(obj, "metadata", "ownerReferences")
            )
            return self.common.with_names(sorted(self._further.get(next(owners, self._claimed.get(name, name)), ())))
        return self.for_appset(obj) if kind == APPLICATION_SET else self._of_clusters if kind == SECRET else self.common

    def is_common_for(self, kind: GroupKind) -> bool:
        """Whether `for_object` would give the common concealer for every object of a kind."""
        return kind != APPLICATION_SET and (kind not in (APPLICATION, SECRET) or not self._further)

    def conceal(self, obj: Object) -> Object:
        return self.for_object(obj).object(obj)
