"""My access takes the names that the pages show, and judges the objects behind them."""

import pytest

from tests.support.manifests import app_project, application, application_set, cluster_secret, policy, server_of

RULES = ["p, ana, applications, get, payments/*, allow", "p, ana, applications, get, payments/ledger, deny"]


@pytest.fixture(autouse=True)
def fleet(load):
    load(
        policy(*RULES, "g, root, role:admin"),
        app_project("payments"),
        application("ledger", project="payments"),
        application("refunds", project="payments", namespace="team"),
        application_set("checkout", project="payments"),
        cluster_secret("east"),
        cluster_secret("west", project="payments"),
    )


def checks(viewer, **params):
    [row] = viewer.results("access/", **params)
    return [(each["resource"], each["object"], each["allowed"], each["name"]) for each in row["checks"]]


@pytest.mark.parametrize(
    ("written", "resource", "in_policy", "name"),
    [
        *((each, "applications", "payments/ledger", "ledger") for each in ("ledger", "argocd/ledger")),
        ("payments/argocd/ledger", "applications", "payments/ledger", "ledger"),
        ("team/refunds", "applications", "payments/team/refunds", "refunds"),
        ("checkout", "applicationsets", "payments/checkout", "checkout"),
        *((each, "clusters", server_of("east"), "east") for each in ("east", server_of("east") + "/")),
        *((each, "clusters", f"payments/{server_of('west')}", "west") for each in ("west", server_of("west"))),
        ("payments", "projects", "payments", "payments"),
    ],
)
def test_an_admin_is_allowed_each_object_by_any_of_its_names(api, written, resource, in_policy, name):
    admin, expected = api.as_user("ben", "root"), [(resource, in_policy, True, name)]

    assert checks(admin, object=written) == checks(admin, object=written, resource=resource) == expected


def test_the_long_name_of_a_denied_app_is_denied_too(api):
    ana = api.as_user("ana")

    assert checks(ana, object="payments/argocd/ledger") == [("applications", "payments/ledger", False, "")]
    assert ana.column("name", "applications/") == ["refunds"]


@pytest.mark.parametrize("resource", ["", "applications", "applicationsets", "clusters"])
def test_a_hidden_name_reads_as_a_missing_one(api, resource):
    ana = api.as_user("ana")

    assert [checks(ana, object=name, resource=resource) for name in ("ledger", "checkout", "east", "absent")] == [
        []
    ] * 4
