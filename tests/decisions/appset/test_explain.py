import pytest

from tests.decisions.plan.scenarios import BY_ENV, EAST, listing, web
from tests.support import chains
from tests.support.manifests import app_project, cluster_secret, policy, server_of

MERGE = {"mergeKeys": ["server"], "generators": [*BY_ENV, *listing("lab")]}
NOTHING = {"list": {"elements": []}}
NOT_LAB = {"matchExpressions": [{"key": "name", "operator": "NotIn", "values": ["lab"]}]}


@pytest.fixture
def explain(api, load):
    def ask(generators, cluster="lab", client=api):
        load(app_project("default"), EAST, cluster_secret("lab", {"env": "prd"}), web(generators))
        return client.get("explain/", instance="default", appset="web", cluster=cluster)

    return ask


@pytest.mark.parametrize(
    ("generators", "reason"),
    [
        (BY_ENV, "label `env` is `prd`; the selector wants `prod`"),
        (listing("east"), "no element of the list names it"),
        ([{"merge": MERGE}], "dropped by the merge: no row with this `server`"),
        ([{"matrix": {"generators": [{"clusters": {}}, NOTHING]}}], "dropped by the matrix"),
        ([{"clusters": {}, "selector": NOT_LAB}], "dropped by the post-selector"),
        (listing("lab", "lab"), "2 Applications get the same name"),
        (listing("lab", size=1), "the ApplicationSet fails"),
    ],
)
def test_why_not(explain, generators, reason):
    answer = explain(generators).json()

    assert answer["selected"] is False
    assert reason in " ".join(answer["reasons"])


@pytest.mark.parametrize("cluster", ["east", server_of("east")])
def test_why(explain, cluster):
    answer = explain(BY_ENV, cluster).json()

    assert (answer["selected"], answer["apps"]) == (True, ["web-east"])
    assert "its labels match the selector: `env` is `prod`" in answer["reasons"]


def test_an_unknown_generator_is_neither_yes_nor_no(explain):
    assert explain([{"plugin": {"configMapRef": {"name": "a"}}}]).json()["selected"] is None


def test_without_imported_applications_it_is_unknown_whether_a_cluster_has_one(explain):
    answer = explain(BY_ENV, "east").json()

    assert (answer["selected"], answer["state"]) == (True, "unknown")
    assert "no Application was ever imported" in " ".join(answer["reasons"])


def test_a_placement_gives_its_reason(api, load):
    tainted = chains.cluster("us-1", [{"key": "maintenance", "effect": "NoSelect"}])
    load(*chains.HEALTHY)
    load(tainted, chains.decision("eu-1"))

    answer = api.json("explain/", appset="argocd/web", cluster="us-1")

    assert answer["selected"] is False
    assert "Placement `argocd/web` leaves it out: taint maintenance is not tolerated" in answer["reasons"]


def test_a_viewer_learns_about_their_own_cluster_only(api, load, explain):
    load(policy("p, ana, applicationsets, get, */*, allow", "p, ana, clusters, get, https://lab*, allow"))
    ana = api.as_user("ana")

    hidden, absent = (explain(BY_ENV, cluster, ana) for cluster in ("east", "void"))

    assert "`prd`" in explain(BY_ENV, "lab", ana).json()["reasons"][-1]
    assert (hidden.status_code, hidden.content) == (404, absent.content)
    assert "east" not in explain(listing("east", size=1), "lab", ana).content.decode()
    assert explain(BY_ENV, "lab", api.as_user("bob")).status_code == 404


def test_a_missing_or_misspelt_parameter_is_named(api, load):
    load(web())

    assert "`cluster` is required" in api.get("explain/", appset="web").json()["detail"]
    assert "did you mean `cluster`" in api.get("explain/", appset="web", clustr="a").json()["detail"]
