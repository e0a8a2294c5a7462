"""Constraints, patterns and the filters on how an app is synced."""

import html
import random
import re
import shlex

import numpy as np
import pytest
import re2

from inventory.index.columns import Dimension
from inventory.index.names import Names
from inventory.query.patterns import NamePattern
from tests.inventory.query.test_sources import charts, message, out_of_sync
from tests.support.manifests import application, policy, small_fleet

NGINX = {
    "old": ["nginx:1.25.3-alpine"],
    "new": ["docker.io/library/nginx:1.27.0", "redis:1.0"],
    "latest": ["nginx"],
    "digest": ["nginx@sha256:" + "a" * 64],
    "vague": ["nginx:1"],
    "other": ["redis:latest"],
}


def names(api, **filters):
    return api.column("name", "applications/", **filters)


def test_tags_that_are_no_version_are_counted_apart_and_can_be_listed(load, api):
    load(*(application(name, images=images) for name, images in NGINX.items()), application("mute", ["Deployment"]))

    reply = api.json("applications/", image="nginx", image_tag="<1.26")

    assert [row["name"] for row in reply["results"]] == ["old"]
    assert "3 Applications" in message(reply, "not-a-version")
    assert "1 Application " in message(reply, "images-not-reported")
    (advice,) = re.findall(r"`image_tag=(.*?)`", message(reply, "not-a-version"))
    assert names(api, image="nginx", image_tag=advice) == ["digest", "latest", "vague"]
    assert names(api, image="nginx", image_tag="?") == ["digest", "latest"]
    assert names(api, image="nginx", image_tag__not=">=1.26") == ["digest", "latest", "old", "vague"]


def test_the_warning_counts_only_what_the_viewer_may_get(load, api):
    apps = application("mine", project="shop", images=["nginx:1.0"]), application("theirs", images=["nginx:secret"])
    load(policy("p, ana, applications, get, shop/*, allow"), *apps)

    assert api.as_user("ana").warnings("applications/", image_tag="<2") == []


def test_deployed_is_what_runs_and_target_what_is_asked_for(load, api):
    load(
        charts("done", velero="10.0.4"),
        charts("midway", status=out_of_sync("Healthy", history=[{"revision": "9.1.0"}]), velero="10.0.4"),
        charts("never", status=out_of_sync("Missing"), velero="10.0.4"),
        charts("ranged", status={"sync": {"status": "Synced"}}, velero="10.*"),
        charts("bare", status={"sync": {"status": "Synced"}}, velero="10.0.4"),
        charts("stack", velero="10.0.4", loki="2.0.0"),
    )

    assert names(api, chart="velero", deployed="<10") == ["midway"]
    assert names(api, deployed="10.0.4") == ["bare", "done", "stack"]
    assert names(api, deployed="9.1.0", target="10.0.4") == ["midway"]
    assert names(api, deployed="-") == ["never"]
    assert names(api, deployed="unknown") == names(api, target='"10.*"') == ["ranged"]
    assert "revisions-not-reported" in api.warnings("applications/", deployed="10.0.4")


def test_a_revision_stays_with_its_chart_when_sources_are_moved(load, api):
    before = charts("x", loki="2.0.0", tempo="1.0.0")["spec"]["sources"]
    status = out_of_sync("Healthy", history=[{"revisions": ["2.0.0", "1.0.0"], "sources": before}])
    load(charts("stack", status=status, mimir="5.0.0", tempo="1.0.0", loki="3.0.0"))

    rows = api.results("applications/counts/", by="chart,deployed", ordering="chart")

    assert [(row["chart"], row["deployed"]) for row in rows] == [("loki", "2.0.0"), ("mimir", ""), ("tempo", "1.0.0")]


@pytest.mark.parametrize(("name", "value"), [("image_tag", "<one"), ("app__regex", "(web"), ("name__regex", r"(a)\1")])
def test_a_bad_constraint_or_pattern_is_named(load, api, name, value):
    reply = api.get("applications/", **{name: value})

    assert reply.status_code == 400
    assert f"`{name}`" in reply.json()["detail"]
    assert value in reply.json()["detail"]


@pytest.mark.parametrize(
    ("path", "filters", "found"),
    [
        ("applications/", {"app__regex": "ring-(e|x)"}, ["monitoring-east"]),
        ("applications/", {"app__regex": ["^c", "ger$"]}, ["checkout", "ledger"]),
        ("applications/", {"app__regex": "^c", "app": "ledger"}, []),
        ("applications/", {"app_q": "ECK"}, ["checkout"]),
        ("applications/", {"image__regex": "^redis", "image_tag": "<7"}, ["search"]),
        ("resources/", {"name__regex": "(?i)^EXP", "kind__regex": "Set"}, ["exporter", "exporter"]),
        ("clusters/", {"cluster__regex": "st$"}, ["east", "west"]),
        ("clusters/", {"cluster__regex": "example"}, []),
        ("projects/", {"name__regex": "ho"}, ["shop"]),
        ("instances/", {"instance__regex": "^x"}, []),
    ],
)
def test_a_pattern_matches_anywhere_in_a_name(load, api, path, filters, found):
    load(*small_fleet())

    assert api.column("name", path, **filters) == found


def test_a_pattern_over_many_names_finds_what_re2_finds_in_each():
    rng = random.Random(5)
    atoms = [
        "a",
        "b",
        "é",
        ".",
        "[^a]",
        r"\s",
        r"\n",
        "^",
        "$",
        r"\b",
        r"\A",
        r"\z",
        "|",
        "a*",
        "(?s:.)",
        "(?i:B)",
        r"\W",
    ]
    for alphabet in ("abé -", "ab\n"):
        words, vocabulary = [], Names()
        patterns = ["".join(rng.choices(atoms, k=rng.randint(1, 4))) for _ in range(25)]
        for _ in range(8):
            words += ["".join(rng.choices(alphabet, k=rng.randint(0, 6))) for _ in range(20)]
            dimension = Dimension("resources", vocabulary.encode(words), vocabulary, len(vocabulary))
            patterns += ["".join(rng.choices(atoms, k=rng.randint(1, 4))) for _ in range(15)]
            for pattern in patterns:
                expected = list(map(bool, map(re2.compile(pattern).search, words)))
                assert np.array_equal(NamePattern.parse(pattern).rows_of(dimension), expected), pattern


def test_the_menu_adds_a_pattern_and_the_copied_command_asks_the_same(load, api, cli):
    load(*small_fleet())

    address = api.get("/applications/", add_filter="app", add_operator="regex", add_value="^(l|s)e")["Location"]
    page = api.page(address)
    ran = cli(*shlex.split(html.unescape(re.search(r'data-copy="(.*?)"', page)[1]))[1:], "-o", "csv")

    assert "app matches</span> <b>^(l|s)e</b>" in page
    assert [line.split(",")[1] for line in ran.out.splitlines()[1:]] == ["ledger", "search"]


@pytest.fixture
def policies(load):
    careful = charts("careful", web="1.0.0")
    careful["spec"]["syncPolicy"] = {"automated": {"prune": True, "selfHeal": True}}
    careful["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    failed = {"operationState": {"phase": "Failed"}, "conditions": [{"type": "SyncError", "message": "no"}]}
    off = application("off", spec={"syncPolicy": {"automated": {"prune": True, "enabled": False}}}, status=failed)
    plain = application("plain", spec={"syncPolicy": {"automated": {}}})
    plain["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    load(careful, off, plain)


@pytest.mark.parametrize(
    ("name", "value", "found"),
    [
        ("auto_sync", "false", ["off"]),
        *((name, "false", ["off", "plain"]) for name in ("auto_prune", "self_heal", "cascades", "pinned")),
        ("deleting", "true", ["plain"]),
        ("operation", "failed", ["off"]),
        ("condition", "SyncError", ["off"]),
    ],
)
def test_each_audit_is_a_filter_and_a_dimension_whose_counts_open_their_apps(policies, api, name, value, found):
    links = re.findall(r'<a href="/(applications/[^"]*)">(\d+)</a>', api.page("/applications/", by=name))

    assert names(api, **{name: value}) == found
    assert sorted(int(count) for _, count in links) == [1, 2, 3]  # the last is the total
    assert all(api.json(html.unescape(link))["count"] == int(count) for link, count in links)


def test_the_applications_page_links_to_the_audits(policies, api):
    link = re.search(r'href="([^"]*)">No auto sync', api.page("/applications/", app_q="f"))[1]

    assert re.findall(r'<th scope="row" title="argocd/(\w+)"', api.page(html.unescape(link))) == ["off"]
