"""ID tokens that no honest provider would send. tests/e2e/test_sign_in.py has the real provider."""

import base64
import json
import time
from functools import partial
from urllib.parse import parse_qs, parse_qsl, urlsplit

import pytest
import requests
from joserfc import jwt
from joserfc.jwk import ECKey

from argoview.auth import oidc
from argoview.auth.models import Credential
from inventory.models import StoredObject
from tests.support.issuers import DISCOVERY, stub_issuer
from tests.support.manifests import application, config_map, policy
from tests.support.processes import loopback_certificate

KEY = ECKey.generate_key(parameters={"kid": "1"})


def describe(issuer):
    metadata = {f"{name}_endpoint": f"{issuer.url}/{name}" for name in ("authorization", "token", "userinfo")}
    metadata |= {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
    metadata["id_token_signing_alg_values_supported"] = ["ES256", "none"]
    issuer.replies.update({"issuer": issuer.url, DISCOVERY: metadata, "/keys": {"keys": [KEY.as_dict(private=False)]}})
    return issuer.replies


@pytest.fixture(scope="module")
def replies():
    """What the stub provider answers, by path."""
    with stub_issuer() as issuer:
        yield describe(issuer)


def signed(claims, key=KEY):
    return jwt.encode({"alg": "ES256", "kid": "1"}, claims, key)


def unsigned(claims):
    parts = (base64.urlsafe_b64encode(json.dumps(each).encode()).decode() for each in ({"alg": "none"}, claims))
    return ".".join(parts).replace("=", "") + "."


@pytest.fixture
def sign_in(api, settings, replies):
    settings.ARGOVIEW_AUTH, settings.ARGOVIEW_OIDC_CLIENT_ID = "oidc", "argoview"
    settings.ARGOVIEW_OIDC_ISSUER = replies["issuer"]

    def run(target="/", encode=signed, userinfo=None, state=None, start="", **changes):
        begun = api.get(start) if start else api.get("/auth/login", next=target)
        asked = dict(parse_qsl(urlsplit(begun["Location"]).query))
        now = int(time.time())
        claims = {"iss": replies["issuer"], "aud": "argoview", "sub": "ana", "iat": now, "exp": now + 600}
        id_token = encode(claims | {"nonce": asked["nonce"]} | changes)
        replies["/token"] = {"access_token": "x", "token_type": "Bearer", "id_token": id_token}
        replies["/userinfo"] = userinfo or {"sub": "ana"}
        return api.get("/auth/callback", code="c", state=state or asked["state"])

    return run


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://other.invalid"},
        {"aud": "another-client"},
        {"nonce": "replayed"},
        {"exp": 1},
        {"state": "forged"},
        {"encode": unsigned},
        {"encode": lambda claims: signed(claims, ECKey.generate_key())},
        {"encode": lambda claims: "garbage"},
        {"userinfo": {"sub": "bo", "groups": ["admins"]}},
    ],
    ids=["issuer", "audience", "nonce", "expired", "state", "unsigned", "other key", "garbage", "another's UserInfo"],
)
def test_a_sign_in_that_does_not_check_out_is_refused(api, sign_in, fault):
    assert "Sign-in failed" in sign_in(**fault).text
    assert api.get("applications/").status_code == 401


def test_groups_may_come_from_userinfo_but_the_user_only_from_the_token(load, api, sign_in):
    load(policy())

    sign_in(userinfo={"sub": "ana", "groups": ["dev"], "federated_claims": {"user_id": "root"}})

    [row] = api.results("access/")
    assert (row["user"], row["groups"]) == ("ana", ["dev"])


@pytest.mark.parametrize(("token_lasts", "sign_in_lasts"), [(600, 600), (10**7, 12 * 3600)])
def test_a_sign_in_ends_with_its_id_token_or_sooner(sign_in, token_lasts, sign_in_lasts):
    sign_in(exp=int(time.time()) + token_lasts)

    row = Credential.objects.get()
    assert (row.expires_at - row.created_at).total_seconds() == pytest.approx(sign_in_lasts, abs=60)


@pytest.mark.parametrize("target", ["https://other.invalid/", "//other.invalid", "/\\other.invalid", "/\tx", "x"])
def test_a_sign_in_leads_only_to_our_own_pages(sign_in, target):
    assert sign_in(target)["Location"] == "/"


def test_argo_cds_own_dex_is_asked_for_the_user_id_that_argo_cd_uses(api, settings, sign_in, replies):
    issuer = settings.ARGOVIEW_OIDC_ISSUER = f"{replies['issuer']}/api/dex"
    metadata = replies["/.well-known/openid-configuration"] | {"scopes_supported": ["openid", "groups"]}
    replies["/api/dex/.well-known/openid-configuration"] = metadata | {"issuer": issuer}

    asked = dict(parse_qsl(urlsplit(api.get("/auth/login")["Location"]).query))

    assert (asked["scope"], asked["code_challenge_method"]) == ("openid groups federated:id", "S256")


def test_a_provider_may_change_its_key_twice_in_a_row(sign_in, replies, monkeypatch, request):
    request.addfinalizer(oidc._discover.cache_clear)
    for name in "abc":
        key = ECKey.generate_key(parameters={"kid": name})
        monkeypatch.setitem(replies, "/keys", {"keys": [key.as_dict(private=False)]})

        assert sign_in(encode=partial(jwt.encode, {"alg": "ES256", "kid": name}, key=key)).status_code == 302


def test_a_private_ca_counts_for_the_provider_whatever_the_usual_ones_are(api, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", requests.certs.where())
    settings.ARGOVIEW_AUTH, settings.ARGOVIEW_OIDC_CLIENT_ID = "oidc", "argoview"
    with stub_issuer(loopback_certificate(tmp_path)) as issuer:
        settings.ARGOVIEW_OIDC_ISSUER = describe(issuer)["issuer"]

        assert "ARGOVIEW_OIDC_CA_FILE names a CA" in api.get("/auth/login").text
        settings.ARGOVIEW_OIDC_CA_FILE = str(tmp_path / "tls.crt")
        assert api.get("/auth/login")["Location"].startswith(issuer.url)


def test_a_sign_in_cookie_is_no_api_token(api, sign_in):
    secret = sign_in().cookies["argoview_sign_in"].value
    api.client.cookies.clear()

    for text in (secret, f"argoview_{secret}"):
        assert api.client.get("/api/v1/applications/", headers={"authorization": f"Bearer {text}"}).status_code == 401


ASKS_USERINFO = (
    "issuer: https://example.com\nclientSecret: hunter2\nenableUserInfoGroups: true\nuserInfoPath: /userinfo"
)


@pytest.mark.parametrize(
    ("mode", "in_token", "seeing"),
    [
        ("auto", {}, ["asks", "unknown"]),
        ("auto", {"groups": ["other"]}, ["asks"]),
        ("true", {}, ["asks", "plain", "unknown"]),
        ("false", {}, []),
    ],
)
def test_groups_from_userinfo_count_where_the_instance_asks_it_too(
    load, api, sign_in, settings, mode, in_token, seeing
):
    fleet = [policy("g, dev, role:readonly"), application("shop")]
    load(*fleet, config_map("argocd-cm", {"oidc.config": ASKS_USERINFO}), instance="asks")
    load(*fleet, config_map("argocd-cm", {"oidc.config": "issuer: https://example.com"}), instance="plain")
    load(*fleet, instance="unknown")
    settings.ARGOVIEW_OIDC_USERINFO = mode

    sign_in(userinfo={"sub": "ana", "groups": ["dev"]}, **in_token)

    assert api.column("instance", "applications/") == seeing
    assert "hunter2" not in str(list(StoredObject.objects.values()))


@pytest.mark.parametrize("sign", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_entra_id_left_out_are_warned_of(load, api, sign_in, sign):
    load(policy("g, dev, role:readonly"), application("shop"))

    sign_in(**sign)

    assert api.warnings("applications/") == ["groups-left-out"]


@pytest.mark.parametrize("header", [{"HX-Request": "true"}, {"Sec-Fetch-Dest": "empty"}, {"Sec-Purpose": "prefetch"}])
def test_a_background_request_starts_no_sign_in(api, sign_in, header):
    reply = api.client.get("/freshness/", headers=header)

    assert reply.status_code == 401
    assert not {"Location", "HX-Redirect", "Refresh"} & set(reply.headers)


@pytest.mark.parametrize("minutes", [0, 30])
def test_a_failed_sign_in_starts_again_for_the_same_page(api, sign_in, monkeypatch, minutes):
    sent = api.client.get("/auth/login", {"next": "/clusters/?chart=velero"})
    later = time.time() + 60 * minutes
    monkeypatch.setattr(time, "time", lambda: later)

    [state] = parse_qs(urlsplit(sent["Location"]).query)["state"]
    failed = api.client.get("/auth/callback", {"state": state, "error": "access_denied"})

    assert failed.status_code >= 400
    assert 'href="/auth/login?next=/clusters/%3Fchart%3Dvelero"' in failed.content.decode()


def test_a_sign_in_that_was_under_way_cannot_finish_after_sign_out(api, sign_in):
    def sign_out_meanwhile(claims):
        api.client.post("/auth/logout")
        return signed(claims)

    assert "Sign-in failed" in sign_in(encode=sign_out_meanwhile).text
    assert api.get("applications/").status_code == 401


def test_once_signed_in_again_an_expired_sign_in_goes_straight_to_the_provider(api, sign_in, replies):
    sign_in()
    api.client.post("/auth/logout")
    sign_in(start=api.get("/clusters/").context["sign_in"])
    Credential.objects.all().delete()

    assert api.get(api.get("/clusters/").url).url.startswith(replies["issuer"])
