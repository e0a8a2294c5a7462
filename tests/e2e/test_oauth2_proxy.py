"""The commands of docs/access.md, with a real oauth2-proxy between Chromium and `argoview serve`."""

import shlex
import time

import pytest
import requests
from joserfc import jwt
from playwright.sync_api import expect

from tests.argoview.auth.test_ci_jobs import GITHUB, KEY, publish
from tests.e2e.test_sign_in import FLEET, start_provider
from tests.support.clients import run_command
from tests.support.installation import Installation
from tests.support.issuers import stub_issuer
from tests.support.processes import TOOLS, free_port, is_listening, program
from tests.test_docs import code_blocks, section

AS_ROOT = [
    {"X-Forwarded-User": "root", "X-Forwarded-Groups": "root"},
    {"X_Forwarded_User": "root", "X-Forwarded_Groups": "root"},  # WSGI gives these the same names
]


def documented_commands(values):
    text = code_blocks(section("access.md", "Signing in").split("### oauth2-proxy")[1], "sh")[0].replace("\\\n", "")
    for example, value in values.items():
        assert example in text
        text = text.replace(example, value)
    return [shlex.split(line) for line in text.splitlines() if line]


@pytest.fixture(scope="module")
def argoview(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("oauth2-proxy"))
    yield installation
    installation.close()


@pytest.fixture(scope="module")
def url(argoview):
    """It has no TLS in front. Chromium takes a secure cookie from loopback all the same."""
    oauth2_proxy = program(str(TOOLS.parent / "oauth2-proxy/bin/oauth2-proxy"), "oauth2-proxy")
    port, upstream = free_port(), free_port()
    url = f"http://127.0.0.1:{port}"
    proxy, server = documented_commands(
        {
            "https://argoview.example.com": url,
            "https://id.example.com": start_provider(argoview, url, "/oauth2/callback"),
            "--client-secret=...": "--client-secret=client-secret",
            "--cookie-secret=...": f"--cookie-secret={'c' * 32}",
            "127.0.0.1:4180": f"127.0.0.1:{port}",
            "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        }
    )
    assert (proxy[0], server[-2:]) == ("oauth2-proxy", ["argoview", "serve"])
    argoview.configure()
    argoview.load(*FLEET)
    process = argoview.start(oauth2_proxy, *proxy[1:])
    argoview.serve(port=upstream, **dict(each.split("=", 1) for each in server[:-2]))
    process.wait_until(lambda: is_listening(port))
    return url


def sign_in(page, url, user):
    page.goto(url)
    page.fill("[name=login]", user)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    expect(page).to_have_url(url)


def fetch(page, path, headers):
    return page.evaluate("([path, headers]) => fetch(path, {headers}).then(reply => reply.json())", [path, headers])


@pytest.mark.parametrize(("groups", "apps"), [(["other", "shop"], ["cart"]), ([], [])])
def test_people_see_what_their_groups_see_whatever_headers_they_send(url, browser, groups, apps):
    user = "+".join(["ana", *groups])
    with browser.new_context() as context:
        page = context.new_page()
        sign_in(page, f"{url}/applications/?sync=Synced", user)

        expect(page.locator(".account")).to_contain_text(user)
        expect(page.locator("tbody th")).to_have_text(apps)
        for headers in ({}, *AS_ROOT):
            [row] = fetch(page, "/api/v1/access/", headers)["results"]
            assert (row["user"], row["groups"]) == (user, groups)


@pytest.mark.parametrize("headers", [{}, *AS_ROOT])
def test_the_route_for_tokens_takes_no_identity_from_the_client(url, headers):
    reply = requests.get(f"{url}/api/v1/applications/", headers=headers, allow_redirects=False)

    assert (reply.status_code, reply.json()) == (401, {"detail": "Sign in, or send a token."})


def test_an_api_token_gets_through_the_proxy(argoview, url):
    token = argoview.run_quickly("token", "create", "--user", "ci", "--group", "shop").stdout.strip()

    reply = requests.get(f"{url}/api/v1/applications/", headers={"Authorization": f"Bearer {token}"})

    assert [row["name"] for row in reply.json()["results"]] == ["cart"]


@pytest.mark.parametrize(
    ("repository", "code", "says"),
    [("acme/fleet", 0, "cart"), ("ana/fleet", 1, "does not list ana/fleet"), ("", 1, "permission for `id-token`")],
)
def test_a_github_job_needs_no_stored_token(argoview, url, capsys, monkeypatch, repository, code, says):
    with stub_issuer() as github:
        publish(github, first=KEY)
        claims = GITHUB | {"repository": repository, "iss": github.url, "aud": url, "exp": int(time.time()) + 300}
        github.replies["/token"] = {"value": jwt.encode({"alg": "RS256", "kid": "first"}, claims, KEY)}
        listed = {"issuer": github.url, "repositories": ["acme/fleet"], "user": "ci", "groups": ["shop"]}
        argoview.configure(ciJobs=[listed])
        monkeypatch.setenv("GITHUB_ACTIONS", "true")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", repository and f"{github.url}/token?api-version=2.0")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner")

        ran = run_command(capsys, monkeypatch, "applications", "--server", url)

    assert ran.code == code and says in ran.out + ran.err and "vault" not in ran.out, ran
