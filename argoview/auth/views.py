"""Signing in and out, in `oidc` mode."""

import logging
import secrets
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import get_script_prefix, path, reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_http_methods

from argoview.auth import credentials, oidc
from argoview.auth.models import Credential
from inventory.argocd.rbac.identity import FROM_USERINFO, Identity
from inventory.kube.objects import text_at
from inventory.pages.addresses import with_query

log = logging.getLogger(__name__)

SIGN_IN_COOKIE = "argoview_sign_in"
# Lasts from Sign out until the next sign-in. The provider may still know the user, and would ask them nothing.
_SIGNED_OUT_COOKIE = "argoview_signed_out"
_SIGNED_OUT_SECONDS = 400 * 86400  # the most that browsers allow
_ATTEMPT_COOKIE = "argoview_attempt_"  # and the start of the state, so that several tabs can sign in at once
_ATTEMPT_SECONDS = 600
_TARGET_KEPT_SECONDS = 86400  # one that took too long can start again, for the same page
_MAX_ATTEMPTS = 5
_MAX_NEXT_LENGTH = 1500


def message_page(request: HttpRequest, title: str, text: str, status: int, **context: str) -> HttpResponse:
    """Renders a message for someone who is not signed in. The page shows no fleet data."""
    return render(request, "auth/message.html", {"title": title, "text": text, **context}, status=status)


def has_signed_out(request: HttpRequest) -> bool:
    return bool(request.COOKIES.get(_SIGNED_OUT_COOKIE))


def sign_in_url(request: HttpRequest, target: str = "") -> str:
    """The address of Sign in. After a sign-out it names that one, so an address from the history starts nothing."""
    query = {"next": target and _safe_redirect_target(target), "after": request.COOKIES.get(_SIGNED_OUT_COOKIE)}
    return with_query(reverse("sign-in"), {name: [value] for name, value in query.items() if value})


def signed_out_page(request: HttpRequest, target: str) -> HttpResponse:
    text = "You signed out on this browser. Sign in to see this page."
    return message_page(request, "Signed out", text, 401, sign_in=sign_in_url(request, target))


def form_refused(request: HttpRequest, reason: str = "") -> HttpResponse:
    """For a form that came without its CSRF cookie or token. A sign-out is offered again, with new ones."""
    if request.path == reverse("sign-out"):
        text = "That request could not be checked, so nothing has changed. Try again."
        return message_page(request, "Sign out?", text, 403, sign_out=request.path)
    text = "The form could not be checked, so nothing has changed. Go back, reload the page, and send it again."
    return message_page(request, "Not sent", f"{text} argoview needs cookies for that.", 403)


def _failure(request: HttpRequest, error: oidc.SignInFailed, target: str) -> HttpResponse:
    log.warning("a sign-in failed: %s", error)
    return message_page(request, "Sign-in failed", str(error), error.status, sign_in=sign_in_url(request, target))


def _set_cookie(request: HttpRequest, response: HttpResponse, name: str, value: str, seconds: int) -> None:
    is_secure = request.is_secure() or settings.ARGOVIEW_URL.startswith("https://")
    response.set_cookie(name, value, seconds, path=get_script_prefix(), secure=is_secure, httponly=True, samesite="Lax")


def _safe_redirect_target(target: str) -> str:
    is_own = target.startswith(get_script_prefix()) and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return target if is_own and target.isprintable() and len(target) <= _MAX_NEXT_LENGTH else get_script_prefix()


def _require_oidc() -> None:
    if settings.ARGOVIEW_AUTH != "oidc":
        raise Http404


def _drop_attempts(request: HttpRequest, response: HttpResponse, but_latest: int = 0) -> None:
    for name in [each for each in reversed(request.COOKIES) if each.startswith(_ATTEMPT_COOKIE)][but_latest:]:
        if name.isidentifier():
            response.delete_cookie(name, path=get_script_prefix())


@require_GET
def sign_in(request: HttpRequest) -> HttpResponse:
    _require_oidc()
    target = request.GET.get("next", "")
    if has_signed_out(request) and request.GET.get("after") != request.COOKIES[_SIGNED_OUT_COOKIE]:
        return signed_out_page(request, target)
    callback = reverse("sign-in-callback")
    public = settings.ARGOVIEW_URL.removesuffix(get_script_prefix().rstrip("/"))
    try:
        url, attempt = oidc.begin(public + callback if public else request.build_absolute_uri(callback))
    except oidc.SignInFailed as error:
        return _failure(request, error, target)
    response = HttpResponseRedirect(url)
    # Abandoned attempts must not pile up until the Cookie header is too large.
    _drop_attempts(request, response, but_latest=_MAX_ATTEMPTS - 1)
    kept = signing.dumps([_safe_redirect_target(target), *attempt], salt=_ATTEMPT_COOKIE, compress=True)
    _set_cookie(request, response, _ATTEMPT_COOKIE + attempt.state[:8], kept, _TARGET_KEPT_SECONDS)
    return response


def _kept_attempt(request: HttpRequest, seconds: int) -> list[str]:
    kept = request.COOKIES.get(_ATTEMPT_COOKIE + request.GET.get("state", "")[:8], "")
    return list(signing.loads(kept, salt=_ATTEMPT_COOKIE, max_age=seconds))


def _target_of(request: HttpRequest) -> str:
    try:
        return _kept_attempt(request, _TARGET_KEPT_SECONDS)[0]
    except signing.BadSignature:
        return ""


def _attempt_of(request: HttpRequest) -> tuple[str, oidc.PendingSignIn]:
    try:
        target, *fields = _kept_attempt(request, _ATTEMPT_SECONDS)
        if (attempt := oidc.PendingSignIn(*fields)).state == request.GET.get("state"):
            return target, attempt
    except signing.BadSignature:
        pass
    raise oidc.SignInFailed("This sign-in did not start in this browser at this address, or it took too long.")


@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    _require_oidc()
    try:
        target, attempt = _attempt_of(request)
        if not request.GET.get("code"):
            raise oidc.SignInFailed(f"The provider refused: {request.GET.get('error', 'it sent no code')[:80]}.", 403)
        claims = oidc.finish(attempt, request.GET["code"])
        identity, now = Identity.from_claims(claims), timezone.now()
        # As in Argo CD, the groups count for only as long as the token that vouches for them.
        latest = now + timedelta(hours=settings.ARGOVIEW_SIGN_IN_HOURS)
        expires_at = datetime.fromtimestamp(min(claims["exp"], latest.timestamp()), UTC)
        if not identity.user or "\0" in identity.user or expires_at <= now:
            raise oidc.SignInFailed("The ID token names no user or has expired; check the clocks.")
    except oidc.SignInFailed as error:
        return _failure(request, error, _target_of(request))
    credentials.withdraw(Credential.SIGN_IN, request.COOKIES.get(SIGN_IN_COOKIE, ""))
    names = (prefix + name for name in ("email", "preferred_username", "name") for prefix in ("", FROM_USERINFO))
    shown = next(filter(None, (text_at(claims, name) for name in names)), "")
    _, secret = credentials.issue(Credential.SIGN_IN, identity, expires_at, shown if shown.isprintable() else "")
    response = HttpResponseRedirect(target)
    _set_cookie(request, response, SIGN_IN_COOKIE, secret, int((expires_at - now).total_seconds()) + 1)
    for name in (_ATTEMPT_COOKIE + attempt.state[:8], _SIGNED_OUT_COOKIE):
        response.delete_cookie(name, path=get_script_prefix())
    return response


@require_http_methods(["GET", "POST"])
def sign_out(request: HttpRequest) -> HttpResponse:
    _require_oidc()
    secret = request.COOKIES.get(SIGN_IN_COOKIE, "")
    if request.method == "GET" and credentials.find(Credential.SIGN_IN, secret):
        return message_page(request, "Sign out?", "This ends your sign-in on this browser.", 200, sign_out=request.path)
    credentials.withdraw(Credential.SIGN_IN, secret)
    if not has_signed_out(request):
        request.COOKIES[_SIGNED_OUT_COOKIE] = secrets.token_urlsafe(9)
    links = {"sign_in": sign_in_url(request), "provider": oidc.provider_sign_out_url()}
    response = message_page(request, "Signed out", "You may still be signed in at your provider.", 200, **links)
    response.delete_cookie(SIGN_IN_COOKIE, path=get_script_prefix())
    _set_cookie(request, response, _SIGNED_OUT_COOKIE, request.COOKIES[_SIGNED_OUT_COOKIE], _SIGNED_OUT_SECONDS)
    _drop_attempts(request, response)  # or a tab that is still at the provider could finish one
    return response


urlpatterns = [
    path("auth/login", sign_in, name="sign-in"),
    path("auth/callback", callback, name="sign-in-callback"),
    path("auth/logout", sign_out, name="sign-out"),
]
OPEN_PATHS = frozenset(f"/{each.pattern}" for each in urlpatterns)
