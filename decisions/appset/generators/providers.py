"""What the pullRequest and scmProvider generators share: which forge they ask, and how they filter."""

from collections.abc import Iterable

from decisions.appset.generators.context import Context
from decisions.appset.generators.inputs import TokenView
from decisions.appset.types.structs import JSON, STRING, Field, always, pointer, struct
from decisions.base.errors import ArgoError, Unknown, within
from decisions.languages.templates.functions.regex import must_match
from inventory.kube.objects import Object, map_at

ENABLED = "applicationsetcontroller.enable.scm.providers"
ALLOWED = "applicationsetcontroller.allowed.scm.providers"

TOKEN_REF = pointer(struct(secretName=always(STRING), key=always(STRING)))
CA_REF = pointer(struct(configMapName=always(STRING), key=always(STRING)))

_ASKED = ("github", "gitlab", "gitea")  # of several, Argo CD takes the first
_NAMES_WHAT_IS_LISTED = ("api", "organization", "owner", "group", "project", "repo")


def not_asked(*providers: str) -> dict[str, Field]:
    """The schema of the providers that argoview does not ask."""
    return dict.fromkeys(providers, pointer(JSON))


def provider_of(spec: Object, others: Iterable[str], context: Context) -> str:
    """Gives the key of the forge to ask. Raises ArgoError where the controller may not ask it."""
    params = context.environment.snapshot.argo.params
    if params.get(ENABLED, "").lower() == "false":
        raise ArgoError(f"the controller asks no forge, since `{ENABLED}` is false")
    provider = next((each for each in (*_ASKED, *others) if each in spec), None)
    if provider is None:
        raise ArgoError("it names no provider, such as `github`")
    api, allowed = map_at(spec, provider).get("api"), params.get(ALLOWED)
    if api and allowed and api not in map(str.strip, allowed.split(",")):
        raise ArgoError(f"the controller may not ask this address, which `{ALLOWED}` does not list", (provider, "api"))
    if provider not in _ASKED:
        raise Unknown(f"it asks {provider}, and argoview asks only GitHub, GitLab and Gitea")
    return provider


def token_views(spec: Object) -> tuple[TokenView, ...]:
    """Says what the generator lists, and with which of Argo CD's credentials."""
    return tuple(
        TokenView(
            str([provider, *(options.get(key) or "" for key in _NAMES_WHAT_IS_LISTED)]),
            str([sorted(map_at(options, "tokenRef").items()), options.get("appSecretName") or ""]),
        )
        for provider in _ASKED
        if (options := map_at(spec, provider))
    )


def check_patterns(filters: list[Object], context: Context) -> None:
    """A broken pattern fails the generator even if there is nothing to match it with."""
    for index, each in enumerate(filters):
        for key in (key for key in each if key.endswith("Match")):
            with within("filters", index, key):
                must_match(context.renderer.budget, each[key], "")


def matches(one_filter: Object, key: str, texts: Iterable[str], context: Context) -> bool:
    """Whether the filter has no such pattern, or one of the texts matches it."""
    return key not in one_filter or any(must_match(context.renderer.budget, one_filter[key], each) for each in texts)
