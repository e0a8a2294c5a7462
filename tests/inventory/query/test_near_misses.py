import pytest

from tests.support.manifests import application, cluster_secret, policy, resource

ASKED = [
    ("chart", "Velero", "velero"),
    ("image", "nginx:1.25", "nginx:1.25.3"),
    ("image", "ingress-nginx/controller", "registry.k8s.io/ingress-nginx/controller:v1.11.2"),
    ("kind", "Deploymnet", "Deployment"),
    ("kind", "deployments.apps", "Deployment"),
    ("cluster", "prod-esat", "prod-east"),
    ("label", "taem=web", "team"),
    ("label", "team=Web", "team=web"),
    ("cluster_label", "env=prod", "env=production"),
    ("repo", "git@git.example.com:org/charts.git", "https://git.example.com/org/charts"),
    ("revision", "v10.0.4", "10.0.4"),
    ("name", "Node-agnet", "node-agent"),
    ("namespace", "backup", "backups"),
    ("app", "velreo", "velero"),
]


@pytest.fixture(autouse=True)
def fleet(load):
    source = {"repoURL": "https://git.example.com/org/charts", "chart": "velero", "targetRevision": "10.0.4"}
    load(
        policy("p, ana, applications, get, shop/*, allow"),
        cluster_secret("prod-east", {"env": "production"}),
        application("cart", ["Service"], project="shop"),
        application(
            "velero",
            [resource("Deployment", "node-agent", "backups")],
            cluster="prod-east",
            labels={"team": "web"},
            images=["nginx:1.25.3", "registry.k8s.io/ingress-nginx/controller:v1.11.2"],
            spec={"source": source},
        ),
    )


def near(api, path, **params):
    return [each["message"] for each in api.json(path, **params)["warnings"] if each["code"] == "near-miss"]


@pytest.mark.parametrize(("name", "value", "meant"), ASKED)
def test_every_list_names_the_near_miss(api, name, value, meant):
    lists = {"resources/": {}, "history/": {}, "applications/counts/": {"by": "kind"}, "clusters/": {"missing": "true"}}
    for path, rest in lists.items():
        (message,) = near(api, path, **{name: value}, **rest)
        assert f"but `{meant}`" in message
        assert near(api, path, **{name: meant}, **rest) == []


def test_a_near_miss_is_found_beside_a_match_and_in_a_negation(api):
    assert near(api, "resources/", kind=["service", "Deploymnet"])
    assert near(api, "resources/", kind__not="Servcie")


def test_a_value_that_is_close_to_nothing_gets_no_warning(api):
    assert near(api, "resources/", kind="Ingress", image="redis", name="zzz", app_health="Degraded") == []


def test_nothing_hidden_is_named(api):
    ana = api.as_user("ana")

    assert [each for name, value, _ in ASKED for each in near(ana, "resources/", **{name: value})] == []
    assert near(ana, "resources/", name="carts")


def test_a_hidden_match_does_not_silence_the_warning(load, api):
    load(application("carts", ["Service"]))

    assert near(api.as_user("ana"), "applications/", app="carts") == ["No app matches `carts`, but `cart` is close."]


def test_an_image_that_passes_the_other_filters_under_a_longer_name_is_named(api):
    (message,) = near(api, "applications/", image="nginx", image_tag="<1.12")

    assert "`registry.k8s.io/ingress-nginx/controller:v1.11.2`" in message
