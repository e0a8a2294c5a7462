"""Who sees which rows. The recorded answers are from Argo CD's EnforceClaims; see argocd/rbac/test_rights.py."""

from datetime import timedelta

import pytest
from django.utils import timezone

from argoview.auth import credentials
from inventory.argocd.rbac.identity import Identity
from inventory.models import Instance
from tests.inventory.argocd.rbac.test_rights import RECORDED
from tests.support.clients import Api
from tests.support.manifests import app_project, application, cluster_secret, config_map, policy

APPS = [application("cart", ["Service"], project="shop"), application("vault", ["Secret"], project="infra")]
SHOP = "p, ana, applications, get, shop/*, allow"


def with_claims(settings, claims):
    expiry = timezone.now() + timedelta(hours=1)
    _, token = credentials.issue("token", Identity.from_claims(claims), expiry)
    return Api(settings, {"authorization": f"Bearer {token}"})


def app_named(rbac_name):
    project, *namespace, name = rbac_name.split("/")
    return application(name, project=project, namespace=next(iter(namespace), "argocd"))


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["name"])
def test_the_visible_applications_are_those_that_argo_cd_grants(load, api, settings, case):
    api.as_user("")
    settings.ARGOVIEW_TRUST_RESERVED_NAMES = True
    apps = {at: app_named(name) for at, (resource, name) in enumerate(RECORDED["asks"]) if resource == "applications"}
    projects = [app_project(each["metadata"]["name"], **each["spec"]) for each in case["projects"]]
    load(config_map("argocd-rbac-cm", case["data"]), *projects, *apps.values())

    for index, claims in enumerate(RECORDED["people"]):
        rows = with_claims(settings, claims).results("applications/")

        granted = [] if case["answers"] == "invalid" else [at for at in apps if case["answers"][index][at] == "1"]
        assert {(row["namespace"], row["name"]) for row in rows} == {
            (apps[at]["metadata"]["namespace"], apps[at]["metadata"]["name"]) for at in granted
        }


def test_each_instance_has_its_own_policy_and_its_own_scopes(load, api, settings):
    api.as_user("")
    lines = ("g, ana@example.com, role:readonly",)
    load(policy(*lines, scopes="[email]"), *APPS, instance="by-email")
    load(policy(*lines), *APPS, instance="by-group")

    ana = with_claims(settings, {"sub": "1", "email": "ana@example.com"})

    assert set(ana.column("instance", "applications/")) == {"by-email"}


def test_a_changed_policy_and_a_moved_app_count_at_once(load, api):
    load(policy(SHOP), *APPS)
    ana = api.as_user("ana")
    assert ana.column("name", "applications/") == ["cart"]

    load(policy(SHOP.replace("shop", "infra")))
    assert ana.column("name", "applications/") == ["vault"]

    load(application("vault", ["Secret"], project="shop"))
    assert ana.results("resources/") == []


def test_an_invalid_policy_hides_everything_and_says_where(load, api):
    load(policy(SHOP, "p, broken", **{"policy.default": "role:readonly"}), *APPS)

    reply = api.as_user("ana").json("resources/")

    assert reply["count"] == 0
    assert "policy.csv, line 2" in reply["warnings"][0]["message"]


@pytest.mark.parametrize("kind", ["ConfigMap", "AppProject.argoproj.io"])
def test_a_policy_that_can_no_longer_be_read_grants_nothing(load, api, kind):
    load(policy(SHOP), *APPS)
    Instance.objects.update(imported=False, unreadable={kind: "forbidden"})

    reply = api.as_user("ana").json("applications/")

    assert reply["count"] == 0
    assert "could not be read" in reply["warnings"][0]["message"]


@pytest.mark.parametrize("glob", ['"{*t,?}*"', "shop/c?rté", "shop/\0x"])
def test_a_glob_that_cannot_be_predicted_is_warned_of_to_those_whom_it_binds(load, api, glob):
    load(policy(SHOP, f"p, bo, applications, get, {glob}, allow"), *APPS)

    assert api.as_user("bo").warnings("applications/") == ["policy-not-understood"]
    assert api.as_user("ana").warnings("applications/") == []


def test_the_right_to_every_known_cluster_is_not_the_right_to_all_where_secrets_were_not_read(load, api):
    load(policy("p, ana, clusters, get, https://kubernetes.default.svc, allow", "p, bo, clusters, get, *, allow"))

    assert api.as_user("ana").column("all_clusters", "access/") == [False]
    assert api.as_user("bo").column("all_clusters", "access/") == [True]

    load(cluster_secret("own", server="https://kubernetes.default.svc"))
    assert api.as_user("ana").column("all_clusters", "access/") == [True]


def test_the_page_shows_the_groups_and_the_lines_that_grant_or_deny(load, api):
    grant, deny = "p, role:dev, applications, get, */*, allow", "p, role:dev, applications, get, infra/*, deny"
    load(policy("g, developers, role:dev", grant, deny, "p, others, applications, get, unrelated/*, allow"), *APPS)
    ana = api.as_user("ana", "developers", "<b>")

    allowed, denied = ana.page("/access/", object="cart"), ana.page("/access/", object="infra/vault")

    assert all(text in allowed for text in ("Allowed", grant, "g, developers, role:dev", "&lt;b&gt;"))
    assert "Denied" in denied
    assert deny in denied
    assert deny not in allowed
    assert "unrelated" not in allowed + denied


def test_only_the_operator_may_ask_about_someone_else(load, api):
    load(policy(SHOP), *APPS)

    assert api.column("applications", "access/", user="ana") == [1]
    assert api.as_user("bo").get("access/", user="ana").status_code == 400
