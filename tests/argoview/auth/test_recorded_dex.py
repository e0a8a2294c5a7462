"""A sign-in with the public client of docs/install.md, replayed from Dex 2.45.1 behind Argo CD 3.6.

`argocd` in the recording is what Argo CD gave the same person under the same policy.
"""

import io
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from django.utils import timezone

from argoview.auth import oidc
from tests.support.manifests import application, policy

RECORDED = json.loads(Path(__file__).with_name("recorded_dex.json").read_text())


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


@pytest.fixture
def sent(settings, monkeypatch):
    """The requests to Dex, which answers as it did then."""
    asked, seen = query(RECORDED["asked"]), []

    def send(_, request, **options):
        seen.append(request)
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(json.dumps(RECORDED["replies"][request.url]).encode())
        return response

    def begin_with_the_recorded_nonce(redirect_uri, begin=oidc.begin):
        url, attempt = begin(redirect_uri)
        return url, attempt._replace(nonce=asked["nonce"])

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    monkeypatch.setattr(oidc, "begin", begin_with_the_recorded_nonce)
    monkeypatch.setattr(time, "time", lambda: RECORDED["time"])
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(RECORDED["time"], UTC))
    settings.ARGOVIEW_AUTH, settings.ARGOVIEW_OIDC_CLIENT_ID = "oidc", "argoview"
    settings.ARGOVIEW_OIDC_ISSUER = RECORDED["issuer"]
    settings.ARGOVIEW_URL = asked["redirect_uri"].removesuffix("/auth/callback")
    return seen


def test_a_person_is_who_argo_cd_takes_them_for_and_sees_the_same(load, api, sent):
    load(policy(*RECORDED["policy"].splitlines()), *map(application, ("by-group", "by-user", "hidden")))

    asked = query(api.get("/auth/login")["Location"])
    api.get("/auth/callback", code="c", state=asked["state"])

    theirs, [ours] = RECORDED["argocd"], api.results("access/")
    assert (ours["user"], ours["groups"]) == (theirs["federated_claims"]["user_id"], theirs["userinfo"]["groups"])
    assert api.column("name", "applications/") == theirs["applications"]
    # Dex gave those replies to a request like this one.
    assert asked | {name: query(RECORDED["asked"])[name] for name in ("state", "nonce", "code_challenge")} == query(
        RECORDED["asked"]
    )
    [exchange] = [each for each in sent if each.method == "POST"]
    assert "Authorization" not in exchange.headers
    assert dict(parse_qsl(exchange.body)).keys() == {"grant_type", "redirect_uri", "code", "code_verifier", "client_id"}
