"""Why Argo CD refuses to compare or sync an Application: the causes of its InvalidSpecError."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from inventory.argocd.clusters import ClusterRegistry, UnknownDestination
from inventory.argocd.finding import finding_code
from inventory.argocd.projects import ProjectRules
from inventory.kube.objects import Object, dig, list_at, map_at, text_at

APP_INVALID = finding_code("app-invalid", "warning")


class Ground(Enum):
    """What a reason is about."""

    PROJECT = auto()  # it does not exist
    APP_NAMESPACE = auto()
    SOURCE = auto()  # it lacks a field
    # The project forbids it. A repository secret that is scoped to the project permits it too, and those are not read.
    REPOSITORY = auto()
    CLUSTER = auto()  # the destination does not resolve, which `unknown-destination` reports
    DESTINATION = auto()  # the project forbids it


class InvalidReason(NamedTuple):
    ground: Ground
    path: tuple[str | int, ...]  # of the field, in the Application
    cause: str  # a clause, with no full stop
    fix: str


def missing_project(name: str) -> InvalidReason:
    fix = f"Create the AppProject `{name}`, or name another in spec.project."
    return InvalidReason(Ground.PROJECT, ("spec", "project"), f"the project `{name}` does not exist", fix)


def invalid_reasons(
    application: Object, rules: ProjectRules | None, clusters: ClusterRegistry | None, own_namespace: str = "argocd"
) -> list[InvalidReason]:
    """Lists what makes an Application invalid. `own_namespace` is Argo CD's.

    Give None for rules or clusters that are not known, and what depends on them is not checked. For a project that is
    known not to exist, the reason is `missing_project`.
    """
    spec, reasons = map_at(application, "spec"), []
    namespace = text_at(application, "metadata", "namespace") or own_namespace
    if rules and (cause := rules.refuses_app_namespace(namespace, own_namespace)):
        fix = f"Add `{namespace}` to `sourceNamespaces` of the AppProject {rules.name}, or move the Application."
        reasons.append(InvalidReason(Ground.APP_NAMESPACE, ("metadata", "namespace"), cause, fix))
    reasons += _missing_fields(spec)
    if rules:
        reasons += _forbidden_repositories(spec, rules)
    return [*reasons, *_destination_reasons(map_at(spec, "destination"), rules, clusters)]


def _sources(spec: Object) -> dict[tuple[str | int, ...], Object]:
    """Gives the sources that Argo CD validates, by path. Here a hydrator wins over `sources`."""
    if isinstance(spec.get("sourceHydrator"), dict):
        parts = ("drySource", "syncSource")
        return {("spec", "sourceHydrator", part): map_at(spec, "sourceHydrator", part) for part in parts}
    if several := list_at(spec, "sources"):
        return {("spec", "sources", index): map_at(each) for index, each in enumerate(several)}
    return {("spec", "source"): map_at(spec, "source")}


def _lacks(path: tuple[str | int, ...], what: str) -> InvalidReason:
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:]
    return InvalidReason(Ground.SOURCE, path, f"`{field}` has no {what}", f"Set {what} in {field}.")


def _missing_fields(spec: Object) -> Iterator[InvalidReason]:
    if isinstance(hydrator := spec.get("sourceHydrator"), dict):
        required = {"drySource": "repoURL", "syncSource": "targetBranch"}
        if dig(hydrator, "hydrateTo") is not None:
            required["hydrateTo"] = "targetBranch"
        for part, key in required.items():
            if not text_at(hydrator, part, key):
                yield _lacks(("spec", "sourceHydrator", part), f"`{key}`")
        return
    is_one_of_several = bool(list_at(spec, "sources"))
    for path, source in _sources(spec).items():
        if not source.get("repoURL"):
            yield _lacks(path, "`repoURL`")
        elif not (source.get("path") or source.get("chart") or (is_one_of_several and source.get("ref"))):
            yield _lacks(path, "`path`, `chart` or `ref`" if is_one_of_several else "`path` or `chart`")
        elif source.get("chart") and not source.get("targetRevision"):
            yield _lacks(path, "`targetRevision` for its chart")


def _forbidden_repositories(spec: Object, rules: ProjectRules) -> Iterator[InvalidReason]:
    for path, source in _sources(spec).items():
        if (url := text_at(source, "repoURL")) and (cause := rules.refuses_repo(url)):
            fix = (
                f"Permit {url} in `sourceRepos` of the AppProject {rules.name}, or use another repository. There is "
                "no need if its repository secret is scoped to that project; argoview does not read those."
            )
            yield InvalidReason(Ground.REPOSITORY, (*path, "repoURL"), cause, fix)


def _destination_reasons(
    destination: Object, rules: ProjectRules | None, clusters: ClusterRegistry | None
) -> Iterator[InvalidReason]:
    name, server, namespace = (text_at(destination, key) for key in ("name", "server", "namespace"))
    path, is_malformed = ("spec", "destination"), bool(name) == bool(server)
    if clusters is None and not is_malformed:
        return
    clusters = clusters or ClusterRegistry(())
    try:
        cluster = clusters.resolve(name, server)
    except UnknownDestination as problem:
        fix = "Give spec.destination either the `name` or the `server` of a registered cluster."
        yield InvalidReason(Ground.CLUSTER, path, str(problem), fix)
        return
    if rules is None:
        return
    if cause := rules.refuses_destination(cluster, namespace, clusters.scoped_to(rules.name)):
        fix = f"Permit that cluster and namespace in the AppProject {rules.name}, or change spec.destination."
        yield InvalidReason(Ground.DESTINATION, path, cause, fix)
