"""Puts a chart's files together with its dependencies, in place of `helm dependency build`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import orjson

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.base.memo import Remembered, memoized
from decisions.git.tree import Tree
from decisions.languages.semver import satisfies
from decisions.languages.templates.go.encoding import read_first_document
from decisions.languages.templates.inspection import Keys, inspected_values
from decisions.render import archives
from decisions.render.chart_repositories import ChartRepositories
from decisions.render.downloads import shown
from decisions.render.layout import Blob, Layout, as_text, files_below, joined, located
from decisions.render.traits import Traits, traits_of
from inventory.kube.objects import Object, dig, list_at, text_at

_MAX_NESTING = 8
_ALIAS = re.compile(r"(?:@|alias:)(.*)")


class Chart(NamedTuple):
    layout: Layout
    traits: Traits


def _document(tree: Tree, directory: str, name: str) -> Any:
    path = joined(directory, name)
    return read_first_document(tree.read(path)) if path in tree.files else None


def _listed(tree: Tree, directory: str, *names: str) -> list[Object]:
    entries = next(filter(None, (list_at(_document(tree, directory, name), "dependencies") for name in names)), [])
    return [each for each in entries if isinstance(each, dict)]


def dependencies_of(tree: Tree, directory: str) -> list[Object]:
    return _listed(tree, directory, "requirements.yaml", "Chart.yaml")


def local_path(dependency: Object, directory: str) -> str | None:
    repository = text_at(dependency, "repository")
    if not repository.startswith("file://"):
        return None
    if repository.startswith("file:///"):
        raise Unknown(f"the dependency `{repository[:200]}` is outside the repository")
    return joined(directory, repository.removeprefix("file://"))


def _version(entry: Any) -> str:
    return str(dig(entry, "version") or "")


class Charts:
    def __init__(self, repositories: ChartRepositories) -> None:
        self._repositories, self._memo = repositories, Remembered()

    @memoized
    def chart(self, tree: Tree, directory: str, *, with_dependencies: bool = True) -> Chart:
        layout = Layout()
        layout.add_directory("")
        _add_files(layout, "", tree, directory)
        if with_dependencies:
            self._add_dependencies(layout, tree, directory)
        traits = Traits.NONE
        for name, blob in layout.files.items():
            traits |= self.traits(name, blob)
        return Chart(layout, traits)

    def traits(self, name: str, blob: Blob) -> Traits:
        kind = re.sub(r"^(?:.*/)?(charts)/[^/]*(\.tgz)$|^.*/", r"\1/\2", name)
        return self._memo.get(("traits", kind, blob.id), lambda: _inspect(name, blob.read(), [archives.MAX_BYTES], 0))

    def inspected(self, chart: Chart) -> set[Keys]:
        """Finds the values on whose content the chart, or one of its dependencies, decides something."""
        files = ((name, blob.read()) for name, blob in chart.layout.files.items())
        templates = (as_text(content) for name, content in files_within(files) if is_template(name, content))
        return self._memo.get(("inspected", chart.layout.id), lambda: inspected_values(templates))

    def without_outside_schemas(self, layout: Layout) -> Layout:
        """Empties each schema that refers outside the chart, for a Helm that cannot be told to skip them."""
        names = [name for name, blob in layout.files.items() if Traits.OUTSIDE_SCHEMA in self.traits(name, blob)]
        if packed := next((each for each in names if each.endswith(".tgz")), None):
            raise Unknown(f"the schema in a chart's {packed} refers to something outside it")
        return layout.with_files(dict.fromkeys(names, Blob.of(b"{}"))) if names else layout

    def _add_dependencies(self, layout: Layout, tree: Tree, directory: str) -> None:
        """Adds them all if one is missing, since only then does the repo server build them."""
        files, wanted = layout.files, dependencies_of(tree, directory)
        present = self._subcharts(files) if wanted else {}
        if all(text_at(each, "name") in present.values() for each in wanted):
            return
        for subchart in present:
            files.pop(subchart, None)  # an archive; a folder stays
        lock = _listed(tree, directory, "Chart.lock", "requirements.lock")
        for dependency in _locked(*self._without_aliases(wanted, lock)):
            name, repository = text_at(dependency, "name"), text_at(dependency, "repository")
            if not re.fullmatch(r"[\w.-]+", name):
                raise ArgoError(f"`{name[:100]}` is not the name of a chart")
            if (path := local_path(dependency, directory)) is not None:
                real = located(tree, path)
                metadata = _document(tree, real, "Chart.yaml")
                if metadata is None or not satisfies(_version(dependency) or "*", _version(metadata)):
                    raise ArgoError(f"`{path}` has no chart {name} in version `{_version(dependency)}`")
                _add_files(layout, f"charts/{name}-{_version(metadata)}/", tree, real)
            elif repository:
                version, archive = self._repositories.archive(repository, name, _version(dependency))
                files[f"charts/{name}-{version}.tgz"] = self._memo.get(archive, partial(Blob.of, archive))

    def _without_aliases(self, wanted: list[Object], lock: list[Object]) -> tuple[list[Object], list[Object]]:
        """Puts the URL in place of each `@name` and `alias:name`."""
        lock = [self._without_alias(each, "") for each in lock]
        urls = [text_at(each, "repository") for each in lock] if len(lock) == len(wanted) else [""] * len(wanted)
        return list(map(self._without_alias, wanted, urls)), lock

    def _without_alias(self, dependency: Object, locked: str) -> Object:
        """Helm writes the URL into the lock file, and builds only while the name stands for that one."""
        alias = _ALIAS.fullmatch(text_at(dependency, "repository"))
        if alias is None:
            return dependency
        try:
            url = self._repositories.url_of(alias[1])
        except Unknown:
            if not locked:
                raise
            url = locked
        if locked and url.rstrip("/") != locked.rstrip("/"):
            raise Unknown(
                f"`{alias[0][:100]}` is {shown(url)} here, but {shown(locked)} in the chart's lock file. "
                "Give the name the URL that it has in Argo CD, or run `helm dependency update`"
            )
        return {**dependency, "repository": locked or url}

    def _subcharts(self, files: dict[str, Blob]) -> dict[str, str]:
        """Gives the names of the charts in `charts/`, by their paths."""
        found = {}
        for path, blob in files.items():
            if re.fullmatch(r"charts/[^/_.][^/]*/Chart\.yaml", path):
                found[path.removesuffix("/Chart.yaml")] = text_at(read_first_document(blob.read()), "name")
            elif re.fullmatch(r"charts/[^/_.][^/]*\.tgz", path):
                found[path] = text_at(_document(archives.unpack(blob.read()), "", "Chart.yaml"), "name")
        return found


def _add_files(layout: Layout, prefix: str, tree: Tree, directory: str) -> None:
    for name, real in files_below(tree, directory):
        if real is None:
            layout.add_broken_link(prefix + name)  # Helm fails on it, unless .helmignore leaves out its folder
        else:
            layout.files[prefix + name] = Blob.at(tree, real)


def _locked(wanted: list[Object], lock: list[Object]) -> list[Object]:
    def fits(dependency: Object, locked: Object) -> bool:
        is_same = all(text_at(dependency, key) == text_at(locked, key) for key in ("name", "repository"))
        asked, pinned = _version(dependency), _version(locked)
        return is_same and (asked == pinned or satisfies(asked or "*", pinned))

    if lock and (len(lock) != len(wanted) or not all(map(fits, wanted, lock))):
        raise ArgoError("the chart's lock file is out of step with its dependencies; run `helm dependency update`")
    return lock or wanted


def _inspect(name: str, content: bytes, bytes_left: list[int], depth: int) -> Traits:
    """Finds a file's traits, and refuses what would make Helm read something outside the chart."""
    base = name.rpartition("/")[2]
    if base.endswith(".tgz") and "charts/" in name:
        tree, traits = archives.unpack(content), Traits.NONE
        bytes_left[0] -= sum(tree.files.values()) + 1024 * len(tree.files)
        if bytes_left[0] < 0 or depth > _MAX_NESTING:
            raise LimitExceeded(f"the archives within {name} are too large or too deep")
        for path in tree.files:
            traits |= _inspect(path, tree.load(path), bytes_left, depth + 1)
        return traits
    if base == "Chart.yaml":
        return traits_of(content) | (Traits.KUBE_VERSION if b"kubeversion" in content.lower() else Traits.NONE)
    if base == "values.schema.json":
        with suppress(orjson.JSONDecodeError):
            if any(_outside_references(orjson.loads(content))):
                return Traits.OUTSIDE_SCHEMA
            return Traits.NONE
        return Traits.OUTSIDE_SCHEMA if b"$" in content or b"\\u" in content else Traits.NONE
    return traits_of(content)


def files_within(files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Opens the dependencies' archives too, which `_inspect` has already held to their limits."""
    for name, content in files:
        if name.endswith(".tgz") and "charts/" in name:
            tree = archives.unpack(content)
            yield from files_within((f"{name}/{path}", tree.load(path)) for path in tree.files)
        else:
            yield name, content


def is_template(name: str, content: bytes) -> bool:
    """The notes decide no object."""
    return b"{{" in content and not name.endswith(("NOTES.txt", ".md"))


def _outside_references(schema: Any) -> Iterator[str]:
    pending = [schema]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            for key in ("$ref", "$dynamicRef", "$recursiveRef", "$schema"):
                if not re.match(r"#|$|https?://json-schema\.org/(draft|schema)", text_at(value, key)):
                    yield value[key]
            pending += value.values()
        elif isinstance(value, list):
            pending += value
