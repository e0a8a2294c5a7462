"""The scmProvider generator, which lists the repositories of an organization and their branches."""

from collections.abc import Iterator

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import GeneratorInputs
from decisions.appset.generators.providers import (
    CA_REF,
    TOKEN_REF,
    check_patterns,
    matches,
    not_asked,
    provider_of,
    token_views,
)
from decisions.appset.generators.registry import GeneratorKind
from decisions.appset.generators.target import TargetCluster
from decisions.appset.types.schema import GENERATOR_VALUES, TEMPLATE
from decisions.appset.types.structs import BOOL, INT, STRING, STRINGS, ListOf, always, pointer, struct
from decisions.base.errors import ArgoError
from decisions.forges.forge import Forge, ForgeBranch, ForgeRepository
from decisions.forges.gitea import Gitea
from decisions.forges.github import GitHub
from decisions.forges.gitlab import GitLab, GroupScope
from decisions.languages.templates.go.names import normalize
from decisions.languages.templates.go.values import Int64
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object, list_at

_OTHERS = not_asked("bitbucketServer", "azureDevOps", "bitbucket", "awsCodeCommit")
_PATH_TESTS = {"pathsExist": True, "pathsDoNotExist": False}
_OF_BRANCHES = {"branchMatch", *_PATH_TESTS}


def _params(spec: Object, context: Context) -> list[Params]:
    provider, filters = provider_of(spec, _OTHERS, context), spec.get("filters", [])
    check_patterns(filters, context)
    forge, repositories = _listed(provider, spec[provider], context)
    if repositories and spec.get("cloneProtocol", "ssh") not in ("ssh", "https"):
        raise ArgoError("must be ssh or https", ("cloneProtocol",))
    if spec[provider].get("excludeArchivedRepos"):
        repositories = [each for each in repositories if not each.is_archived]
    # A repository must pass one of the filters that look only at repositories, and a branch one of the others.
    of_branches = [each for each in filters if each.keys() & _OF_BRANCHES]
    of_repositories = [each for each in filters if each and not each.keys() & _OF_BRANCHES]
    rows = []
    for repository in repositories:
        if of_repositories and not any(_admits(one, forge, repository, context) for one in of_repositories):
            continue
        candidates = [one for one in of_branches if _admits(one, forge, repository, context)]
        # Where no branch can pass, none is asked for. Gitea's are, since an empty repository there is an error.
        if of_branches and not candidates and provider != "gitea":
            continue
        for branch in _branches(provider, spec[provider], forge, repository):
            if not of_branches or any(_passes(one, forge, repository, branch.name, context) for one in candidates):
                row = _row(repository, branch, forge.labels(repository), spec.get("cloneProtocol") == "https")
                [row] = context.concealer.objects([row])
                row["repository_id"] = repository.id if provider == "gitea" else Int64(repository.id)
                rows.append(context.add_rendered_values(row, spec))
    return rows


def _listed(provider: str, options: Object, context: Context) -> tuple[Forge, list[ForgeRepository]]:
    services, api = context.environment.services, options.get("api", "")
    if provider == "gitlab":
        scope = GroupScope(
            subgroups=options.get("includeSubgroups", False),
            shared=options.get("includeSharedProjects", True),
            archived=options.get("includeArchivedRepos", False),
            topic=options.get("topic", ""),
        )
        gitlab = services.at(GitLab, api)
        return gitlab, gitlab.repositories(options["group"], scope)
    forge = services.at(GitHub, api) if provider == "github" else services.at(Gitea, api)
    return forge, forge.repositories(options["organization" if provider == "github" else "owner"])


def _branches(provider: str, options: Object, forge: Forge, repository: ForgeRepository) -> list[ForgeBranch]:
    if options.get("allBranches"):
        return forge.branches(repository)
    branch = forge.default_branch(repository)
    if branch is None and provider == "gitea":
        raise ArgoError(f"the repository `{repository.name}` has no default branch; push to it, or filter it out")
    return [branch] if branch else []


def _admits(one_filter: Object, forge: Forge, repository: ForgeRepository, context: Context) -> bool:
    return matches(one_filter, "repositoryMatch", [repository.name], context) and (
        "labelMatch" not in one_filter or matches(one_filter, "labelMatch", forge.labels(repository), context)
    )


def _passes(one_filter: Object, forge: Forge, repository: ForgeRepository, branch: str, context: Context) -> bool:
    def has(path: str) -> bool:
        # The forge cannot know the commit that is being planned.
        tree_of = context.environment.planned_tree
        tree = tree_of(repository.https_url, branch) or tree_of(repository.ssh_url, branch)
        if tree is None:
            return forge.has_path(repository, branch, path)
        return not path or path.lstrip("/") in tree.files or path.lstrip("/") in tree.directories

    return matches(one_filter, "branchMatch", [branch], context) and all(
        has(path.rstrip("/")) == wanted for key, wanted in _PATH_TESTS.items() for path in one_filter.get(key, ())
    )


def _row(repository: ForgeRepository, branch: ForgeBranch, labels: tuple[str, ...], over_https: bool) -> Params:
    return {
        "organization": repository.organization,
        "repository": repository.name,
        "url": repository.https_url if over_https else repository.ssh_url,
        "branch": branch.name,
        "branchNormalized": normalize(branch.name),
        "sha": branch.sha,
        "short_sha": branch.sha[:8],
        "short_sha_7": branch.sha[:7],
        "labels": ",".join(labels),
    }


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    yield f"{'a' if naming_it else 'no'} repository or branch of the scmProvider generator names it"


def _inputs(spec: Object) -> GeneratorInputs:
    paths = (path for each in list_at(spec, "filters") for key in _PATH_TESTS for path in list_at(each, key))
    return GeneratorInputs(asks_service=True, views=token_views(spec), tested_paths=tuple(map(str, paths)))


def _set_empty_paths(spec: Object) -> None:
    """Turns a nil list into an empty one, as rendering does. Argo CD then takes every filter for one of branches."""
    for each in spec.get("filters", ()):
        each.setdefault("pathsExist", [])


SCM_PROVIDER = GeneratorKind(
    "scmProvider",
    schema=struct(
        github=pointer(
            struct(
                organization=always(STRING),
                api=STRING,
                tokenRef=TOKEN_REF,
                appSecretName=STRING,
                allBranches=BOOL,
                excludeArchivedRepos=BOOL,
            )
        ),
        gitlab=pointer(
            struct(
                group=always(STRING),
                includeSubgroups=BOOL,
                api=STRING,
                tokenRef=TOKEN_REF,
                allBranches=BOOL,
                insecure=BOOL,
                includeSharedProjects=pointer(BOOL),
                topic=STRING,
                caRef=CA_REF,
                includeArchivedRepos=BOOL,
            )
        ),
        gitea=pointer(
            struct(
                owner=always(STRING),
                api=always(STRING),
                tokenRef=TOKEN_REF,
                allBranches=BOOL,
                insecure=BOOL,
                excludeArchivedRepos=BOOL,
            )
        ),
        **_OTHERS,
        filters=ListOf(
            struct(
                repositoryMatch=pointer(STRING),
                pathsExist=pointer(STRINGS),
                pathsDoNotExist=pointer(STRINGS),
                labelMatch=pointer(STRING),
                branchMatch=pointer(STRING),
            )
        ),
        cloneProtocol=STRING,
        requeueAfterSeconds=pointer(INT),
        template=TEMPLATE,
        values=GENERATOR_VALUES,
    ),
    params=_params,
    explain=_explain,
    inputs=_inputs,
    after_interpolation=_set_empty_paths,
)
