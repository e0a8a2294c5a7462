"""The OpenID Connect provider: the code flow with PKCE."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import requests
from django.conf import settings

from inventory.argocd.rbac.identity import FROM_USERINFO, GROUPS_LEFT_OUT
from inventory.index.instances import load_instances
from inventory.kube.objects import map_at, text_at
from inventory.query.access import uses_userinfo

USUAL_SCOPES = ("profile", "email", "groups")
CLOCK_SKEW_SECONDS = 60
_ARGO_CDS_DEX = "/api/dex"
_TIMEOUT_SECONDS = 10
# These differ with each sign-in and do not identify the user.
_PER_TOKEN_CLAIMS = ("nonce", "at_hash", "c_hash", "s_hash", "jti", "sid", "session_state")


class SignInFailed(Exception):
    """A sign-in failed. The message is safe to show and to log: it holds no code, token or secret."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class PendingSignIn(NamedTuple):
    """The values that are kept between the redirect to the provider and the callback."""

    state: str
    nonce: str
    verifier: str
    redirect_uri: str


@contextmanager
def _provider_errors() -> Iterator[None]:
    """Turns errors from a call to the provider into `SignInFailed`."""
    # These are imported late, since they take 12 MB that a server with no provider can spare.
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        yield
    except requests.exceptions.SSLError:
        raise SignInFailed(
            "The provider's certificate is not trusted; ARGOVIEW_OIDC_CA_FILE names a CA.", 502
        ) from None
    except requests.RequestException as error:
        raise SignInFailed(
            f"The provider cannot be reached or gave no valid answer ({type(error).__name__}).", 502
        ) from None
    except (AuthlibBaseError, JoseError) as error:
        raise SignInFailed(f"The provider's answer was refused ({str(error.error)[:80]}).") from None
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise SignInFailed(f"The provider's answer cannot be read ({type(error).__name__}).", 502) from None


@lru_cache(maxsize=4)
def _discover(issuer: str, client_id: str, client_secret: str, ca_file: str) -> Any:
    from authlib.integrations.django_client import OAuth
    from authlib.integrations.requests_client import OAuth2Session

    class ProviderSession(OAuth2Session):
        def request(self, *arguments: Any, **options: Any) -> Any:
            # For each request, since REQUESTS_CA_BUNDLE would win over a session's `verify`.
            options["verify"] = ca_file or True
            return super().request(*arguments, **options)

    with _provider_errors():
        client = OAuth().register(
            "provider",
            client_id=client_id,
            client_secret=client_secret or None,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": _TIMEOUT_SECONDS},
        )
        client.client_cls = ProviderSession
        # Dex has a new key after each edit of its config, and no one but the provider can send an unknown one.
        client.jwks_refresh_interval = 0
        metadata = client.load_server_metadata()
        if text_at(metadata, "issuer").rstrip("/") != issuer.rstrip("/"):
            raise SignInFailed(
                f"The provider calls itself `{metadata.get('issuer')}`, unlike ARGOVIEW_OIDC_ISSUER.", 502
            )
        # Some providers list `none`, and an unsigned token must never count.
        algorithms = metadata.get("id_token_signing_alg_values_supported") or ()
        signed = [each for each in algorithms if each.lower() != "none" and not each.startswith("HS")]
        metadata["id_token_signing_alg_values_supported"] = signed or ["RS256"]
        methods = metadata.get("token_endpoint_auth_methods_supported") or ()
        if client_secret and "client_secret_post" in methods and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _client() -> Any:
    return _discover(
        settings.ARGOVIEW_OIDC_ISSUER,
        settings.ARGOVIEW_OIDC_CLIENT_ID,
        settings.ARGOVIEW_OIDC_CLIENT_SECRET,
        settings.ARGOVIEW_OIDC_CA_FILE,
    )


def _scopes(metadata: dict[str, Any]) -> str:
    """Chooses the scopes to request.

    Keycloak refuses a scope that it does not have, so the usual ones are asked for only where they are offered.
    """
    written = settings.ARGOVIEW_OIDC_SCOPES.replace(",", " ").split()
    offered = metadata.get("scopes_supported") or USUAL_SCOPES
    usual = [each for each in USUAL_SCOPES if each in offered]
    if metadata["issuer"].rstrip("/").endswith(_ARGO_CDS_DEX):
        usual.append("federated:id")  # it brings the user id by which Argo CD knows them, and Dex does not list it
    return " ".join(dict.fromkeys(["openid", *(written or usual)]))


def begin(redirect_uri: str) -> tuple[str, PendingSignIn]:
    """Starts a sign-in. Returns the provider's URL for the browser, and the values that `finish` needs."""
    client = _client()
    with _provider_errors():
        made = client.create_authorization_url(redirect_uri, scope=_scopes(client.server_metadata))
    return made["url"], PendingSignIn(made["state"], made["nonce"], made["code_verifier"], redirect_uri)


def _should_ask_userinfo(claims: dict[str, Any], metadata: dict[str, Any]) -> bool:
    if settings.ARGOVIEW_OIDC_USERINFO != "auto":
        return bool(settings.ARGOVIEW_OIDC_USERINFO == "true")
    is_wanted = "groups" not in claims or any(map(uses_userinfo, load_instances()))
    return is_wanted and "userinfo_endpoint" in metadata


def finish(attempt: PendingSignIn, code: str) -> dict[str, Any]:
    """Exchanges the authorization code for tokens, and returns the user's verified claims."""
    client = _client()
    metadata = client.server_metadata
    wanted = {"iss": metadata["issuer"], "aud": client.client_id, "nonce": attempt.nonce}
    options = {name: {"essential": True, "value": value} for name, value in wanted.items()}
    with _provider_errors():
        token = client.fetch_access_token(attempt.redirect_uri, code=code, code_verifier=attempt.verifier)
        if "id_token" not in token:
            raise SignInFailed("The provider sent no ID token.", 502)
        claims = dict(client.parse_id_token(token, attempt.nonce, claims_options=options, leeway=CLOCK_SKEW_SECONDS))
        if _should_ask_userinfo(claims, metadata):
            more = dict(client.userinfo(token=token))
            if more.get("sub") != claims["sub"]:
                raise SignInFailed("The provider's UserInfo is about someone else.")
            more.pop("federated_claims", None)  # the user's id comes from the signed token alone
            if settings.ARGOVIEW_OIDC_USERINFO == "true":
                claims = {**more, **claims, **({"groups": more["groups"]} if "groups" in more else {})}
            else:  # kept apart, since each instance decides whether they count
                claims |= {FROM_USERINFO + name: value for name, value in more.items()}
    # Entra ID's two ways to say that someone has too many groups for a token.
    if "groups" not in claims and ("groups" in map_at(claims, "_claim_names") or claims.get("hasgroups")):
        claims[GROUPS_LEFT_OUT] = "true"
    return {name: value for name, value in claims.items() if name not in _PER_TOKEN_CLAIMS}


def provider_sign_out_url() -> str:
    try:
        url = text_at(_client().server_metadata, "end_session_endpoint")
    except SignInFailed:
        return ""
    return url if url.startswith(("https://", "http://")) else ""
