"""Rewrites an ApplicationSet into what an older Argo CD makes of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from decisions.appset.model import AppSet
from decisions.base.errors import ArgoError, path_text
from decisions.languages.templates.go.values import deep_copy
from inventory.argocd import versions
from inventory.argocd.generators import generators_of, leaves
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.versions import Behaviour, release_text
from inventory.kube.objects import Object, list_at
from inventory.warnings import Caveat, WarningCode

FIELD_IGNORED = WarningCode("field-ignored")

_FUNCTIONS = {
    versions.YAML_FUNCTIONS: "toYaml|fromYaml|fromYamlArray",
    versions.SLUGIFY: "slugify",
}


class _NewerField(NamedTuple):
    holder: Object
    key: str
    path: str
    behaviour: Behaviour


def _newer_fields(spec: Object) -> Iterator[_NewerField]:
    for key, behaviour in (
        ("templatePatch", versions.TEMPLATE_PATCH),
        ("ignoreApplicationDifferences", versions.IGNORE_APPLICATION_DIFFERENCES),
    ):
        if key in spec:
            yield _NewerField(spec, key, f"spec.{key}", behaviour)
    generators = generators_of({"spec": spec})
    for node in leaves(generators):
        if node.kind == "clusters" and node.spec.get("flatList"):
            yield _NewerField(node.spec, "flatList", path_text((*node.path, "flatList")), versions.FLAT_LIST)
    if spec.get("applyNestedSelectors"):
        return
    for nested in (child for top in generators for child in top.children if child.children):
        for index, entry in enumerate(list_at(nested.spec, "generators")):
            if isinstance(entry, dict) and entry.get("selector"):
                path = path_text((*nested.path, "generators", index, "selector"))
                yield _NewerField(entry, "selector", path, versions.NESTED_SELECTORS)


def has_nested_selector(appset: AppSet) -> bool:
    """Tells whether it has a selector that Argo CD 2 ignores and Argo CD 3 applies."""
    return any(each.behaviour is versions.NESTED_SELECTORS for each in _newer_fields(appset.spec))


def as_read_by(argo: ArgoSettings, appset: AppSet) -> tuple[AppSet, list[Caveat]]:
    """Drops the fields that this version ignores, with a warning for each. An unknown version counts as the newest."""
    if argo.version is None or all(argo.has(each.behaviour) for each in _newer_fields(appset.spec)):
        return appset, []
    spec, warnings = deep_copy(appset.spec), []
    for holder, key, path, behaviour in list(_newer_fields(spec)):
        if not argo.has(behaviour):
            del holder[key]
            remedy = "set `applyNestedSelectors: true`" if key == "selector" else "upgrade"
            message = (
                f"Argo CD {argo.version.text} ignores `{path}`, which counts from {release_text(behaviour.since)} on"
            )
            warnings.append(FIELD_IGNORED.warning(f"{message}; {remedy}."))
    return replace(appset, spec=spec), warnings


def missing_function(argo: ArgoSettings, appset: AppSet) -> ArgoError | None:
    """Finds a template function that this version does not have."""
    for behaviour, names in _FUNCTIONS.items():
        if appset.spec.get("goTemplate") and argo.has(behaviour) is False:
            found = re.search(rf"\{{\{{-?(?:[^{{}}]{{0,1000}}[\s(|])?({names})\b", str(appset.spec))
            if found:
                reason = f"the function `{found[1]}` exists only from Argo CD {release_text(behaviour.since)} on"
                return ArgoError(reason, ("spec", "template"))
    return None
