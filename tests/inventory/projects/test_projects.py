"""Before you restrict a project: the suggestion, and what a changed one would forbid."""

import json

import pytest
import yaml

from inventory.argocd.projects import ProjectRules
from tests.support.manifests import REPO, app_project, application, cluster_secret, policy, resource, server_of

ROLES = [{"name": "ci", "policies": ["p, proj:shop:ci, applications, sync, shop/*, allow"]}]
# A sync result gives every object a namespace.
LAST_SYNC = [
    {"group": "batch", "kind": "Job", "namespace": "hooks", "name": "migrate", "hookType": "PreSync"},
    {"group": "rbac.authorization.k8s.io", "kind": "ClusterRoleBinding", "namespace": "shop", "name": "migrate"},
]
APPS = [
    application(
        "cart",
        ["Deployment", resource("ConfigMap", "dashboard", "monitoring"), "ClusterRole"],
        cluster="east",
        project="shop",
        spec={"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}},
        status={"operationState": {"syncResult": {"resources": LAST_SYNC}}},
    ),
    application("db", ["Service"], cluster="west", project="shop", spec={"sources": [{"repoURL": "ghcr.io/x/charts"}]}),
    application("other", ["StatefulSet"], cluster="east"),
]


@pytest.fixture(autouse=True)
def fleet(load):
    load(
        cluster_secret("east"), cluster_secret("west"), app_project("shop", roles=ROLES), app_project("default"), *APPS
    )


def suggestion(api):
    return api.json("projects/suggestion/", instance="default", project="shop")


def kinds(spec, scope):
    return {each["kind"] for each in spec[f"{scope}ResourceWhitelist"]}


def violations(api, project):
    response = api.post("whatif/", {"instance": "default", "manifest": json.dumps(project)})
    assert response.status_code == 200, response.content
    return {(row["app"], row["kind"]): row["reason"] for row in response.json()["violations"]}


def test_the_suggestion_covers_hooks_namespaces_and_children_and_no_more(api):
    spec = suggestion(api)["spec"]

    assert kinds(spec, "cluster") == {"ClusterRole", "ClusterRoleBinding", "Namespace"}
    assert kinds(spec, "namespace") == {"Deployment", "ConfigMap", "Service", "Job", "ReplicaSet", "Pod"}
    assert spec["sourceRepos"] == ["ghcr.io/x/charts", REPO]
    assert spec["destinations"] == [
        *({"server": server_of("east"), "namespace": each} for each in ("hooks", "monitoring", "shop")),
        {"server": server_of("west"), "namespace": "shop"},
    ]
    assert spec["roles"] == ROLES


def test_the_suggestion_forbids_nothing_and_every_kind_that_is_listed_is_needed(api):
    project = suggestion(api)
    assert violations(api, project) == {}

    for kind in ("Deployment", "ConfigMap", "Service"):
        allowed = [each for each in project["spec"]["namespaceResourceWhitelist"] if each["kind"] != kind]
        found = violations(api, project | {"spec": project["spec"] | {"namespaceResourceWhitelist": allowed}})
        assert [key[1] for key in found] == [kind]


def test_the_command_and_the_page_give_the_same_yaml(api, cli):
    ran = cli("suggest-project", "shop", "--instance", "default")

    assert (ran.code, yaml.safe_load(ran.out)) == (0, suggestion(api))
    assert ran.err.startswith("warning: The roles lack their `jwtTokens`") and ran.err.count("\n") == 1
    assert ran.out.splitlines()[-1] in api.page("/projects/default/shop/suggestion/")
    assert cli("suggest-project", "nothing").code == 2


def test_it_is_never_looser_than_today_where_it_need_not_be(load, api):
    load(
        app_project(
            "shop",
            clusterResourceWhitelist=[{"group": "", "kind": "Namespace", "name": "sh*"}, {"group": "*", "kind": "Cl*"}],
            namespaceResourceBlacklist=[{"group": "", "kind": "Pod"}],
        )
    )
    spec = suggestion(api)["spec"]

    assert {"group": "", "kind": "Namespace", "name": "sh*"} in spec["clusterResourceWhitelist"]
    assert "Pod" not in kinds(spec, "namespace")


def test_a_doubtful_suggestion_carries_its_warning(load, api, cli):
    load(application("broken", project="shop", sync="Unknown"), app_project("shop", sourceRepos=[REPO]))

    response = api.get("projects/suggestion/", project="shop")
    assert response["X-Argoview-Warnings"] == "apps-not-compared, project-widened"
    assert "ghcr.io/x/charts" in response.json()["metadata"]["annotations"]["argoview/warning"]
    assert "has not compared 1 Application" in cli("suggest-project", "shop").err


@pytest.mark.parametrize(
    ("rights", "status"),
    [
        (["projects, get, shop, allow", "applications, get, shop/*, allow"], 200),
        (["projects, get, shop, allow", "applications, get, shop/cart, allow"], 403),
        (["projects, get, shop, allow", "applications, get, */*, allow", "applications, get, shop/db, deny"], 403),
        (["applications, get, */*, allow"], 404),
    ],
)
def test_a_viewer_gets_a_whole_suggestion_or_none(load, api, rights, status):
    load(policy(*(f"p, ana, {each}" for each in rights)))
    ana = api.as_user("ana")

    assert ana.get("projects/suggestion/", instance="default", project="shop").status_code == status
    assert ana.get("/projects/default/shop/suggestion/").status_code == status


@pytest.mark.parametrize(
    ("change", "forbidden", "reason"),
    [
        ({"clusterResourceWhitelist": []}, ["ClusterRole"], "is not in `clusterResourceWhitelist`"),
        ({"namespaceResourceBlacklist": [{"group": "app*", "kind": "*"}]}, ["Deployment"], "is denied by"),
        (
            {"destinations": [{"server": "*", "namespace": "!monitoring"}]},
            ["ConfigMap"],
            "namespace `monitoring` on east",
        ),
        ({"destinations": [{"name": "east", "namespace": "*"}]}, ["Service"], "so the app cannot sync"),
        ({"sourceRepos": ["*", "!ghcr.io/**"]}, ["Service"], "is denied by `!ghcr.io/**`"),
    ],
)
def test_a_changed_project_lists_what_it_would_forbid(api, change, forbidden, reason):
    found = violations(api, app_project("shop", **change))

    assert [kind for _, kind in found] == forbidden
    assert all(reason in each for each in found.values())


def test_what_is_forbidden_already_is_not_blamed_on_the_change(load, api):
    load(app_project("shop", clusterResourceWhitelist=[]))
    assert violations(api, app_project("shop", clusterResourceWhitelist=[], description="new")) == {}


def test_forbidding_a_cleaned_up_hook_or_a_created_namespace_is_a_warning(api):
    project = app_project("shop", clusterResourceWhitelist=[{"group": "*", "kind": "ClusterRole"}])
    reply = api.post("whatif/", {"instance": "default", "manifest": json.dumps(project)}).json()

    (warning,) = reply["warnings"]
    assert (reply["violations"], warning["code"]) == ([], "sync-would-fail")
    assert "Namespace is not in" in warning["message"]
    assert "ClusterRoleBinding.rbac.authorization.k8s.io is not in" in warning["message"]


def test_a_password_in_a_repositorys_url_does_not_open_other_hosts(load, api):
    url = "https://ci:hunter2@git.example.com/org/infra.git"
    load(application("infra", project="shop", spec={"source": {"repoURL": url}}))
    rules = ProjectRules("shop", suggestion(api)["spec"])

    assert not rules.refuses_repo(url)
    assert rules.refuses_repo(url.replace("git.example.com", "other.example.com"))
    for written in (url, url.replace("ci:hunter2@", "")):
        assert api.column("name", "applications/", repo=written) == ["infra"]
