"""The CLI in a GitHub job. The request for a token is that of `getIDToken` in @actions/core."""

import pytest

from argoview.cli import server_token
from tests.support.clients import run_command
from tests.support.issuers import stub_issuer


@pytest.fixture
def github(monkeypatch):
    """It plays the server too."""
    with stub_issuer() as stub:
        stub.replies["/token"] = {"value": "a.first.token"}
        stub.replies["/api/v1/applications/"] = {"columns": ["name"], "count": 0, "warnings": []}
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{stub.url}/token?api-version=2.0")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner")
        monkeypatch.setenv("ARGOVIEW_TOKEN", "")
        monkeypatch.setattr(server_token, "monotonic", lambda: 0)
        yield stub


@pytest.fixture
def run(github, capsys, monkeypatch):
    return lambda: run_command(capsys, monkeypatch, "applications", "-o", "json", "--server", f"{github.url}/")


def test_a_job_asks_for_a_token_for_the_server_and_renews_it(github, run, monkeypatch):
    assert (run().code, run().code) == (0, 0)
    github.replies["/token"] = {"value": "a.second.token"}
    monkeypatch.setattr(server_token, "monotonic", lambda: 60)
    run()

    audience = github.url.replace(":", "%3A").replace("/", "%2F")
    sent = ["runner", "a.first.token", "a.first.token", "runner", "a.second.token"]
    assert github.asked[0].path == f"/token?api-version=2.0&audience={audience}"
    assert [each.authorization for each in github.asked] == [f"Bearer {each}" for each in sent]


def test_a_stored_token_comes_first(github, run, monkeypatch):
    monkeypatch.setenv("ARGOVIEW_TOKEN", "argoview_stored")

    run()

    assert [each.authorization for each in github.asked] == ["Bearer argoview_stored"]


@pytest.mark.parametrize("reply", [None, [], {"value": "two\nlines"}])
def test_without_a_token_from_github_the_server_is_not_asked(github, run, reply):
    github.replies["/token"] = reply

    ran = run()

    assert (ran.code, len(github.asked)) == (1, 1)
    assert "gave no token for this job" in ran.err
