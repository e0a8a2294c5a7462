"""The cluster page's questions, asked with no YAML."""

import pytest

from tests.decisions.plan.scenarios import web
from tests.support import chains
from tests.support.manifests import cluster_secret, policy
from tests.support.previews import web_app, web_fleet


@pytest.fixture
def ask(api, load):
    load(*web_fleet())
    return lambda client=api, **params: client.get("/whatif/", **{"instance": "default", "cluster": "east", **params})


@pytest.mark.parametrize(
    ("params", "shown"),
    [
        ({"action": "relabel", "labels": "env=dev"}, "2 destroyed"),
        ({"action": "relabel", "labels": "tier=1, env-"}, "Applications: 1 deleted"),
        ({"action": "relabel", "labels": "tier=1"}, "changes nothing"),
        ({"action": "rename", "name": "orient"}, "Probably a rename to <code>web-orient</code>"),
        ({"action": "remove"}, "2 left running"),
    ],
)
def test_an_answer(ask, params, shown):
    assert shown in ask(**params).content.decode()


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"action": "relabel"}, "Give the labels"),
        ({"action": "relabel", "labels": "evn-"}, "for a label that the cluster has"),
        ({"action": "relabel", "labels": "env=<b>"}, "<code>env: &lt;b&gt;</code> is not valid"),
        ({"action": "relabel", "labels": "a/b/c=1"}, "A key takes up to 63"),
        ({"action": "drain"}, "no ManagedCluster has this name"),
        ({"action": "remove", "cluster": "void"}, "no such object"),
    ],
)
def test_a_question_that_makes_no_sense(ask, params, cause):
    response = ask(**params)

    assert response.status_code == 400
    assert cause in response.content.decode()


def test_a_drain_moves_the_placement_and_a_tolerated_outage_does_not(api, load):
    load(*chains.HEALTHY)
    load(web_app("eu-1"), web_app("us-1"))

    drained, out = (
        api.page("/whatif/", instance="default", cluster="eu-1", action=each) for each in ("drain", "outage")
    )

    assert "− eu-1" in drained
    assert "Applications: 1 deleted" in drained
    assert "changes nothing" in out


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"action": "drain", "taint": "bad key!!"}, "<code>bad key!!</code> is not valid"),
        ({"action": "rename", "name": "EU 1"}, "cannot be the name of a cluster in OCM"),
    ],
)
def test_what_ocm_would_refuse(api, load, params, cause):
    load(*chains.HEALTHY)

    response = api.get("/whatif/", instance="default", cluster="eu-1", **params)

    assert response.status_code == 400
    assert cause in response.content.decode()


def test_a_viewer_of_some_clusters_is_not_offered_it_and_sees_only_theirs(api, load, ask):
    load(policy("p, ana, clusters, get, https://east*, allow", "p, ana, applicationsets, get, */*, allow"))
    ana = api.as_user("ana")

    assert "What if I change" not in ana.page("/clusters/default/east/")
    assert "web-west" not in ask(ana, action="remove", cluster="west").content.decode()
    assert "west" not in ana.page("/explain/", instance="default", appset="web")
    assert api.as_user("bob").get("/preview/", instance="default", appset="web").status_code == 404


def test_text_from_a_cluster_stays_text(api, load):
    name = '<img src=x onerror="alert(1)">'
    load(
        web(),
        {
            **cluster_secret(name, {"env": "prod"}, "https://a"),
            "metadata": cluster_secret("a", {"env": "prod"})["metadata"],
        },
    )

    pages = [api.page(path, instance="default", appset="web") for path in ("/preview/", "/explain/")]

    assert all("&lt;img src=x" in page and "<img src=x" not in page for page in pages)
