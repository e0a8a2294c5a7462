"""The lists, pages and commands over decision chains, from imported files."""

import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from inventory.models import Instance
from tests.support import chains
from tests.support.chains import BREAKS, OCM
from tests.support.kubernetes import crd
from tests.support.manifests import application, policy

SHARDS = crd("fleet.example.com", "Shard", "shardings", "v1")
MAINTENANCE = {"key": "maintenance", "effect": "NoSelect"}


@pytest.fixture(autouse=True)
def hub(load):
    app = application("web-eu-1", cluster="https://eu-1.example.com", appset="web")
    load(*chains.HEALTHY, SHARDS, app, chains.cluster("us-2", [MAINTENANCE]), chains.secret("us-2"))


def text_of(html):
    return " ".join(re.sub("<[^>]*>", "", html).split())


def test_sets_list_their_members_and_namespaces(load, api):
    load(chains.cluster_set("all", selectorType="LabelSelector", labelSelector={}))
    load(chains.cluster_set("none", selectorType="LabelSelector"))

    assert [
        (row["name"], row["selector_type"], row["clusters"], row["namespaces"]) for row in api.results("clustersets/")
    ] == [
        ("all", "LabelSelector", ["eu-1", "us-1", "us-2"], []),
        ("none", "LabelSelector", [], []),
        ("prod", "ExclusiveClusterSetLabel", ["eu-1", "us-1", "us-2"], ["argocd"]),
    ]


def test_a_placement_shows_the_controllers_decision_and_says_where_the_engine_differs(load, api):
    assert api.results("placements/")[0]["candidates"][2]["reasons"] == ["out: taint maintenance is not tolerated"]

    load(chains.decision("eu-1", "us-2"))

    [row] = api.results("placements/")
    assert (row["clusters"], row["differs"]) == (["eu-1", "us-2"], ["us-1", "us-2"])
    assert "engine would decide otherwise for 2 clusters" in text_of(api.page("/decisions/"))


def test_a_toleration_runs_out_while_nothing_changes(load, api, monkeypatch):
    start = timezone.now()
    load(chains.cluster("us-1", [MAINTENANCE | {"timeAdded": start.isoformat()}]))
    load(chains.placement(tolerations=[{"key": "maintenance", "tolerationSeconds": 600}]))
    load(chains.cluster("us-2", [MAINTENANCE | {"key": "other"}]))
    assert api.column("differs", "placements/") == [[]]

    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=601))

    assert api.column("differs", "placements/") == [["us-1"]]


def test_decisions_spread_over_objects_have_a_row_each(load, api):
    load(chains.decision("gone", number=2))

    rows = api.results("decisions/", placement="argocd/web")

    assert [(row["resource"], row["cluster"], row["matched"], row["server"], row["app"]) for row in rows] == [
        ("web-decision-1", "eu-1", True, "https://eu-1.example.com", "web-eu-1"),
        ("web-decision-1", "us-1", True, "https://us-1.example.com", ""),
        ("web-decision-2", "gone", False, "", ""),
    ]


@pytest.mark.parametrize("written", [{"kind": "PlacementDecision"}, {"kind": None, "resource": "placementdecisions"}])
def test_what_people_write_shows_the_decisions_and_that_argo_cd_does_not_act_on_them(load, api, written):
    load(chains.config_map(**written))

    assert api.column("cluster", "decisions/", appset="web") == ["eu-1", "us-1"]
    assert api.warnings("decisions/") == ["decisions-broken"]


def test_without_the_secrets_a_match_is_unknown_rather_than_false(load, api):
    load(*(each for each in chains.HEALTHY if each["kind"] != "Secret"), instance="blind")
    Instance.objects.filter(name="blind").update(unreadable={"Secret": "forbidden"})

    assert api.column("matched", "decisions/", instance="blind", appset="web") == [None, None]
    assert api.warnings("decisions/", instance="blind", appset="web") == ["decisions-unknown"]
    assert "no cluster secret" not in api.page("/decisions/", instance="blind", appset="web")


def test_without_its_crd_a_duck_type_is_found_by_the_usual_plural(load, api):
    files = (chains.shard(chains.TARGETS), chains.shard_map(kind="shards"), chains.secret("eu-1"))
    load(*files, chains.appset("cache", configMapRef="shards", name="blue"), instance="files")

    assert api.column("values", "decisions/", instance="files") == [{"id": "eu-1", "weight": "3"}]


@pytest.mark.parametrize(
    ("rights", "clusters"),
    [
        (["applicationsets, get, default/web"], []),
        (["clusters, get, *", "applications, get, */*"], []),
        (["applicationsets, get, default/web", "applications, get, */*"], ["eu-1"]),
        (["applicationsets, get, default/web", "clusters, get, https://us-1.*"], ["us-1"]),
    ],
)
def test_a_decision_needs_its_application_set_and_its_cluster_or_its_app(load, api, rights, clusters):
    load(policy(*(f"p, ana, {each}, allow" for each in rights)))

    assert api.as_user("ana").column("cluster", "decisions/") == clusters


@pytest.mark.parametrize("path", ["clustersets/", "placements/"])
def test_the_hub_needs_every_cluster_and_says_so(load, api, path):
    lines = [f"p, {user}, clusters, get, *, allow" for user in ("ana", "bo")]
    load(policy(*lines, "p, bo, clusters, get, https://us-2.*, deny"))

    assert api.as_user("ana").json(path)["count"] == 1
    assert (api.as_user("bo").results(path), api.as_user("bo").warnings(path)) == ([], ["clusters-hidden"])


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("unbound", "Binding"),
        ("bad CEL", "Placement"),
        ("empty list", "PlacementDecision"),
        ("kind is the kind", "ConfigMap"),
        ("no cluster secret", "Cluster secret"),
        ("controller's own error", "Application"),
    ],
)
def test_the_picture_marks_the_one_broken_link(load, api, name, link):
    fault = BREAKS[name]
    kept = [each for each in chains.HEALTHY if each not in fault.remove]
    load(*kept, SHARDS, chains.binding("other"), *fault.put, instance="broken")

    page = api.page("/decisions/", instance="broken", appset="web")

    assert re.findall(r'class="node marked \w+">\s*<span class="muted">(.*?)<', page.replace("<wbr>", "")) == [link]
    assert fault.code in page


def test_five_hundred_clusters_make_a_few_groups(load, api):
    names = [f"edge-{number:03}" for number in range(500)]
    load(*(chains.cluster(name, [MAINTENANCE] * (name == "edge-499"), host=name) for name in names))
    selector = {"matchExpressions": [{"key": "host", "operator": "NotIn", "values": names[:400]}]}
    load(chains.placement(predicates=chains.predicate(labelSelector=selector), numberOfClusters=2))

    page = api.page("/decisions/", appset="web")

    assert page.count('class="body group') < 10
    assert "99 not decided: ranked below the 2 wanted" in text_of(page)
    assert all(f">{name}<" in page for name in names)


def test_the_page_says_why_not_this_cluster(api):
    text = text_of(api.page("/decisions/", appset="web", cluster="us-2"))

    assert "us-2 does not have it" in text
    assert "leaves it out: taint maintenance is not tolerated" in text


def test_a_clusters_page_names_its_sets_placements_and_application_sets(api):
    text = text_of(api.page("/clusters/default/eu-1/"))

    assert "Cluster sets prod Placements argocd/web The Placement selects it: it is in cluster set prod" in text
    assert "Decided for cache, web" in text


def test_names_from_a_decision_stay_text(load, api, cli):
    load(chains.decision("<img src=x>\x1b[2J"))

    for path in ("/decisions/", "/decisions/clusters/", "/placements/"):
        page = api.page(path, appset="web") if "decisions" in path else api.page(path)
        assert "&lt;img src=x&gt;" in page
        assert "<img src=x" not in page
    assert "\x1b" not in cli("decisions").out + cli("placements").out + cli("doctor").out


def test_the_doctor_fails_on_an_error_and_not_on_a_warning(load, cli):
    assert cli("doctor").code == 0
    load(chains.placement(tolerations=[]))
    assert cli("doctor").code == 0

    load(chains.config_map(apiVersion=f"{OCM}/v1beta1", matchKey="name"))
    ran = cli("doctor", "-o", "json")

    assert ran.code == 1
    assert [row["code"] for row in json.loads(ran.out)] == ["decision-match-key"]


def test_the_commands_print_the_apis_rows(api, cli):
    for name in ("clustersets", "placements", "decisions"):
        assert json.loads(cli(name, "--cluster", "us-1", "-o", "json").out) == api.results(f"{name}/", cluster="us-1")
        assert "us-1" in cli(name).out
