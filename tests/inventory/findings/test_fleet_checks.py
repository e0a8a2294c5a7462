import pytest

from inventory.models import Instance
from tests.support.manifests import application, cluster_secret, policy, resource, server_of

SETTINGS = resource("ConfigMap", "settings")


def found(api, code, **params):
    return api.results("findings/", code=code, **params)


def test_two_apps_on_one_object_are_one_finding_on_both_pages(load, api):
    load(
        application("a", [SETTINGS, "Service"]), application("b", [SETTINGS, "Service"]), application("c", ["Service"])
    )

    (finding,) = api.results("findings/")
    assert (finding["code"], finding["severity"]) == ("shared-resource", "warning")
    assert finding["message"].startswith("a and b both manage ConfigMap `shop/settings` on in-cluster.")
    assert [len(api.results("findings/", object=f"Application/argocd/{name}")) for name in "abc"] == [1, 1, 0]


@pytest.mark.parametrize(
    ("other", "is_shared"),
    [
        (SETTINGS | {"version": "v2"}, True),
        (SETTINGS | {"group": "example.com"}, False),
        (SETTINGS | {"namespace": "other"}, False),
    ],
)
def test_an_object_is_its_group_kind_namespace_and_name(load, api, other, is_shared):
    load(application("a", [SETTINGS, SETTINGS | {"version": "v3"}]), application("b", [other]))
    assert len(found(api, "shared-resource")) == is_shared


@pytest.mark.parametrize(("server", "is_shared"), [(server_of("east") + "/", True), (server_of("west"), False)])
def test_across_instances_the_url_decides_and_not_the_name(load, api, server, is_shared):
    load(cluster_secret("east"), application("a", [SETTINGS], cluster="east"), instance="one")
    name = "other-name" if is_shared else "east"
    load(cluster_secret(name, server=server), application("b", [SETTINGS], cluster=name), instance="two")

    assert [row["instance"] for row in found(api, "shared-resource")] == ["one", "two"] * is_shared


@pytest.mark.parametrize(
    ("addresses", "is_shared"),
    [(("", ""), False), (("https://hub", "https://other"), False), (("https://hub", "https://hub:443"), True)],
)
def test_two_in_clusters_are_one_only_on_the_same_api_server(load, api, addresses, is_shared):
    for name, address in zip(("one", "two"), addresses, strict=True):
        load(application("a", [SETTINGS]), instance=name)
        Instance.objects.filter(name=name).update(api_server=address)

    assert bool(found(api, "shared-resource")) == is_shared


def test_a_shared_object_names_no_hidden_app(load, api):
    apps = [
        application(name, [SETTINGS], project=project)
        for name, project in (("a", "shop"), ("b", "shop"), ("vault", "infra"))
    ]
    load(policy("p, ana, applications, get, shop/*, allow", "p, bo, applications, get, shop/a, allow"), *apps)

    assert found(api.as_user("ana"), "shared-resource")[0]["message"].startswith("a, b, an Application that you")
    (finding,) = found(api.as_user("bo"), "shared-resource")
    assert finding["message"].startswith("a and an Application that you may not see both manage")
    assert (finding["object"], finding["also_about"]) == ("Application/argocd/a", [])
    assert found(api.as_user("nobody"), "shared-resource") == []


@pytest.mark.parametrize(("release", "removed"), [("1.21", []), ("1.22", ["1.22"]), ("v1.25.3", ["1.22", "1.25"])])
def test_removed_apis_by_target_release(load, api, release, removed):
    ingress = resource("Ingress", "web", group="extensions", version="v1beta1")
    load(application("x", [SETTINGS]), application("y", [SETTINGS]))
    load(application("a", [ingress, "Deployment"]), application("b", [resource("CronJob", "x", version="v1beta1")]))

    assert [row["removed_in"] for row in api.results("findings/", kubernetes=release)] == removed
    message = found(api, "deprecated-api")[0]["message"]
    assert "`extensions/v1beta1`, which Kubernetes 1.22 removes" in message
    assert "`networking.k8s.io/v1`" in message


def test_an_unknown_destination_is_an_error_until_it_is_registered(load, api, cli):
    load(cluster_secret("east"), application("a", cluster="west"), application("b", cluster="east"))
    assert [row["object"] for row in found(api, "unknown-destination")] == ["Application/argocd/a"]
    assert cli("doctor").code == 1

    load(cluster_secret("west"))
    assert (api.results("findings/"), cli("doctor").code) == ([], 0)


def test_without_cluster_secrets_no_destination_is_called_unknown(load, api):
    both = {"destination": {"name": "east", "server": server_of("east")}}
    load(application("a", cluster="west"), application("b", spec=both))

    assert [row["object"] for row in api.results("findings/")] == ["Application/argocd/b"]
    assert api.warnings("findings/") == ["destinations-not-checked"]
