import json
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone

from argoview.auth.models import Credential
from tests.support.clients import Api
from tests.support.manifests import application, policy


@pytest.fixture(autouse=True)
def fleet(load, api):
    api.as_user("")
    lines = ("g, shöp, role:shop", "p, role:shop, applications, get, shop/*, allow", "g, root, role:admin")
    load(policy(*lines), application("cart", project="shop"), application("vault", project="infra"))


@pytest.fixture
def token(cli):
    return cli("token", "create", "--user", "ci", "--group", "shöp").out.removesuffix("\n")


def bearing(settings, token, **headers):
    return Api(settings, {"authorization": f"Bearer {token}", **headers})


def test_the_proxys_groups_are_a_comma_list_in_utf_8(api):
    assert api.as_user("ana", "x", " shöp".encode().decode("latin-1")).column("name", "applications/") == ["cart"]


@pytest.mark.parametrize(
    ("peer", "status"), [("10.0.3.7", 200), ("::ffff:10.0.3.7", 200), ("10.0.4.7", 401), ("127.0.0.1", 401), ("", 401)]
)
def test_headers_count_only_from_a_trusted_peer(settings, peer, status):
    settings.ARGOVIEW_TRUSTED_PROXIES = "192.0.2.1, 10.0.3.0/24"
    headers = {"host": "localhost", "x-forwarded-user": "root", "x-forwarded-for": "10.0.3.7"}

    assert Client(headers=headers, REMOTE_ADDR=peer).get("/api/v1/applications/").status_code == status


@pytest.mark.parametrize("who", [("admin",), ("role:admin",), ("ana", "admin"), ("ana", "role:admin")])
def test_argo_cds_own_names_grant_nothing_until_the_operator_trusts_them(api, settings, who):
    assert api.as_user(*who).results("applications/") == []
    settings.ARGOVIEW_TRUST_RESERVED_NAMES = True
    assert len(api.as_user(*who).results("applications/")) == 2


@pytest.mark.parametrize("mode", ["proxy", "oidc"])
def test_a_token_sees_what_its_groups_see_whatever_the_headers_say(settings, token, mode):
    settings.ARGOVIEW_AUTH = mode
    settings.ARGOVIEW_OIDC_ISSUER, settings.ARGOVIEW_OIDC_CLIENT_ID = "https://id.invalid", "argoview"

    ci = bearing(settings, token, **{"x-forwarded-user": "root", "x-forwarded-groups": "root"})

    assert ci.column("name", "applications/") == ["cart"]


def test_a_token_is_neither_stored_nor_listed(cli, token):
    listed = cli("token", "list", "-o", "json").out

    assert json.loads(listed)[0]["groups"] == ["shöp"]
    assert token.removeprefix("argoview_") not in listed + str(list(Credential.objects.values()))


@pytest.mark.parametrize("end", ["by id", "by itself", "by user", "by age"])
def test_a_token_that_has_ended_does_not_fall_back_on_the_proxy(cli, settings, token, end):
    words = {"by id": [Credential.objects.get().pk], "by itself": [token], "by user": ["--user", "ci"]}
    if end in words:
        assert cli("token", "revoke", *words[end]).code == 0
    else:
        Credential.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    response = bearing(settings, token, **{"x-forwarded-user": "root"}).get("applications/")

    assert (response.status_code, response["WWW-Authenticate"]) == (401, 'Bearer realm="argoview"')


def test_the_providers_own_token_passed_on_by_the_proxy_is_left_alone(settings):
    assert bearing(settings, "eyJhbGciOi", **{"x-forwarded-user": "root"}).json("applications/")["count"] == 2


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["create", "--user", " "], "--user"),
        (["create", "--user", "a", "--group", "\x1b[2J"], "--group"),
        (["create", "--user", "a", "--expires-in", "0d"], "--expires-in"),
        (["create", "--user", "a", "--expires-in", "9999d"], "3650d"),
        (["revoke", "99"], "no such token"),
        (["revoke"], "--user"),
    ],
)
def test_bad_usage_names_its_cause(cli, words, says):
    ran = cli("token", *words)

    assert (ran.code, ran.out) == (2, "")
    assert says in ran.err


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"AUTH": "none"}, "local, oidc, proxy"),
        ({"TRUSTED_PROXIES": ""}, "needs ARGOVIEW_TRUSTED_PROXIES"),
        ({"TRUSTED_PROXIES": "proxy.example.com"}, "CIDRs"),
        ({"AUTH": "oidc"}, "needs ARGOVIEW_OIDC_ISSUER"),
        ({"AUTH": "oidc", "OIDC_ISSUER": "http://id.invalid", "OIDC_CLIENT_ID": "x"}, "https://"),
        ({"AUTH": "oidc", "OIDC_CA_FILE": __file__}, "PEM certificates"),
    ],
)
def test_a_server_with_half_a_sign_in_does_not_start(api, settings, changes, says):
    for name, value in changes.items():
        setattr(settings, f"ARGOVIEW_{name}", value)

    with pytest.raises(ImproperlyConfigured, match=says):
        api.get("applications/")
