"""Each count opens exactly the rows that it counted."""

import html
import random
import re
from itertools import combinations_with_replacement
from urllib.parse import parse_qs, urlsplit

import pytest

from inventory.argocd.rbac.identity import Identity
from inventory.lists import applications, counts, resources
from inventory.pages.drilldown import DrillDown
from inventory.query.access import OPERATOR, Viewer
from inventory.query.fleet import Fleet
from inventory.query.grouping import DIMENSIONS
from tests.support.manifests import application, cluster_secret, policy, resource, server_of

pytestmark = pytest.mark.slow

BY = [*DIMENSIONS, "label:team", "cluster_label:env"]
IMAGES = ["redis", "redis:7", "docker.io/library/redis:7", "redis:7@sha256:1"]
REPOS = ["https://git.example.com/x", "https://git.example.com/X.git", "https://git.example.com/y"]
CLUSTERS = ["in-cluster", "east", "twin", "alias", "lost", server_of("one"), server_of("two"), server_of("east")]
FILTERS = [
    {},
    {},
    {"chart": ["loki"]},
    {"revision__not": ["1.0.0"]},
    {"chart__not": ["loki"], "image": ["redis:7"]},
    {"cluster_label": ["env"], "kind__not": ["Job"]},
    {"appset": ["argocd/set"], "repo__not": [REPOS[2]]},
]


def awkward_app(rng, name):
    sources = [
        {
            "repoURL": rng.choice(REPOS),
            "chart": rng.choice(["loki", "tempo", "", "-"]),
            "targetRevision": rng.choice(["1.0.0", "aaaaaaa", ""]),
        }
        for _ in range(rng.randint(1, 3))
    ]
    entries = [
        resource(
            kind, rng.choice(["ab", "扡", "-", '"ab"']), rng.choice(["shop", ""]), rng.choice(["", "Healthy"]), **rest
        )
        for kind, rest in rng.sample(
            [("Job", {"hook": True}), ("job", {"group": "batch"}), ("Service", {}), ("Service", {"group": "core"})],
            rng.randint(0, 3),
        )
    ]
    return application(
        name,
        entries,
        cluster=rng.choice(CLUSTERS),
        project=rng.choice(["shop", "shop", "infra"]),
        namespace=rng.choice(["argocd", "team"]),
        appset=rng.choice(["", "set"]),
        labels=rng.choice([None, {"team": ""}, {"team": "web"}]),
        images=rng.sample(IMAGES, rng.randint(0, 2)),
        spec={"sources": sources},
        status={"sync": {"status": "Synced", "revisions": [rng.choice(["1.0.0", "a" * 40]) for _ in sources]}},
    )


def load_awkward_fleet(load, rng):
    for instance in ("a", "b"):
        twin = cluster_secret("twin", server=server_of("two"))
        twin["metadata"]["name"] = "second-twin"
        load(
            policy("p, ana, applications, get, shop/*, allow", "p, ana, clusters, get, https://[ek]*, allow"),
            cluster_secret("east", {"env": "prod"}),
            cluster_secret("alias", {"env": rng.choice(["", "dev"])}, server=server_of("east")),
            cluster_secret("twin", {"env": ""}, server=server_of("one")),
            twin,
            *(awkward_app(rng, f"app-{number}") for number in range(7)),
            instance=instance,
        )


def count_behind(question, fleet, url):
    return question.answer(fleet, question.filters.criteria(parse_qs(urlsplit(url).query))).count


@pytest.mark.parametrize(("seed", "user"), [(1, ""), (2, "ana")])
def test_each_count_of_every_dimension_and_pair_equals_the_rows_behind_its_link(load, seed, user):
    rng = random.Random(seed)
    load_awkward_fleet(load, rng)
    fleet, checked = Fleet(Viewer(Identity(user, ())) if user else OPERATOR), 0

    for pair in combinations_with_replacement(BY, 2):
        filters = rng.choice(FILTERS)
        drill = DrillDown(fleet, filters)
        for row in counts.resource_counts.ask(fleet, {**filters, "by": [",".join(pair)]}).all_rows():
            values = [drill.value(row, name) for name in dict.fromkeys(pair)]
            urls = drill.resources_url(*values), drill.apps_url(*values, only_with_resources=True)
            behind = (
                count_behind(resources.resources, fleet, urls[0]),
                count_behind(applications.applications, fleet, urls[1]),
            )
            assert behind == (row["resources"], row["apps"]), (pair, urls)
            checked += 1

    assert checked > 500


@pytest.mark.parametrize("user", ["", "ana"])
def test_the_pages_link_their_counts_to_as_many_rows(load, api, user):
    load_awkward_fleet(load, random.Random(3))
    api = api.as_user(user) if user else api
    pages = [f"/resources/?by={by}" for by in ("project", "image", "cluster_label:env")]
    pages += [f"/resources/?view=heatmap&by={by}" for by in ("repo,cluster", "label:team,revision")]

    for page in [*pages, "/clusters/"]:
        found = re.findall(r'<a href="/([^"]*)"[^>]*>(\d+)</a>', api.page(page))
        assert found
        for link, count in found:
            assert api.json(html.unescape(link))["count"] == int(count), (page, link)
    for name, values in api.json("resources/facets/").items():
        for each in values if name != "warnings" else ():
            assert api.json("resources/", **{name: each["value"]})["count"] == each["count"], (name, each)


def test_an_empty_label_is_not_an_absent_one(load, api):
    load(application("empty", ["Service"], labels={"team": ""}), application("absent", ["Service", "Job"]))

    assert api.results("resources/counts/", by="label:team") == [
        {"label:team": "", "resources": 2, "apps": 1, "has_label:team": False},
        {"label:team": "", "resources": 1, "apps": 1, "has_label:team": True},
    ]
    assert re.findall(r">\((none|empty)\)</a>", api.page("/resources/?by=label:team")) == ["none", "empty"]


def test_clusters_of_one_name_are_apart_and_one_cluster_is_not(load, api):
    for instance in ("a", "b"):
        apps = application("x", ["Service"]), application("y", ["Service"], cluster="east")
        load(cluster_secret("east"), *apps, instance=instance)

    rows = api.results("resources/counts/", by="cluster")

    assert [(row["cluster"], row["apps"]) for row in rows] == [("east", 2), ("in-cluster", 1), ("in-cluster", 1)]
    assert [each["value"] for each in api.json("resources/facets/")["cluster"]] == [
        "east",
        "in-cluster@a",
        "in-cluster@b",
    ]


def test_spellings_of_a_repository_are_one_group(load, api):
    load(*(application(f"app-{at}", ["Job"], spec={"source": {"repoURL": url}}) for at, url in enumerate(REPOS)))

    assert api.column("apps", "applications/counts/", by="repo") == [2, 1]
