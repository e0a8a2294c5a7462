"""Renders a chart with `helm template`."""

import re
from collections.abc import Callable
from pathlib import Path

import orjson

from decisions.base.errors import ArgoError, Unknown
from decisions.git.patterns import matching_files
from decisions.git.tree import Tree
from decisions.render.builds import Build, LocatedSource, Supplies
from decisions.render.cache import digest
from decisions.render.jobs import Rendered
from decisions.render.layout import Blob, joined, located
from decisions.render.programs import run_program
from decisions.render.sources import lender
from decisions.render.traits import Traits, day_of, render_checked, traits_of
from inventory.argocd.application import sources_of
from inventory.kube.objects import Object, text_at

GLOB_SIGN = re.compile(r"[*?\[]")
_SCHEME = re.compile(r"([a-zA-Z][\w+.-]*):")


def helm_build(source: LocatedSource, supplies: Supplies) -> Build:
    options = source.spec.get("helm") or {}
    if joined(source.directory, "Chart.yaml") not in source.tree.files:
        raise ArgoError(f"`{source.directory or '.'}` has no Chart.yaml")
    helm, chart = supplies.program("helm"), supplies.charts.chart(source.tree, source.directory)
    finder = _ValueFiles(source, supplies)
    values = finder.value_files(options.get("valueFiles", []), options.get("ignoreMissingValueFiles", False))
    if options.get("valuesObject") is not None:
        values.append(Blob.of(orjson.dumps(options["valuesObject"])))
    elif options.get("values"):
        values.append(Blob.of(options["values"].encode()))
    set_files = {each.get("name", ""): finder.file(each.get("path", "")) for each in options.get("fileParameters", [])}
    if any(re.search(r"(?<!\\)[,=]|\\\\", name) for name in set_files):
        raise Unknown("the name of a file parameter has `,` or `=`, which could make Helm read any file")
    inputs = {blob.id: blob for blob in (*values, *set_files.values())}
    arguments = [
        *_arguments(source, options),
        *(f"--set-file={name}={blob.id}" for name, blob in set_files.items()),
        *(f"--values={blob.id}" for blob in values),
    ]
    traits = chart.traits | traits_of(" ".join(arguments).encode())
    for blob in inputs.values():
        traits |= supplies.charts.traits("values", blob)
    if options.get("skipSchemaValidation") or Traits.OUTSIDE_SCHEMA in traits:
        arguments.append("--skip-schema-validation")
    kube_version, api_versions = source.capabilities(options)
    if kube_version and Traits.KUBE_VERSION in traits:
        arguments.append(f"--kube-version={kube_version}")
    if Traits.API_VERSIONS in traits:
        arguments += (f"--api-versions={each}" for each in api_versions)

    def prepare(folder: Path) -> Callable[[], Rendered]:
        shared = folder.parent / chart.layout.id
        supplies.memo.get(("written", shared), lambda: chart.layout.write(shared))
        for name, blob in inputs.items():
            (folder / name).write_bytes(blob.read())

        def run(environment: dict[str, str]) -> bytes:
            command = ["template", str(shared), *arguments]
            return run_program(helm, command, folder, also_reads=[shared], environment=environment)

        return lambda: render_checked(run, "helm", traits)

    return Build(digest("helm", helm.version, chart.layout.id, arguments, day_of(traits)), prepare)


def _arguments(source: LocatedSource, options: Object) -> list[str]:
    application = source.job.application
    arguments = [f"--name-template={options.get('releaseName') or text_at(application, 'metadata', 'name')}"]
    if namespace := options.get("namespace") or text_at(application, "spec", "destination", "namespace"):
        arguments.append(f"--namespace={namespace}")
    parameters = {
        ("--set-string" if each.get("forceString") else "--set", each.get("name", "")): each.get("value", "")
        for each in options.get("parameters", [])
    }
    for (flag, name), written in parameters.items():
        value = source.environment.expand(written)
        is_list = value.startswith("{") and value.endswith("}")
        arguments.append(f"{flag}={name}=" + (value if is_list else re.sub(r"(?<!\\),", r"\\,", value)))
    if not options.get("skipCrds"):
        arguments.append("--include-crds")
    if options.get("skipTests"):
        arguments.append("--skip-tests")
    return arguments


class _ValueFiles:
    def __init__(self, source: LocatedSource, supplies: Supplies) -> None:
        self._source, self._supplies = source, supplies

    def file(self, written: str) -> Blob:
        return self._read(*self._find(written))

    def value_files(self, references: list[str], ignore_missing: bool) -> list[Blob]:
        """Reads them in order, each once. A file that is named takes that place, not the one in a glob's matches."""
        places = [self._find(each) for each in references]
        named = {(id(tree), path) for tree, path in places}
        found: dict[tuple[int, str], Blob] = {}
        for tree, path in places:
            paths = [path] if tree is None or located(tree, path) in tree.files else []
            if tree and GLOB_SIGN.search(path):
                matches = self._matches(tree, path)
                paths = [each for each in matches if (id(tree), each) not in named]
            else:
                matches = paths
            if not matches and not ignore_missing:
                raise ArgoError(f"the value file `{path}` does not exist")
            for each in paths:
                found.setdefault((id(tree), each), self._read(tree, each))
        return list(found.values())

    def _matches(self, tree: Tree, pattern: str) -> list[str]:
        def match() -> list[str]:
            paths = matching_files(tree, [{"path": pattern}], new_globbing=True)
            if "**" not in pattern:
                return sorted(paths, key=lambda path: path.split("/"))
            return sorted(paths, key=lambda path: (path.split("/")[:-1], path))  # a folder's files before its folders

        memo = self._supplies.memo
        return memo.get(("glob", memo.identity(tree), pattern), match)

    def _find(self, written: str) -> tuple[Tree | None, str]:
        """Gives the tree and the path in it, or no tree and a URL."""
        source, tree = self._source, self._source.tree
        if lent := lender(written, sources_of(source.job.application)):
            other, written = lent
            if other.get("chart"):
                raise ArgoError("a source with `chart` cannot have `ref`")
            url, revision = text_at(other, "repoURL"), text_at(other, "targetRevision")
            tree = self._supplies.tree(source.job.repositories, url, revision)
        elif written.startswith("$") and not re.match(r"\$\{?ARGOCD_", written):
            raise ArgoError(f"no source has the `ref` that `{written[:200]}` names")
        reference = source.environment.expand(written)
        if scheme := _SCHEME.match(reference):
            allowed = source.job.argo.settings.get("helm.valuesFileSchemes", "https,http")
            if scheme[1] not in map(str.strip, allowed.split(",")):
                raise ArgoError(f"a value file cannot have the scheme `{scheme[1]}`")
            return None, reference
        path = joined("" if reference.startswith("/") else source.directory, reference)
        if path.split("/")[0] == "..":
            raise ArgoError(f"`{reference[:200]}` is outside the repository")
        return tree, path

    def _read(self, tree: Tree | None, path: str) -> Blob:
        if tree is None:
            return Blob.of(self._supplies.downloads.file(path))
        if (real := located(tree, path)) not in tree.files:
            raise ArgoError(f"the file `{path}` does not exist")
        return Blob.at(tree, real)
