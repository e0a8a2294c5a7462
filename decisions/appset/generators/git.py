"""The git generator: directories and files."""

import posixpath
from collections.abc import Iterator
from typing import Any

from decisions.appset.generators.context import Context
from decisions.appset.generators.flatten import flatten
from decisions.appset.generators.inputs import GeneratorInputs, or_any
from decisions.appset.generators.lists import as_list_of_maps
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import GENERATOR_VALUES, TEMPLATE
from decisions.appset.types.structs import BOOL, INT, STRING, ListOf, always, pointer, struct
from decisions.base.errors import ArgoError, EvaluationStopped
from decisions.git.patterns import matching_directories, matching_files
from decisions.git.tree import Tree
from decisions.languages.templates.go.encoding import from_yaml
from decisions.languages.templates.go.names import normalize
from decisions.languages.templates.go.values import StringList, weigh
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import APP_PROJECT, Object, map_at, text_at
from inventory.warnings import WarningCode

SIGNATURES_NOT_CHECKED = WarningCode("signatures-not-checked")

NEW_GLOBBING = "applicationsetcontroller.enable.new.git.file.globbing"
HIDDEN_DIRECTORIES = "reposerver.include.hidden.directories"


def _params(spec: dict[str, Any], context: Context) -> list[Params]:
    environment = context.environment
    if "{{" not in (project := context.spec["template"]["spec"]["project"]):
        _check_project(project, context)
    if "directories" not in spec and "files" not in spec:
        raise ArgoError("a git generator needs `directories` or `files`")
    tree = environment.repositories.tree(spec["repoURL"], spec["revision"])
    context.renderer.budget.spend(len(tree.files) * len(spec.get("directories") or spec["files"]) // 16)
    argo = environment.snapshot.argo
    if "directories" in spec:
        found = matching_directories(tree, spec["directories"], argo.params.get(HIDDEN_DIRECTORIES) == "true")
        rows = [_with_path({}, directory, "", spec, context) for directory in found]
    else:
        found = matching_files(tree, spec["files"], argo.params.get(NEW_GLOBBING, "").lower() == "true")
        rows = [row for path in found for row in _of_file(tree, path, spec, context)]
    return [context.add_rendered_values(row, spec) for row in rows]


def _check_project(name: str, context: Context) -> None:
    snapshot = context.environment.snapshot
    exists = context.environment.has_project(name)
    if exists is False:
        raise ArgoError(f"a git generator needs the template's project, and `{name}` does not exist")
    spec = map_at(snapshot.get(APP_PROJECT, snapshot.namespace, name), "spec")
    if exists and (spec.get("signatureKeys") or spec.get("sourceIntegrity")):
        message = f"The project `{name}` asks for signed commits. Argo CD checks the signatures; argoview does not."
        context.warn(SIGNATURES_NOT_CHECKED, message)


def _of_file(tree: Tree, path: str, spec: dict[str, Any], context: Context) -> list[Params]:
    try:
        content = tree.read(path)
        document = from_yaml(content)
        context.renderer.budget.spend(len(content) // 8 + weigh(document))
        objects = [document or {}] if isinstance(document, dict | None) else as_list_of_maps(document)
    except EvaluationStopped as problem:
        raise type(problem)(f"the file {path}: {problem.reason}") from None
    objects = context.concealer.objects(objects)
    directory, filename = posixpath.split(path)
    return [
        _with_path(each if context.go_template else flatten(each), directory or ".", filename, spec, context)
        for each in objects
    ]


def _with_path(params: Params, directory: str, filename: str, spec: dict[str, Any], context: Context) -> Params:
    names = {"basename": posixpath.basename(directory), **({"filename": filename} if filename else {})}
    names |= {f"{key}Normalized": normalize(name) for key, name in names.items()}
    prefix = spec.get("pathParamPrefix")
    if context.go_template:
        path = {"path": {"path": directory, **names, "segments": StringList(directory.split("/"))}}
        return {**params, **({prefix: path} if prefix else path)}
    key = f"{prefix}.path" if prefix else "path"
    return {
        **params,
        key: directory,
        **{f"{key}.{name}": value for name, value in names.items()},
        **{f"{key}[{index}]": segment for index, segment in enumerate(directory.split("/"))},
    }


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    yield f"{'a' if naming_it else 'no'} path or file of the git generator names it"


def _inputs(spec: Object) -> GeneratorInputs:
    return GeneratorInputs(repositories=(or_any(text_at(spec, "repoURL")),))


_PATHS = ListOf(struct(path=always(STRING), exclude=BOOL))

GIT = GeneratorKind(
    "git",
    schema=struct(
        repoURL=always(STRING),
        directories=_PATHS,
        files=_PATHS,
        revision=always(STRING),
        requeueAfterSeconds=pointer(INT),
        template=TEMPLATE,
        pathParamPrefix=STRING,
        values=GENERATOR_VALUES,
    ),
    params=_params,
    explain=_explain,
    inputs=_inputs,
)
