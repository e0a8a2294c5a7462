"""Finds what a kustomization, or the configuration of a built-in plugin, refers to."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qs

from decisions.base.errors import ArgoError
from inventory.formats.yaml_reader import InputError, load_yaml_documents
from inventory.kube.objects import Object

Role = Literal["resource", "plugin", "file"]

_FILE_LISTS = ("crds", "configurations", "patchesStrategicMerge", "paths", "additionalValuesFiles")
_FILE_KEYS = ("path", "targetFilePath", "valuesFile")
_GIT_URL = re.compile(r"(?i)(?:git::)?((?:https?|ssh|file)://[^/]*/|[\w.-]+@[^:/]+[:/]|github\.com[:/])([^?]*)\??(.*)")


class Reference(NamedTuple):
    role: Role
    holder: Any  # the list or map that has it, so that it can be replaced
    key: str | int
    prefix: str = ""  # a generator's `name=`

    @property
    def text(self) -> str:
        return str(self.holder[self.key])[len(self.prefix) :]

    @property
    def is_inline(self) -> bool:
        return "\n" in self.text or self.text.startswith("{")

    @property
    def is_remote(self) -> bool:
        return re.match(r"(?i)(git::)?([a-z]+://|[\w.-]+@[^:/]+:|git@|github\.com[:/])", self.text) is not None

    def replace(self, text: str) -> None:
        self.holder[self.key] = self.prefix + text


class RemoteBase(NamedTuple):
    url: str
    revision: str
    path: str
    may_be_file: bool  # the URL does not tell


class HelmChart(NamedTuple):
    name: str
    repository: str
    version: str
    home: str
    entry: Object

    @property
    def folder(self) -> str:
        """Gives where kustomize looks for the chart before it would pull it."""
        versioned = f"{self.name}-{self.version}/" if self.repository and self.version else ""
        return f"{self.home}/{versioned}{self.name}"


def keys_for(holder: Any, *names: str) -> list[str]:
    """Lists the keys that kustomize takes for these fields: it ignores letter case."""
    wanted = {name.casefold() for name in names}
    return [key for key in holder if str(key).casefold() in wanted] if isinstance(holder, dict) else []


def _values(holder: Any, *names: str) -> list[Any]:
    return [holder[key] for key in keys_for(holder, *names)]


def _items(holder: Any, *names: str) -> list[Any]:
    return [item for value in _values(holder, *names) if isinstance(value, list) for item in value]


def _text(holder: Any, *names: str) -> str:
    values = {str(value) for value in _values(holder, *names) if value}
    if len(values) > 1:
        raise ArgoError(f"a kustomization gives `{names[0]}` twice")
    return values.pop() if values else ""


def _in_lists(role: Role, holder: Any, *names: str) -> Iterator[Reference]:
    for entries in _values(holder, *names):
        if isinstance(entries, list):
            yield from (Reference(role, entries, at) for at, each in enumerate(entries) if isinstance(each, str))


def _at_keys(holder: Any, *names: str) -> Iterator[Reference]:
    return (
        Reference("file", holder, key)
        for key in keys_for(holder, *names)
        if holder[key] and isinstance(holder[key], str)
    )


def references(document: Any) -> Iterator[Reference]:
    yield from _in_lists("resource", document, "resources", "bases", "components")
    yield from _in_lists("plugin", document, "generators", "transformers", "validators")
    parts = _items(document, "patches", "patchesJson6902", "replacements", "helmCharts") + _values(document, "openapi")
    for holder in (document, *parts):
        yield from _in_lists("file", holder, *_FILE_LISTS)
        yield from _at_keys(holder, *_FILE_KEYS)
    yield from _in_lists("file", document, "patches")
    for old_chart in _items(document, "helmChartInflationGenerator"):
        yield from _at_keys(old_chart, "values")
    for generator in (document, *_items(document, "configMapGenerator", "secretGenerator")):
        yield from _in_lists("file", generator, "envs")
        yield from _at_keys(generator, "env")
        for each in _in_lists("file", generator, "files"):
            yield each._replace(prefix=each.text[: each.text.find("=") + 1])


def helm_charts(document: Any) -> list[HelmChart]:
    entries, settings = _items(document, "helmCharts"), _values(document, "helmGlobals")
    if _text(document, "kind") == "HelmChartInflationGenerator":
        entries, settings = [document], [document]
    old = _items(document, "helmChartInflationGenerator")
    homes = {home for each in (*settings, *old) if (home := _text(each, "chartHome"))}
    if len(homes) > 1:
        raise ArgoError("a kustomization gives `chartHome` twice")
    home = homes.pop() if homes else "charts"
    return [
        HelmChart(
            _text(each, "name", "chartName"),
            _text(each, "repo", "chartRepoUrl"),
            _text(each, "version", "chartVersion"),
            home,
            each,
        )
        for each in (*entries, *old)
        if isinstance(each, dict)
    ]


def plugin_configurations(text: str | bytes) -> list[Object]:
    try:
        pending = load_yaml_documents(text, allow_duplicate_keys=True)
    except InputError as error:
        raise ArgoError(f"a generator or transformer cannot be read: {error}") from None
    found = []
    while pending:
        document = pending.pop(0)
        if isinstance(document, list):
            pending[:0] = document
        elif isinstance(document, dict) and str(document.get("kind")).endswith("List"):
            pending[:0] = _items(document, "items")
        elif isinstance(document, dict):
            found.append(document)
    return found


def remote_base(text: str) -> RemoteBase | None:
    """Splits a URL into repository, revision and directory. Gives None for the URL of a single file."""
    found = _GIT_URL.fullmatch(text)
    if found is None:
        return None
    host, path, query = found.groups()
    if host.lower().startswith("github.com"):
        host = "https://github.com/"
    parameters = parse_qs(query)
    revision = (parameters.get("ref") or parameters.get("version") or [""])[0]
    for marked in (r"(.*?_git/[^/]+)/*(.*)", r"(.*?)//(.*)", r"(.*?\.git)(?:/|$)(.*)"):
        if parts := re.fullmatch(marked, path):
            return RemoteBase(host + parts[1], revision, parts[2], False)
    is_http = text.lower().startswith("http")
    if is_http and path.endswith((".yaml", ".yml", ".json")):
        return None
    segments = path.split("/")
    size = len(segments) if host.startswith("file:") else 2
    return RemoteBase(host + "/".join(segments[:size]), revision, "/".join(segments[size:]), is_http)
