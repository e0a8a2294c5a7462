"""Decisions, the pages of an ApplicationSet and of a cluster, the API and the command give one answer."""

import html
import json
import re

import pytest

from tests.support import chains
from tests.support.manifests import app_project, application, application_set, cluster_secret, policy, server_of

[DECISIONS] = chains.appset()["spec"]["generators"]
PROD = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
ONLY_EAST = {"selector": {"matchLabels": {"name": "east"}}}
TWINS = ["https://one.example.com", "https://two.example.com"]
SERVERS = [*map(server_of, ("east", "west", "lab")), *TWINS]
ELSEWHERE = {"clusterDecisionResource": {"configMapRef": "absent", "name": "web-decision-1"}}
PAIRED = {"clusters": {"selector": {"matchLabels": {"site": "{{clusterName}}"}}}}
# The states on east, west, lab and the two clusters named twin.
EXPECTED = {
    "web": ["deployed", "pending", "deleting", "absent", "absent"],
    "post": ["deployed", "absent", "absent", "absent", "absent"],
    "matrix": ["pending", "deleting", "absent", "absent", "absent"],
    "keep": ["pending", "kept", "absent", "absent", "absent"],
    "broken": ["frozen", "absent", "absent", "absent", "absent"],
    "labels": ["pending", "pending", "absent", "deployed", "absent"],
    "plugin": ["unknown"] * 5,
}


def twin(number, env):
    secret = cluster_secret("twin", {"env": env}, server=TWINS[number])
    secret["metadata"]["name"] += str(number)
    return secret


def app(appset, cluster, server="", **more):
    return application(f"{appset}-{cluster}", cluster=server or server_of(cluster), appset=appset, **more)


def keeping(appset):
    appset["spec"]["syncPolicy"] = {"applicationsSync": "create-update"}
    return appset


@pytest.fixture(autouse=True)
def fleet(load):
    load(
        *(app_project("default"), chains.cluster_set(), chains.binding(), chains.config_map(), chains.placement()),
        *(chains.cluster("east"), chains.cluster("west"), chains.decision("east", "west")),
        *(cluster_secret("east", {"env": "prod", "site": "east"}), cluster_secret("west", {"env": "prod"})),
        *(cluster_secret("lab"), twin(0, "prod"), twin(1, "dev")),
        *(application_set("web", [DECISIONS]), app("web", "east"), app("web", "lab")),
        *(application_set("post", [DECISIONS | ONLY_EAST]), app("post", "east")),
        *(application_set("matrix", [{"matrix": {"generators": [DECISIONS, PAIRED]}}]), app("matrix", "west")),
        *(keeping(application_set("keep", [DECISIONS | ONLY_EAST])), app("keep", "west")),
        *(application_set("broken", [ELSEWHERE]), app("broken", "east")),
        *(application_set("labels", [PROD]), app("labels", "twin", TWINS[0])),
        application_set("plugin", [DECISIONS, {"plugin": {"configMapRef": {"name": "a"}}}]),
    )


def plain(text):
    return html.unescape(re.sub(r"<.*?>|`", "", text)).rstrip(".").lower()


def answers_on(page):
    found = re.findall(r'data-state="(\w+)">(.*?)<.*?<ul class="reasons">(.*?)</ul>', page, re.DOTALL)
    return [(state, words, list(map(plain, re.findall("<li>(.*?)</li>", items)))) for state, words, items in found]


def panel_of(api, path, **params):
    """Fetches the panel that a page loads by itself."""
    form = re.search(r'id="why".*?</form>', api.page(path, **params), re.DOTALL)[0]
    return answers_on(api.page("/explain/", **dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))))


def explained(api, appset, cluster):
    return api.json("explain/", appset=appset, cluster=cluster)


def test_every_pair_has_one_answer_everywhere(api, cli):
    names = sorted(EXPECTED)
    in_page_order = [SERVERS[0], "in-cluster", SERVERS[2], *TWINS, SERVERS[1]]
    on_sets = {name: panel_of(api, f"/applicationsets/default/argocd/{name}/") for name in names}

    for column, (cluster, server) in enumerate(zip(["east", "west", "lab", "twin", "twin"], SERVERS, strict=True)):
        on_cluster = panel_of(api, f"/clusters/default/{cluster}/", server=server)
        for name in names:
            reply = explained(api, name, server)
            answer = (EXPECTED[name][column], reply["summary"], list(map(plain, reply["reasons"])))

            assert reply["state"] == EXPECTED[name][column], (name, server)
            assert on_cluster[names.index(name)] == answer
            assert on_sets[name][in_page_order.index(server)] == answer
            assert json.loads(cli("explain", name, server, "-o", "json").out) == reply
            if name != "labels":
                assert answers_on(api.page("/decisions/", appset=name, cluster=server)) == [answer]


@pytest.mark.parametrize(
    ("appset", "summary", "live_apps", "reason"),
    [
        ("post", "does not have it", [], "dropped by the post-selector"),
        ("matrix", "has it, due for deletion", ["matrix-west"], "dropped by the matrix"),
        ("keep", "has it, kept by the policy", ["keep-west"], "the policy `create-update` forbids deletion"),
    ],
)
def test_a_decided_cluster_can_be_dropped_later(api, appset, summary, live_apps, reason):
    reply = explained(api, appset, "west")

    assert (reply["summary"], reply["live_apps"]) == (summary, live_apps)
    assert (reply["selected"], reply["apps"]) == (False, [])
    assert reason in " ".join(reply["reasons"])


def test_the_command_prints_the_state_and_the_reasons(cli):
    lines = cli("explain", "web", "west").out.splitlines()

    assert lines[:2] == [
        "web on west: will get it",
        "  The ApplicationSet generates the Application `web-west` for it: Argo CD has yet to create it.",
    ]
    assert "there is no ApplicationSet `void`" in cli("explain", "void", "west").err


def test_clusters_of_one_name_each_have_their_own_reasons(api):
    by_name = explained(api, "labels", "twin")

    assert explained(api, "labels", TWINS[1])["reasons"] == ["label `env` is `dev`; the selector wants `prod`"]
    assert (by_name["state"], by_name["selected"]) == ("unknown", None)
    assert all(server in by_name["reasons"][0] for server in TWINS)
    assert len(answers_on(api.page("/decisions/", appset="web", cluster="twin"))) == 2


def test_which_of_two_matching_namesakes_argo_cd_takes_is_unknown(api, load):
    load(twin(1, "prod"))

    replies = [explained(api, "labels", server) for server in TWINS]

    assert [each["summary"] for each in replies] == ["has it, future unknown", "unknown"]
    assert all("at random" in " ".join(each["reasons"]) for each in replies)


def test_a_viewer_who_may_get_one_of_two_namesakes_is_told_of_that_one(api, load):
    rights = ("applicationsets, get, */*", "applications, get, */*", "clusters, get, https://two*")
    load(policy(*(f"p, ana, {right}, allow" for right in rights)))

    reply = explained(api.as_user("ana"), "labels", "twin")

    assert (reply["server"], reply["state"]) == (TWINS[1], "absent")


def test_a_hidden_application_makes_the_state_unknown(api, load):
    load(policy("p, ana, applicationsets, get, */*, allow", "p, ana, clusters, get, *, allow"))

    replies = [explained(api.as_user("ana"), "web", cluster) for cluster in ("east", "west", "lab")]

    assert [(each["state"], each["live_apps"]) for each in replies] == [("unknown", [])] * 3


def test_a_url_finds_the_cluster_in_placements_and_sets(api, load):
    load(chains.placement("idle"), chains.decision("east", of="idle"))
    url = server_of("east")

    assert "The Placement selects it" in api.page("/decisions/", placement="idle", cluster=f"{url}/")
    assert api.column("name", "placements/", cluster=url) == ["idle", "web"]
    assert api.column("name", "clustersets/", cluster=url) == ["prod"]


def test_a_controller_that_may_not_list_the_decisions_freezes_the_applications(api, load):
    load(chains.role(), chains.role_binding())

    assert [explained(api, "web", each)["state"] for each in ("east", "west", "lab")] == ["frozen", "absent", "frozen"]


def test_an_application_that_is_now_generated_for_another_cluster_moves(api, load):
    load(app("web", "west", server_of("lab")))

    assert explained(api, "web", "lab")["app_states"] == {"web-lab": "deleting", "web-west": "moving"}
    assert explained(api, "web", "lab")["summary"] == "has it, due for deletion (1 of 2)"
    assert explained(api, "web", "west")["state"] == "pending"
