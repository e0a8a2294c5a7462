import time
from contextlib import closing

import pytest

from decisions.base.errors import Unknown
from decisions.forges.client import MAX_PAGES, MAX_REPLY_MIB, Allowance
from decisions.forges.github import GitHub
from decisions.forges.gitlab import GitLab
from decisions.forges.plugin import Plugin
from decisions.forges.services import Services
from inventory.secrets.credentials import SecretPlace, UrlCredential
from tests.support.forges import TOKEN, Forges, Pull, Repository
from tests.support.trickles import TRICKLES, trickle

PLACE = SecretPlace("FORGE_TOKEN")


@pytest.fixture
def forges(monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", TOKEN)
    with closing(Forges([Repository("acme/shop", pulls=[Pull(n, f"b{n}") for n in (1, 2, 3)])])) as server:
        yield server


@pytest.fixture
def elsewhere():
    with closing(Forges()) as server:
        yield server


def github(forges, listed="", allowance=None):
    return Services([UrlCredential(forges.url + listed, PLACE)], allowance).at(GitHub, forges.url)


def numbers(forge):
    return [each.number for each in forge.pull_requests("acme", "shop")]


def first_call(forges, status, body=None, **headers):
    forges.intercept = lambda call: len(forges.calls) == 1 and call.reply(status, body, **headers)


@pytest.mark.parametrize(
    ("kind", "written", "base"),
    [
        (GitHub, "", "https://api.github.com"),
        (GitHub, "https://api.acme.ghe.com/", "https://api.acme.ghe.com"),
        (GitHub, "https://git.example.com/api/v3/", "https://git.example.com/api/v3"),
        (GitLab, "", "https://gitlab.com/api/v4"),
        (GitLab, "https://git.example.com/api/v4", "https://git.example.com/api/v4"),
    ],
)
def test_the_address_of_an_api_is_completed_as_its_documentation_has_it(kind, written, base):
    assert kind.base_of(written) == base


@pytest.mark.parametrize(
    "address",
    ["{other}", "{url}/elsewhere", "{url}/listed/../x", "{url}/listed/x?", "{url}/listed/x#", "{url}/listed2"],
)
def test_only_a_listed_address_is_called(forges, elsewhere, address):
    services = Services([UrlCredential(f"{forges.url}/listed", PLACE)])

    with pytest.raises(Unknown, match="generatorServices"):
        numbers(services.at(GitHub, address.format(url=forges.url, other=elsewhere.url)))

    assert forges.calls == elsewhere.calls == []


def test_a_plugin_must_be_listed_by_its_whole_address(forges):
    with pytest.raises(Unknown, match="may not call"):
        Services([UrlCredential(forges.url, PLACE)]).at(Plugin, f"{forges.url}/plugin")


@pytest.mark.parametrize("target", ["{other}/api/v3/x", "{url}/outside"])
def test_a_redirect_away_from_the_listed_address_is_not_followed(forges, elsewhere, target):
    first_call(forges, 302, Location=target.format(url=forges.url, other=elsewhere.url))

    with pytest.raises(Unknown, match="leads away"):
        numbers(github(forges, "/api/v3"))

    assert (len(forges.calls), elsewhere.calls) == (1, [])


def test_a_renamed_repository_is_followed(forges):
    forges.intercept = lambda call: (
        "store" in call.path and call.reply(301, {}, Location=call.path.replace("store", "shop"))
    )

    assert [each.number for each in github(forges).pull_requests("acme", "store")] == [1, 2, 3]


def test_the_next_page_is_asked_of_the_same_address_wherever_its_link_points(forges, elsewhere):
    first_call(forges, 200, [], Link=f'<{elsewhere.url}/pulls?page=2>; rel="next"')

    assert (numbers(github(forges)), elsewhere.calls) == ([3], [])


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry_After": 0}),
        (503, {"Retry_After": "Thu, 01 Jan 2015 00:00:00 GMT"}),
        (403, {"X_RateLimit_Remaining": 0, "X_RateLimit_Reset": 1}),
    ],
)
def test_a_short_wait_is_taken(forges, status, headers):
    first_call(forges, status, **headers)

    assert numbers(github(forges)) == [1, 2, 3]


def test_a_service_that_is_out_of_quota_is_left_alone(forges):
    first_call(forges, 403, X_RateLimit_Remaining=0, X_RateLimit_Reset=int(time.time()) + 3600)
    forge = github(forges)

    for name in ("shop", "search"):
        with pytest.raises(Unknown, match="rate limit; try again in"):
            forge.pull_requests("acme", name)

    assert len(forges.calls) == 1


def test_a_write_carries_its_body_and_is_not_repeated_after_a_gateway_fails(forges):
    seen = []
    forges.intercept = lambda call: seen.append((call.command, call.body)) or call.reply(502, {}, Retry_After=0)

    with pytest.raises(Unknown, match="answers 502"):
        github(forges).client.call("PATCH", "anything", body={"body": "text"})

    assert seen == [("PATCH", {"body": "text"})]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda call: call.reply(401, {"message": f"{TOKEN} is wrong"}), "answers 401; give a valid token"),
        (lambda call: call.reply(429, {}, Retry_After=0), "rate limit"),
        (lambda call: "page=2" in call.path and call.reply(500, {}), "answers 500"),
        (lambda call: call.reply(200, b"<html>Sign in</html>"), "other than JSON"),
        (lambda call: call.reply(200, b""), "other than a list"),
        (lambda call: call.reply(200, [{"number": 1}]), "does not answer as a GitHub API does"),
        (lambda call: call.reply(200, [], Link='</x?page=2>; rel="next"'), f"limit of {MAX_PAGES} pages"),
        (lambda call: call.reply(200, [], Link='</x?after=abc>; rel="next"'), "not whole"),
        (lambda call: call.reply(200, b" " * (MAX_REPLY_MIB * 2**20 + 1)), f"limit of {MAX_REPLY_MIB} MiB"),
        (lambda call: call.reply(302, {}, Location=call.path), "redirects more than"),
    ],
)
def test_a_failure_is_unknown_and_never_a_shorter_list(forges, reply, cause):
    forges.intercept = reply

    with pytest.raises(Unknown, match=cause) as raised:
        numbers(github(forges))

    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_reply_that_never_ends_is_given_up(forges, part):
    forges.intercept = lambda call: trickle(call, TRICKLES[part])

    with pytest.raises(Unknown, match=r"limit of 0\.1 seconds"):
        numbers(github(forges, allowance=Allowance(0.1)))


@pytest.mark.parametrize(("token", "cause"), [("", "put it in FORGE_TOKEN"), (f"{TOKEN}\nmore", "check its address")])
def test_an_unusable_token_is_unknown_and_nothing_is_asked_without_it(forges, monkeypatch, token, cause):
    monkeypatch.setenv("FORGE_TOKEN", token)

    with pytest.raises(Unknown, match=cause) as raised:
        numbers(github(forges))

    assert forges.calls == []
    assert TOKEN not in str(raised.value)
