"""The pullRequest generator."""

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
from decisions.base.errors import Unknown
from decisions.forges.client import ServiceFailure
from decisions.forges.forge import PullRequest
from decisions.forges.gitea import Gitea
from decisions.forges.github import GitHub
from decisions.forges.gitlab import GitLab
from decisions.languages.templates.go.names import slug
from decisions.languages.templates.go.values import NilStringList, StringList
from decisions.languages.templates.renderer import Params
from inventory.kube.objects import Object
from inventory.warnings import WarningCode

REPOSITORY_NOT_FOUND = WarningCode("repository-not-found")

_OTHERS = not_asked("bitbucketServer", "bitbucket", "azuredevops")


def _params(spec: Object, context: Context) -> list[Params]:
    provider, filters = provider_of(spec, _OTHERS, context), spec.get("filters", [])
    check_patterns(filters, context)
    try:
        found = _listed(provider, spec[provider], context)
    except ServiceFailure as failure:
        if failure.status != 404 or not spec.get("continueOnRepoNotFoundError"):
            raise
        context.warn(REPOSITORY_NOT_FOUND, f"Under `continueOnRepoNotFoundError` this gives no app: {failure}.")
        return []
    chosen = [each for each in found if not filters or any(_passes(each, one, context) for one in filters)]
    return [context.add_rendered_values(_row(each, provider, context), spec) for each in chosen]


def _listed(provider: str, options: Object, context: Context) -> list[PullRequest]:
    services, api, labels = context.environment.services, options.get("api", ""), tuple(options.get("labels", ()))
    if provider == "gitlab":
        return services.at(GitLab, api).pull_requests(options["project"], options.get("pullRequestState", ""), labels)
    forge = services.at(GitHub, api) if provider == "github" else services.at(Gitea, api)
    return [each for each in forge.pull_requests(options["owner"], options["repo"]) if set(labels) <= set(each.labels)]


def _passes(request: PullRequest, one_filter: Object, context: Context) -> bool:
    tested = {"branchMatch": request.branch, "targetBranchMatch": request.target_branch, "titleMatch": request.title}
    return all(matches(one_filter, key, [text], context) for key, text in tested.items())


def _row(request: PullRequest, provider: str, context: Context) -> Params:
    row: Params = {
        "number": str(request.number),
        "title": request.title,
        "branch": request.branch,
        "target_branch": request.target_branch,
        "head_sha": request.head_sha,
        "head_short_sha": request.head_sha[:8],
        "head_short_sha_7": request.head_sha[:7],
        "author": request.author,
    }
    for key in ("branch", "target_branch"):
        if (text := slug(row[key])) is not None:
            row[f"{key}_slug"] = text
        elif f"{key}_slug" in str(context.spec):
            cause = f"argoview cannot spell the branch `{row[key][:100]}` in ASCII as Argo CD does for `{key}_slug`"
            raise Unknown(f"{cause}; use `{key}` with `slugify`, or `number`")
    [row] = context.concealer.objects([row])
    if context.go_template:
        row["labels"] = StringList(request.labels) if request.labels or provider == "gitlab" else NilStringList()
    return row


def _explain(spec: Object, target: TargetCluster, naming_it: list[Params]) -> Iterator[str]:
    yield f"{'a' if naming_it else 'no'} pull request's parameters name it"


def _inputs(spec: Object) -> GeneratorInputs:
    # A token sees all of a repository's pull requests, or gets an error. Only this option hides that error.
    return GeneratorInputs(
        asks_service=True, views=token_views(spec) if spec.get("continueOnRepoNotFoundError") else ()
    )


_REPOSITORY = {"owner": always(STRING), "repo": always(STRING)}

PULL_REQUESTS = GeneratorKind(
    "pullRequest",
    schema=struct(
        github=pointer(struct(**_REPOSITORY, api=STRING, tokenRef=TOKEN_REF, appSecretName=STRING, labels=STRINGS)),
        gitlab=pointer(
            struct(
                project=always(STRING),
                api=STRING,
                tokenRef=TOKEN_REF,
                labels=STRINGS,
                pullRequestState=STRING,
                insecure=BOOL,
                caRef=CA_REF,
            )
        ),
        gitea=pointer(struct(**_REPOSITORY, api=always(STRING), tokenRef=TOKEN_REF, insecure=BOOL, labels=STRINGS)),
        **_OTHERS,
        filters=ListOf(struct(**dict.fromkeys(("branchMatch", "targetBranchMatch", "titleMatch"), pointer(STRING)))),
        requeueAfterSeconds=pointer(INT),
        template=TEMPLATE,
        values=GENERATOR_VALUES,
        continueOnRepoNotFoundError=BOOL,
    ),
    params=_params,
    explain=_explain,
    inputs=_inputs,
)
