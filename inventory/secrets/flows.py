"""Follows secrets through an ApplicationSet's template, where they can change their name.

With `password: '{{ .metadata.annotations.mail }}'` the clusters' annotation `mail` is a secret. With
`relay: '{{ .password }}'` the Applications' `relay` is one.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from inventory.kube.objects import (
    APPLICATION,
    APPLICATION_SET,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    group_kind,
    list_at,
    map_at,
    object_name,
    text_at,
)
from inventory.secrets import fields
from inventory.secrets.concealer import Concealer
from inventory.secrets.free_text import TAG, redacted
from inventory.secrets.names import WRAPPERS, SecretNames, Sensitivity
from inventory.secrets.yaml_text import YamlText

_PARAMETER = re.compile(r'\{\{-?\s*(?:index\s+\$?([.\w]+)\s+"([^"]+)"|\$?([-./\w]+))\s*(?:\|[^{}]*)?-?\}\}')
_ANNOTATION = "metadata.annotations."
# The generators give these, and they choose clusters and files.
_NEVER_SECRET = re.compile(r"name|nameNormalized|server|project|cluster|url|path\b.*|metadata\.labels\..*")
_IDENTIFYING = fields.NEVER_HIDDEN - {"secretName"}
_WHOLE_FILES = ("", "helm", "patch")
_SAMPLE = "Sample0value"


def _templated(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Gives each text with a tag, and the name that it stands under."""
    if isinstance(value, dict):
        entry = next((each for key in fields.ENTRY_NAMES if isinstance(each := value.get(key), str)), None)
        for key, item in value.items():
            is_entry = entry is not None and key in fields.ENTRY_VALUES
            yield from _templated(item, str(entry) if is_entry else name if key in WRAPPERS else key)
    elif isinstance(value, list):
        for item in value:
            yield from _templated(item, name)
    elif isinstance(value, str) and "{{" in value:
        parsed = YamlText.read(value) if name in _WHOLE_FILES and ": " in value else None
        yield from _templated(parsed.documents) if parsed else [(name, str(value))]


def _parameter(tag: re.Match[str]) -> str:
    return (f"{tag[1]}.{tag[2]}" if tag[2] else tag[3]).lstrip(".")


def further_names(appset: Object, concealer: Concealer) -> frozenset[str]:
    """Finds the names under which an ApplicationSet, its inputs and its Applications have secrets."""
    parts = [map_at(appset, "spec").get(key) for key in ("template", "templatePatch", "generators")]
    if not concealer.may_hold_secret(str(parts)):
        return frozenset()
    texts, given = list(_templated(parts)), concealer.names
    identifying = " ".join(tag for name, text in texts if name in _IDENTIFYING for tag in TAG.findall(text))
    uses = [(name, text, tag) for name, text in texts for tag in _PARAMETER.finditer(text)]
    found: set[str] = set()
    for _ in range(2):  # a generator's `values` can be a step on the way
        known = SecretNames((*given.patterns, *sorted(found)))
        for name, text, tag in uses:
            parameter = _parameter(tag)
            last = parameter.removeprefix(_ANNOTATION).removeprefix("values.")
            if _NEVER_SECRET.fullmatch(parameter) or re.search(rf"\b{re.escape(last)}\b", identifying):
                continue
            if known.sensitivity(name) is Sensitivity.CERTAIN and tag[0] == text.strip():
                found |= set() if given.sensitivity(last) else {parameter, last}
            elif known.sensitivity(last) and not given.sensitivity(name) and name not in (*_IDENTIFYING, *_WHOLE_FILES):
                is_found_anyway = _SAMPLE not in redacted(text.replace(tag[0], _SAMPLE))  # as in a URL
                found |= set() if is_found_anyway else {name}
    return frozenset(each for each in found if "*" not in each and re.search(r"\w", each))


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
        names = {each for found in self._further.values() for each in found if each.startswith(_ANNOTATION)}
        return self.common.with_names(sorted(each.removeprefix(_ANNOTATION) for each in names))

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
