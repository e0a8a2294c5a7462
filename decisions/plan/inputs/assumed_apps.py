"""Works out which folders an ApplicationSet can deploy, when its parameters are not known."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from typing import NamedTuple

import orjson

from decisions.plan.inputs.roots import APPS_CHART
from decisions.render.layout import joined
from inventory.argocd.generators import generators_of, leaves
from inventory.kube.objects import APPLICATION, Object, dig, list_at, map_at, object_name, text_at

_TAG = re.compile(r"(\{\{.*?\}\})", re.DOTALL)
_FIELD = re.compile(r"\{\{\s*\.?([\w.]+)\s*\}\}")
_ONLY_SET_VALUES = {
    "helm": ("values", "valuesObject", "parameters", "releaseName"),
    "kustomize": ("images", "namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "replicas"),
}
_MAX_PATHS = 1000
_NAME_LENGTH = 46  # with its number, a name must be short enough for a Helm release


class AssumedApp(NamedTuple):
    """A made-up Application for all that an ApplicationSet generates with one folder."""

    folder: str
    application: Object
    is_likely: (
        bool  # false if a tag would have to stand for several folders' names, or for none, or stands in an option
    )


def assumed_apps(appset: Object, directories: Collection[str]) -> list[AssumedApp] | None:
    """Gives one for each folder that the template can name. None if more of what it reads depends on a parameter."""
    spec = map_at(appset, "spec", "template", "spec")
    sources = [map_at(each) for each in list_at(spec, "sources")] or [map_at(spec, "source")]
    varying = [each for each in sources if "{{" in text_at(each, "path")]
    if (
        len(varying) > 1
        or _has_tags(list(map(_what_names_files, sources)))
        or any(each.get("chart") == APPS_CHART for each in sources)
        or _alters_its_sources(appset)
    ):
        return None
    chosen = varying[0] if varying else next((each for each in sources if each.get("path")), sources[0])
    patterns = _patterns(appset, text_at(chosen, "path"))
    if patterns is None:
        return None
    folders = {each: True for each in patterns if "*" not in each}
    for pattern in (each for each in patterns if "*" in each):
        for folder in directories:
            if fnmatchcase(folder, pattern) or fnmatchcase(f"{folder}/", pattern):
                folders[folder] = folders.get(folder, False) or folder.count("/") == pattern.count("/")
    found, can_be_rendered = [], not _has_tags([{**each, "path": ""} for each in sources])
    for number, (folder, is_likely) in enumerate(sorted(folders.items()), 1):
        own = [{**each, "path": folder} if each is chosen and varying else each for each in sources]
        cluster = f"any cluster with {folder}/" if varying else "its clusters"
        found.append(AssumedApp(folder, _application(appset, number, own, cluster), is_likely and can_be_rendered))
    return found


def _has_tags(value: object) -> bool:
    return b"{{" in orjson.dumps(value)


def _what_names_files(source: Object) -> Object:
    """Leaves out its `path`, and the options that only set values."""
    tools = {tool: {**map_at(source, tool), **dict.fromkeys(keys)} for tool, keys in _ONLY_SET_VALUES.items()}
    return {**source, "path": "", **tools}


def _alters_its_sources(appset: Object) -> bool:
    nodes = generators_of(appset)
    overrides = (map_at(each.spec, "template", "spec") for each in (*nodes, *leaves(nodes)))
    return bool(dig(appset, "spec", "templatePatch")) or any(
        each.get("sources") or any(map_at(each, "source").values()) for each in overrides
    )


def _patterns(appset: Object, path: str) -> set[str] | None:
    """Fills in the path in every possible way, with `*` for what only a cluster can tell."""
    parts = _TAG.split(path)
    if not all(map(_FIELD.fullmatch, parts[1::2])) or re.search(r"[*?\[]", "".join(parts[::2])):
        return None
    choices = [_values(appset, part.strip("{} \t\n.")) if at % 2 else {part} for at, part in enumerate(parts)]
    if prod(map(len, choices)) > _MAX_PATHS:
        return None
    patterns = {joined("", "".join(each)) for each in product(*choices)}
    return None if any(each.startswith("*") or "{{" in each for each in patterns) else patterns


def _values(appset: Object, key: str) -> set[str]:
    """Lists what a parameter can be. Only those under `values` are written in the ApplicationSet itself."""
    found = []
    for node in leaves(generators_of(appset)):
        if not key.startswith("values.") or node.kind not in ("clusters", "list") or node.spec.get("elementsYaml"):
            return {"*"}
        for holder in (node.spec, *map(map_at, list_at(node.spec, "elements"))):
            found += [holder.get(key), dig(holder, "values", key.removeprefix("values."))]
    return {re.sub(r"\*+", "*", _FIELD.sub("*", str(each))) for each in found if each is not None} or {"*"}


def _application(appset: Object, number: int, sources: list[Object], cluster: str) -> Object:
    spec, own = map_at(appset, "spec", "template", "spec"), object_name(appset)
    name = re.sub("[^a-z0-9]+", "-", own.name.lower())[:_NAME_LENGTH].strip("-")
    return {
        "apiVersion": appset["apiVersion"],
        "kind": APPLICATION.kind,
        "metadata": {"name": f"{name}-{number}", "namespace": own.namespace},
        "spec": {
            "project": "",
            **({"sources": sources} if spec.get("sources") else {"source": sources[0]}),
            "destination": {
                "name": cluster,
                "namespace": _TAG.sub("unknown", text_at(spec, "destination", "namespace")),
            },
            "syncPolicy": map_at(spec, "syncPolicy"),
        },
    }
