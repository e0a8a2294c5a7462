"""The token that a command sends to a server: ARGOVIEW_TOKEN, or else the one that GitHub Actions gives the job."""

import os
from functools import lru_cache
from time import monotonic

from argoview.cli.console import fail
from inventory.kube.objects import text_at

_REQUEST_URL, _REQUEST_TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
# GitHub's last five minutes. That leaves time to wait for a busy server, and `rollout --wait` outlasts them.
_RENEWAL_SECONDS = 60
_TIMEOUT_SECONDS = 20


def server_token(server: str, failure_code: int) -> str:
    token = os.environ.get("ARGOVIEW_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        fail("ARGOVIEW_TOKEN holds characters that no token has")
    if token or not (os.environ.get(_REQUEST_URL) and os.environ.get(_REQUEST_TOKEN)):
        return token
    return _job_token(os.environ[_REQUEST_URL], server.rstrip("/"), failure_code, monotonic() // _RENEWAL_SECONDS)


@lru_cache(maxsize=1)
def _job_token(url: str, audience: str, failure_code: int, _period: float) -> str:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    headers = {"Authorization": f"Bearer {os.environ[_REQUEST_TOKEN]}"}
    retries = Retry(3, status_forcelist=(500, 502, 503, 504), backoff_factor=0.5, raise_on_status=False)
    try:
        with requests.Session() as session:
            session.mount(url.partition("//")[0], HTTPAdapter(max_retries=retries))
            response = session.get(url, params={"audience": audience}, headers=headers, timeout=_TIMEOUT_SECONDS)
        token = text_at(response.json(), "value") if response.ok else ""
        cause = f"it answered {response.status_code}"
    except requests.RequestException as error:
        token, cause = "", type(error).__name__
    if not (token and token.isascii() and token.isprintable()):
        fail(f"{_REQUEST_URL} gave no token for this job ({cause})", failure_code)
    return token


def advice_after_refusal(token: str) -> str:
    if token.count(".") == 2:  # a job's own, of which the server says what is wrong
        return ""
    stored = "set ARGOVIEW_TOKEN to a token from `argoview token create`"
    if not token and os.environ.get("GITHUB_ACTIONS"):
        return f"; give the job write permission for `id-token`, or {stored}"
    return f"; {stored}"
