"""Which fields of an object Argo CD ignores, by its Application's `ignoreDifferences` and by those of argocd-cm."""

from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from decisions.base.errors import Unknown
from decisions.languages import jq
from decisions.languages.removal import remove_by_jq, remove_by_pointer
from decisions.plan.judge.objects import ObjectKey
from inventory.argocd.customizations import RULE_LISTS, ignored_everywhere
from inventory.argocd.glob import glob_matches
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import sync_option
from inventory.kube.objects import Object, dig, list_at, text_at

_ABSENT: Any = object()


class IgnoredFields(NamedTuple):
    """The rules that match one object."""

    removers: tuple[tuple[str, str], ...] = ()  # the name of the rule's list, and its item; in Argo CD's order

    @property
    def is_partly_unknown(self) -> bool:
        """Whether Argo CD may ignore more than `without` removes."""
        try:
            for expression in (text for way, text in self.removers if way == "jqPathExpressions"):
                jq.paths(expression, None)
        except Unknown:
            return True
        return any(way == "managedFieldsManagers" for way, _ in self.removers)

    def without(self, obj: Object) -> Object:
        result = deepcopy(obj) if self.removers else obj
        for way, text in self.removers:
            if way == "jsonPointers":
                remove_by_pointer(result, text)
            elif way == "jqPathExpressions":
                with suppress(Unknown):
                    remove_by_jq(result, text)
        return result

    def taken_from(self, source: Object, target: Object) -> Object:
        """Gives `target`, with the ignored fields as `source` has them."""
        result = _merged(source, self.without(source), target, self.without(target))
        return result if isinstance(result, dict) else {}


def _merged(source: Any, bare_source: Any, target: Any, bare_target: Any) -> Any:
    """The bare values lack the ignored fields. Where the items of two lists cannot be paired, nothing is ignored."""
    sides = source, bare_source, target, bare_target
    if source == bare_source and target == bare_target:
        return target
    if bare_source == bare_target:
        return source
    if all(isinstance(each, dict) or each is _ABSENT for each in sides):
        maps: list[Object] = [{} if each is _ABSENT else each for each in sides]
        members = {key: _merged(*(each.get(key, _ABSENT) for each in maps)) for key in maps[2] | maps[0]}
        kept = {key: value for key, value in members.items() if value is not _ABSENT}
        return kept if kept or target == {} else _ABSENT
    if all(isinstance(each, list) and len(each) == len(target) for each in (target, *sides)):
        pairs = zip(*sides, strict=True)
        items = [_merged(*each) if dig(each[0], "name") == dig(each[2], "name") else each[2] for each in pairs]
        return [{} if each is _ABSENT else each for each in items]
    return target


def is_for(rule: Object, key: ObjectKey) -> bool:
    return (
        glob_matches(text_at(rule, "group"), key.group)
        and glob_matches(text_at(rule, "kind"), key.kind)
        and text_at(rule, "name") in ("", key.name)
        and text_at(rule, "namespace") in ("", key.namespace)
    )


class IgnoreRules:
    def __init__(self, application: Object, argo: ArgoSettings) -> None:
        self._rules = [*list_at(application, "spec", "ignoreDifferences"), *ignored_everywhere(argo.settings)]
        # Otherwise they count only when Argo CD compares, and a sync applies every field.
        self.are_respected = sync_option(application, "RespectIgnoreDifferences") == "true"

    def of(self, key: ObjectKey) -> IgnoredFields:
        matching = (each for each in self._rules if is_for(each, key))
        return IgnoredFields(
            tuple((way, str(text)) for each in matching for way in RULE_LISTS for text in list_at(each, way))
        )
