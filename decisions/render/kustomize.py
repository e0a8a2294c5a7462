"""`--render`: runs the real kustomize on a copy of an Application's source, with the Application's overrides."""

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from decisions.appset.findings.replicas import is_count
from decisions.appset.types.schema import SOURCE
from decisions.appset.types.structs import Decoder
from decisions.base.errors import ArgoError, Unknown
from decisions.base.merge_patch import merge_patch
from decisions.git.tree import Repositories, Tree
from decisions.languages.templates.go.encoding import read_first_document
from inventory.argocd.application import sources_of
from inventory.argocd.settings import ArgoSettings
from inventory.formats.yaml_reader import InputError, load_yaml_documents
from inventory.kube.objects import Object, dig, list_at

TIMEOUT_SECONDS = 90
_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_INCLUDING_FIELDS = ("resources", "bases", "components", "generators", "transformers", "validators")
_FILE_FIELDS = ("crds", "configurations", "patchesStrategicMerge", "patches", "patchesJson6902", "replacements")
_VARIABLE = re.compile(r"\$(?:(\$)|\{(\w*)\}|(\w+))")
_NO_TARGET = re.compile(r"resource with name (\S+) does not match a config with the following GVK")


class NotRendered(Exception):
    """The message says why this source is left out."""


class NoReplicaTarget(ArgoError):
    def __init__(self, name: str) -> None:
        super().__init__(f"kustomize finds no workload named `{name}` to give replicas")
        self.name = name


class Kustomize:
    def __init__(self, repositories: Repositories, argo: ArgoSettings, scratch: Path) -> None:
        self._repositories, self._argo, self._scratch = repositories, argo, scratch
        self._copies: dict[int, Path] = {}

    @classmethod
    @contextmanager
    def session(cls, repositories: Repositories, argo: ArgoSettings) -> Iterator["Kustomize"]:
        with tempfile.TemporaryDirectory(prefix="argoview-") as scratch:
            yield cls(repositories, argo, Path(scratch).resolve())

    def render(self, application: Object) -> list[Object]:
        """Builds the Application's sources.

        Raises NotRendered for a source that is not kustomize's, ArgoError where Argo CD fails too, and else Unknown.
        """
        sources = [source for source in sources_of(application) if source.get("path") or "ref" not in source]
        if not sources:
            raise NotRendered("it has no source")
        return [obj for source in sources for obj in self._render_source(source, application)]

    def _render_source(self, source: Object, application: Object) -> list[Object]:
        for key, what in (
            ("chart", "a Helm chart"),
            ("helm", "a Helm chart"),
            ("plugin", "for a plugin"),
            ("directory", "a plain directory"),
        ):
            if source.get(key):
                raise NotRendered(f"its source is {what}, and only kustomize sources are rendered")
        tree = self._repositories.tree(source["repoURL"], source.get("targetRevision", ""))
        path = tree.resolve(source.get("path", "").lstrip("/"))
        if path and path not in tree.directories:
            raise ArgoError(f"the repository has no directory `{source['path']}`")
        file = _kustomization(tree, path)
        if file is None and not source.get("kustomize"):
            what = "a Helm chart" if posixpath.join(path, "Chart.yaml") in tree.files else "a plain directory"
            raise NotRendered(f"its source is {what}, and only kustomize sources are rendered")
        if file is None:
            raise ArgoError(f"`{source.get('path', '.')}` has no kustomization.yaml")
        options = _with_repository_overrides(source, tree, path, application["metadata"]["name"]).get("kustomize", {})
        components = options.get("components", [])
        if options.get("ignoreMissingComponents"):
            components = [each for each in components if tree.resolve(f"{path}/{each}") in tree.directories]
        _check_references(tree, path, {"components": components, "patches": options.get("patches", [])}, set())
        _check_directory(tree, path, set())
        copy = self._copy_of(tree)
        try:
            for arguments in _edits(options, components, _variables(application, source)):
                _run(copy / path, "edit", *arguments)
            if "patches" in options:
                kustomization = read_first_document((copy / file).read_bytes()) or {}
                kustomization["patches"] = [*list_at(kustomization, "patches"), *options["patches"]]
                (copy / file).write_bytes(orjson.dumps(kustomization))
            unrestricted = "LoadRestrictionsNone" in self._argo.settings.get("kustomize.buildOptions", "")
            flags = ["--load-restrictor=LoadRestrictionsNone"] if unrestricted else []
            output = _run(copy / path, "build", *flags, ".")
        finally:
            (copy / file).write_bytes(tree.read(file))
        try:
            return [obj for obj in load_yaml_documents(output) if obj]
        except InputError as error:
            raise Unknown(f"kustomize's output cannot be read: {error}") from None

    def _copy_of(self, tree: Tree) -> Path:
        """Copies the tree to disk. A link is replaced by its target, or left out if that is outside the repository."""
        if id(tree) not in self._copies:
            root = self._copies[id(tree)] = self._scratch / str(len(self._copies))
            for path in sorted(tree.files):
                if ".." in path.split("/"):
                    continue
                try:
                    real = tree.resolve(path)
                    inside = [each for each in tree.files if each.startswith(real + "/")] if path in tree.links else []
                    for origin in inside or [real]:
                        target, content = root / (path + origin[len(real) :]), tree.read(origin)
                        target.parent.mkdir(parents=True, exist_ok=True)
                        target.write_bytes(content)
                except (Unknown, ArgoError):
                    continue  # kustomize names the file if it needs it
        return self._copies[id(tree)]


def _kustomization(tree: Tree, directory: str) -> str | None:
    return next((path for name in _FILE_NAMES if (path := posixpath.join(directory, name)) in tree.files), None)


def _check_directory(tree: Tree, directory: str, seen: set[str]) -> None:
    if directory not in seen and (file := _kustomization(tree, directory)):
        seen.add(directory)
        kustomization = read_first_document(tree.read(file))
        if list_at(kustomization, "helmCharts"):
            raise NotRendered(f"{file} inflates a Helm chart")
        _check_references(tree, directory, kustomization, seen)


def _check_references(tree: Tree, directory: str, kustomization: Any, seen: set[str]) -> None:
    """Refuses references that would make kustomize fetch a URL or leave the copy."""
    entries = [each for key in (*_INCLUDING_FIELDS, *_FILE_FIELDS) for each in list_at(kustomization, key)]
    generators = [each for key in ("configMapGenerator", "secretGenerator") for each in list_at(kustomization, key)]
    entries += (
        str(each).rpartition("=")[2] for one in generators for key in ("files", "envs") for each in list_at(one, key)
    )
    entries.append(dig(kustomization, "openapi"))
    for entry in entries:
        reference = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(reference, str) or "\n" in reference:
            continue
        if re.match(r"/|[\w.+-]+:|[\w.-]+@|github\.com/", reference):
            raise NotRendered(f"it refers to `{reference[:200]}`, which is outside the repository")
        try:
            target = tree.resolve(f"{directory}/{reference}")
        except Unknown:
            raise NotRendered(f"it refers to `{reference[:200]}`, which is outside the repository") from None
        _check_directory(tree, target, seen)


def _with_repository_overrides(source: Object, tree: Tree, path: str, app: str) -> Object:
    for name in (".argocd-source.yaml", f".argocd-source-{app}.yaml"):
        if (file := posixpath.join(path, name)) in tree.files:
            overrides = read_first_document(tree.read(file)) or {}
            source = Decoder().decode(merge_patch(source, overrides), SOURCE)
    return source


def _variables(application: Object, source: Object) -> dict[str, str]:
    return {
        "ARGOCD_APP_NAME": application["metadata"]["name"],
        "ARGOCD_APP_NAMESPACE": application["spec"]["destination"].get("namespace", ""),
        "ARGOCD_APP_PROJECT_NAME": application["spec"]["project"],
        "ARGOCD_APP_SOURCE_REPO_URL": source["repoURL"],
        "ARGOCD_APP_SOURCE_PATH": source.get("path", ""),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": source.get("targetRevision", ""),
    }


def _edits(options: Object, components: list[str], variables: dict[str, str]) -> Iterator[list[str]]:
    def variable(found: re.Match[str]) -> str:
        name = found[2] or found[3] or ""
        if name.startswith("ARGOCD_APP_REVISION"):
            raise Unknown(f"it uses ${name}, the commit that Argo CD will resolve")
        return found[1] or variables.get(name, "")

    def flags(**by_option: str) -> list[str]:
        return [flag for option, flag in by_option.items() if options.get(option)]

    def pairs(key: str, expand: bool) -> list[str]:
        return [f"{name}:{_VARIABLE.sub(variable, text) if expand else text}" for name, text in options[key].items()]

    for key in ("namePrefix", "nameSuffix", "namespace"):
        if key in options:
            yield ["set", key.lower(), "--", options[key]]
    if "images" in options:
        yield ["set", "image", "--", *(_VARIABLE.sub(variable, image) for image in options["images"])]
    for replica in options.get("replicas", ()):
        if not is_count(replica["count"]):
            raise ArgoError(f"the replica count of `{replica['name']}` is not an integer: `{replica['count']}`")
        yield ["set", "replicas", "--", f"{replica['name']}={int(replica['count'])}"]
    if "commonLabels" in options:
        switches = flags(
            forceCommonLabels="--force",
            labelWithoutSelector="--without-selector",
            labelIncludeTemplates="--include-templates",
        )
        yield ["add", "label", *switches, "--", *pairs("commonLabels", True)]
    if "commonAnnotations" in options:
        given = pairs("commonAnnotations", options.get("commonAnnotationsEnvsubst", False))
        yield ["add", "annotation", *flags(forceCommonAnnotations="--force"), "--", *given]
    if components:
        yield ["add", "component", "--", *components]


def _run(directory: Path, *arguments: str) -> bytes:
    program = shutil.which("kustomize")
    if program is None:
        raise Unknown("the kustomize program is not on PATH")
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=directory,
            env={"PATH": os.environ["PATH"], "HOME": str(directory), "GIT_ALLOW_PROTOCOL": "none"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unknown(f"kustomize took more than {TIMEOUT_SECONDS} seconds") from None
    except (OSError, ValueError) as error:
        raise Unknown(f"kustomize cannot be run: {error}") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace")
        if found := _NO_TARGET.search(complaint):
            raise NoReplicaTarget(found[1])
        lines = [line for line in complaint.splitlines() if line.startswith("Error")] or complaint.splitlines()
        raise ArgoError(f"kustomize fails: {' '.join(lines)[:1000].replace(str(directory), '.')}")
    return done.stdout
