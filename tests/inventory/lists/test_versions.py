"""What runs where, and how two clusters differ."""

import html
import random
import re

import pytest

from tests.inventory.pages.test_drilldown import load_awkward_fleet
from tests.inventory.query.test_sources import charts, message, out_of_sync
from tests.support.manifests import application, cluster_secret, policy, server_of

JANUARY, MARCH = "2026-01-01T00:00:00Z", "2026-03-01T00:00:00Z"


def table(api, path, keys, **filters):
    return [tuple(row[key] for key in keys.split()) for row in api.results(path, **filters)]


def synced(version, at, number):
    history = [{"id": number, "revision": version, "deployedAt": at}]
    return {"sync": {"status": "Synced", "revision": version}, "history": history}


@pytest.fixture
def rollout(load):
    midway = charts("midway", "midway", out_of_sync("Healthy", history=[{"revision": "9.1.0"}]), velero="10.0.4")
    midway["spec"]["project"] = "shop"
    load(
        policy("p, ana, applications, get, shop/*, allow", "p, ana, clusters, get, https://bare.*, allow"),
        *(cluster_secret(name, {"env": "prod"}) for name in ("done", "late", "midway", "never")),
        cluster_secret("bare", {"env": "dev"}),
        charts("done", "done", synced("10.0.4", JANUARY, 0), velero="10.0.4"),
        charts("late", "late", synced("10.0.4", MARCH, 7), velero="10.0.4"),
        charts("never", "never", out_of_sync("Missing"), velero="10.0.4"),
        midway,
    )


def test_a_cluster_in_mid_upgrade_has_only_the_version_that_runs(rollout, api):
    assert table(api, "versions/", "cluster version state behind wanted since since_exact") == [
        ("done", "10.0.4", "runs", False, [], JANUARY, True),
        ("late", "10.0.4", "runs", False, [], MARCH, False),
        ("midway", "9.1.0", "runs", True, ["10.0.4"], "", False),
        ("never", "", "wanted", None, ["10.0.4"], "", False),
    ]


def test_a_label_joins_clusters_since_the_first_of_them(rollout, api):
    rows = table(api, "versions/", "cluster_label:env version apps since", by="cluster_label:env", ordering="-apps")

    assert rows[0] == ("prod", "10.0.4", 2, JANUARY)
    assert api.column("cluster_label:env", "versions/", by="cluster_label:env", missing="true") == ["dev"]


def test_a_filter_does_not_hide_that_a_cluster_is_behind(rollout, api):
    assert table(api, "versions/", "behind newest", cluster="midway") == [(True, "10.0.4")]
    assert api.column("cluster", "versions/", behind="true") == ["midway"]


def test_gaps_are_where_nothing_runs(rollout, api):
    assert api.column("cluster", "versions/", missing="true", cluster_label="env") == ["bare", "never"]
    assert api.json("versions/", missing="true", chart="loki", cluster_label="env=prod")["count"] == 4


def test_a_viewer_learns_nothing_of_hidden_versions_and_is_told_so(rollout, api):
    ana = api.as_user("ana")

    assert table(ana, "versions/", "cluster behind newest") == [("midway", False, "9.1.0")]
    assert "apps-hidden" in ana.warnings("versions/")
    hidden, absent = (ana.get("compare/", a="midway", b=name) for name in ("done", "dune"))
    assert hidden.status_code == 400
    assert hidden.text.replace("done", "dune") == absent.text


def test_only_versions_are_judged_and_a_prerelease_puts_none_behind(load, api):
    tags = ["1.25.3-alpine", "1.27", "1.27.1", "2.0.0-rc.1", "20260101", "latest"]
    load(*(application(f"web-{at}", images=[f"docker.io/library/nginx:{tag}"]) for at, tag in enumerate(tags)))

    assert api.column("behind", "versions/", of="image", image="nginx") == [True, None, False, False, None, None]
    assert "`latest`" in message(api.json("versions/", of="image", behind="true"), "not-a-version")


def test_what_is_not_reported_is_unknown(load, api):
    load(charts("adopted", status=out_of_sync("Healthy"), velero="10.0.4"), application("mute", ["Deployment"]))

    assert table(api, "versions/", "version state") == [("", "unknown")]
    assert "for 1 Application:" in message(api.json("versions/"), "revisions-not-reported")
    assert api.warnings("versions/", of="image") == ["images-not-reported"]


def test_charts_of_one_name_from_two_repositories_can_be_told_apart(load, api):
    other = charts("other", redis="1.0.0")
    other["spec"]["sources"][0]["repoURL"] = "https://other.example.com"
    load(other, charts("usual", redis="20.0.0"))

    assert api.warnings("versions/") == ["chart-name-shared"]
    assert api.column("behind", "versions/", repo="https://other.example.com") == [False]


@pytest.mark.parametrize(
    "query", ["by=cluster,project", "by=name", "by=nothing", "of=repo", "missing=true&behind=true"]
)
def test_a_bad_question_is_refused(rollout, api, query):
    assert api.get(f"versions/?{query}").status_code == api.get(f"/versions/?{query}").status_code == 400


@pytest.mark.parametrize("user", ["", "ana"])
def test_every_cell_opens_the_apps_that_it_counted(load, api, user):
    rng, checked = random.Random(4), 0
    load_awkward_fleet(load, rng)
    api = api.as_user(user) if user else api
    filters = [{}, {"chart__not": "loki"}, {"image": "redis:7"}, {"revision__not": "1.0.0"}, {"deployed": "<2"}]

    for of in ("chart", "image"):
        for by in ("cluster", "cluster_label:env", "label:team", "repo", "image", "kind", "app", "target"):
            page = api.page("/versions/", of=of, by=by, **rng.choice(filters))
            for link, count in re.findall(r'href="/([^"]*)" data-apps="(\d+)"', page):
                assert api.json(html.unescape(link))["count"] == int(count), (of, by, link)
                checked += 1

    assert checked > 50


def test_the_columns_are_paged_and_one_chart_reads_downwards(load, api):
    clusters = [f"c{at}" for at in range(9)]
    load(*(charts(name, name, **{f"chart{at}": "1.0.0" for at in range(7)}) for name in clusters))

    first = api.page("/versions/")
    second = api.page(html.unescape(re.search(r'href="([^"]*)" aria-label="Later columns"', first)[1]))

    assert re.findall(r'"col"><a class="name"[^>]*>(c\d)<', first + second) == clusters
    assert re.findall(r'"row"><a class="name"[^>]*>(c\d)<', api.page("/versions/", chart="chart0")) == clusters


def test_the_command_prints_the_dimension_that_was_asked_for(rollout, cli):
    lines = cli("versions", "--by", "cluster_label:env", "--behind").out.splitlines()

    assert [line.split()[:3] for line in lines] == [
        ["NAME", "CLUSTER_LABEL:ENV", "VERSION"],
        ["velero", "prod", "9.1.0"],
    ]


def test_a_comparison_has_what_only_one_runs_and_what_differs(rollout, load, api):
    commit = {"sync": {"status": "Synced", "revision": "a" * 40}}
    load(
        application("policies", cluster="midway", appset="policies", status=commit, images=["web:latest", "db:1.0.0"]),
        application("lone", cluster="done", status=commit, images=["web:latest", "db:1.0.0", "cache:2"]),
    )

    assert table(api, "compare/", "of name difference a b behind", a="done", b=server_of("midway")) == [
        ("chart", "velero", "version", ["10.0.4"], ["9.1.0"], "b"),
        ("image", "cache", "only_a", ["2"], [], ""),
        ("appset", "policies", "only_b", [], ["a" * 40], ""),
    ]
    reply = api.json("compare/", a="done", b="midway")
    assert "`web:latest`" in message(reply, "not-a-version")
    assert "`lone`" in message(reply, "not-in-comparison")
    assert table(api, "compare/", "difference b_wanted", a="late", b="never") == [("only_a", ["10.0.4"])]
    links = re.findall(r'class="version[^"]*" href="/([^"]*)"', api.page("/compare/", a="done", b="midway"))
    found = [api.column("name", html.unescape(link)) for link in links]
    assert found == [["done"], ["midway"], ["lone"], ["policies"]]


def test_a_version_that_is_not_known_is_not_called_the_same(load, api):
    load(*(charts(name, name, out_of_sync("Healthy"), velero="10.0.4") for name in ("east", "west")))

    assert api.column("difference", "compare/", a="east", b="west") == ["unknown"]


@pytest.mark.parametrize(
    ("b", "said"),
    [("", "`b` is required"), ("midwya", "`midway`"), ("in-cluster", "`in-cluster@other`"), ("done", "same cluster")],
)
def test_a_cluster_that_cannot_be_told_is_an_error(rollout, load, api, b, said):
    load(application("web"), instance="other")
    load(application("web"))

    reply = api.get("compare/", a="done", b=b)

    assert reply.status_code == 400
    assert said in reply.json()["detail"]
