"""Common mistakes are named, with their cause, in previews, what-ifs and `doctor`."""

import pytest

from tests.decisions.plan.scenarios import EAST, WEST, listing, merged, templated, web
from tests.support.manifests import app_project, application, cluster_secret, config_map, manifest, policy, server_of
from tests.support.previews import actions, codes, preview, web_app, web_fleet, what_if

SHOP = app_project("shop", destinations=[{"server": server_of("east"), "namespace": "shop"}])
BASE = [app_project("default"), SHOP, EAST, WEST, application("other", appset="", cluster="east")]
IN_SHOP = web(listing("east", "west"), **templated(project="shop"))
PROD = {"matchLabels": {"env": "prod"}}
PROGRESSIVE = config_map("argocd-cmd-params-cm", {"applicationsetcontroller.enable.progressive.syncs": "true"})


def only(findings, code):
    (found,) = (each for each in findings if each["code"] == code)
    assert found["severity"] == "warning"
    return found


def version(text):
    return merged(config_map("argocd-cm", {}), {"metadata": {"labels": {"app.kubernetes.io/version": text}}})


def viewer(api, load, *rights):
    load(policy(*(f"p, ana, {kind}, get, {name}, allow" for kind, name in rights)))
    return api.as_user("ana")


@pytest.fixture(params=["preview", "what-if", "doctor"])
def findings_of(request, api, load):
    """Gives the findings about some ApplicationSets, by each way to ask."""

    def ask(*appsets):
        if request.param == "doctor":
            load(*appsets)
            return api.results("findings/")
        return {"preview": preview, "what-if": what_if}[request.param](api, *appsets)["findings"]

    return ask


def test_a_destination_that_the_project_forbids_is_named(load, findings_of):
    load(*BASE)

    message = only(findings_of(IN_SHOP), "app-invalid")["message"]

    assert "`web-west` is invalid: namespace `shop` on west is not in `destinations` of project shop" in message


@pytest.mark.parametrize(("release", "created"), [("2.8", {"web-east"}), ("2.9", {"web-east", "web-west"})])
def test_a_forbidden_app_is_created_only_from_2_9_on(api, load, release, created):
    load(*BASE, version(release))

    assert actions(preview(api, IN_SHOP)).keys() == created


@pytest.mark.parametrize(("release", "path"), [("2.13", "of-{{project}}"), ("2.14", "of-")])
def test_the_clusters_generator_has_a_project_only_from_2_14_on(api, load, release, path):
    load(*BASE, version(release))

    reply = preview(api, web(**templated(source={"path": "of-{{project}}"})))

    assert reply["applications"][0]["spec"]["source"]["path"] == path


def test_a_source_without_a_path_is_invalid_with_no_instance_too(api):
    reply = preview(api, web(listing("east"), **templated(source={"path": None})), instance="")

    assert "`spec.source` has no `path` or `chart`" in only(reply["findings"], "app-invalid")["message"]


def test_a_what_if_names_the_apps_that_a_narrower_project_makes_invalid(api, load):
    load(*web_fleet(), application("broken", cluster="east", spec={"source": {"repoURL": "https://example.com/a"}}))

    reply = what_if(api, app_project("default", destinations=SHOP["spec"]["destinations"]))

    assert only(reply["findings"], "app-invalid")["message"].startswith("`web-west` is invalid")


def test_a_what_if_checks_an_application_that_it_is_given(api, load):
    load(*BASE)

    reply = what_if(api, application("new", cluster="west", project="shop"))

    assert only(reply["findings"], "app-invalid")["object"] == "Application/argocd/new"


def test_a_project_must_permit_the_apps_own_namespace(api, load):
    load(*BASE, config_map("argocd-cmd-params-cm", {"application.namespaces": "team"}))
    load(application("guest", cluster="east", namespace="team"))

    assert "`sourceNamespaces`" in only(api.results("findings/"), "app-invalid")["message"]


def test_a_cause_that_only_argo_cd_knows_is_repeated(api, load):
    condition = {"type": "InvalidSpecError", "message": "Namespace for web /v1, Kind=Service is missing."}
    load(*BASE, application("web", cluster="east", status={"conditions": [condition]}))

    assert "Kind=Service is missing" in only(api.results("findings/"), "app-invalid")["message"]


GLOBAL = config_map("argocd-cm", {"globalProjects": "- {projectName: shared, labelSelector: {}}"})


@pytest.mark.parametrize(
    "imported",
    [[EAST, WEST], [app_project("another"), EAST, WEST], [SHOP], [SHOP, EAST, WEST, GLOBAL]],
    ids=["no projects", "some projects", "no secrets", "no global project"],
)
def test_what_was_not_imported_makes_no_app_invalid(api, load, imported):
    load(*imported, merged(application("cart", cluster="west", project="shop"), {"status": None}))

    assert "app-invalid" not in codes(api.results("findings/"))


def test_a_cluster_that_is_scoped_to_the_project_is_permitted(load, findings_of):
    load(*BASE, cluster_secret("west", project="shop"))

    assert "app-invalid" not in codes(findings_of(IN_SHOP))


@pytest.mark.parametrize(
    ("rights", "is_told"),
    [([("projects", "*"), ("clusters", "*")], True), ([("projects", "*")], False), ([("clusters", "*")], False)],
)
def test_a_hidden_project_or_cluster_is_not_checked(api, load, rights, is_told):
    load(*BASE, application("cart", cluster="west", project="shop"))
    ana = viewer(api, load, ("applications", "*/*"), ("applicationsets", "*/*"), *rights)

    assert ("app-invalid" in codes(preview(ana, IN_SHOP)["findings"])) == is_told
    assert ("app-invalid" in codes(ana.results("findings/"))) == is_told


RED, BLUE = (
    web(listing("east"), name, template={"metadata": {"name": "cache"}, "spec": {"project": project}})
    for name, project in (("red", "default"), ("blue", "shop"))
)


def test_two_sets_that_make_one_name_are_named(load, findings_of):
    load(*BASE)

    message = only(findings_of(RED, BLUE), "app-name-clash")["message"]

    assert "`blue`, `red` make the same Application name, `cache`" in message


def test_a_clash_needs_no_instance(api):
    assert codes(preview(api, RED, BLUE, instance="")["findings"]) == ["app-name-clash"]


def test_a_clash_with_the_live_owner_is_named(api, load):
    load(*BASE, RED, application("cache", cluster="east", appset="red"))

    assert "`red`" in only(preview(api, BLUE)["findings"], "app-name-clash")["message"]


def test_a_clash_does_not_name_a_hidden_set(api, load):
    load(*BASE, RED, BLUE)

    found = only(viewer(api, load, ("applicationsets", "shop/*")).results("findings/"), "app-name-clash")

    assert "`red`" not in str(found)
    assert "cache" not in str(found)


def rolling(*expressions):
    strategy = {"type": "RollingSync", "rollingSync": {"steps": [{"matchExpressions": [each]} for each in expressions]}}
    return web(listing("east", "west"), strategy=strategy, template={"metadata": {"labels": {"at": "{{name}}"}}})


ONLY_EAST = {"key": "at", "operator": "In", "values": ["east"]}


def test_an_app_in_no_step_is_named(load, findings_of):
    load(*BASE, PROGRESSIVE)

    assert "selects `web-west`. " in only(findings_of(rolling(ONLY_EAST)), "rollout-step-missing")["message"]


@pytest.mark.parametrize("key", ["at", "absent"])
def test_not_in_takes_the_rest(api, load, key):
    load(*BASE, PROGRESSIVE)

    assert not preview(api, rolling(ONLY_EAST, {"key": key, "operator": "NotIn", "values": ["east"]}))["findings"]


def test_steps_do_not_count_without_progressive_syncs(api, load):
    load(*BASE, config_map("argocd-cmd-params-cm", {}))

    assert not preview(api, rolling(ONLY_EAST))["findings"]


def patched(patch):
    template = {"metadata": {"name": "web-{{.name}}"}, "spec": {"destination": {"server": "{{.server}}"}}}
    return web(listing("east", "west"), goTemplate=True, template=template, templatePatch=patch)


EMPTY_PATCH = patched('spec:\n{{- if eq .name "east" }}\n  syncPolicy:\n    automated: {}\n{{- end }}\n')


def test_an_empty_patch_is_blamed_and_the_destination_is_not(load, findings_of):
    load(*BASE)

    findings = findings_of(EMPTY_PATCH)

    assert "For `web-west`, `templatePatch` renders `spec:`" in only(findings, "patch-erases-field")["message"]
    assert not {"unknown-destination", "app-invalid"} & set(codes(findings))


def test_an_erased_destination_is_an_error_with_no_instance_too(api):
    reply = preview(api, EMPTY_PATCH, instance="")

    assert [app["metadata"]["name"] for app in reply["applications"]] == ["web-east"]
    assert "spec.templatePatch" in reply["errors"][0]


def test_a_null_that_is_written_out_is_meant(api):
    assert not preview(api, patched("spec:\n  source:\n    targetRevision: null\n"), instance="")["findings"]


@pytest.mark.parametrize("clusters", [{}, None])
def test_a_selector_beside_clusters_is_named_and_explains_the_mismatch(load, findings_of, clusters):
    load(*web_fleet())
    appset = web()
    appset["spec"]["generators"] = [{"clusters": clusters, "selector": PROD}]

    findings = findings_of(appset)

    assert codes(findings) == ["selector-misplaced"]
    assert "indented" in findings[0]["message"]
    assert "no parameter set has the key `env`" in findings[0]["message"]


def test_indenting_the_selector_brings_the_apps_back(api, load):
    load(*web_fleet())

    assert len(preview(api, web([{"clusters": {}, "selector": PROD}]))["if_fixed"]) == 2


def test_a_selector_on_parameters_is_no_mistake(api, load):
    load(*BASE, web_app("east"))

    assert not preview(api, web([{"clusters": {}, "selector": {"matchLabels": {"metadata.labels.env": "x"}}}]))[
        "findings"
    ]


@pytest.mark.parametrize("group", ["multicluster.x-k8s.io", "example.com"])
def test_a_decision_list_at_the_top_level_can_never_be_read(api, load, group):
    duck = {"apiVersion": f"{group}/v1alpha1", "kind": "placementdecisions", "statusListKey": "decisions"}
    decision = manifest(duck["apiVersion"], "PlacementDecision", "edge-0", decisions=[{"ref": {"name": "east"}}])
    appset = web([{"clusterDecisionResource": {"configMapRef": "duck", "name": "edge-0"}}])
    load(*BASE, config_map("duck", {**duck, "matchKey": "ref.name"}), decision, appset)

    message = only(api.results("findings/"), "decision-empty")["message"]

    assert "at the top level" in message
    assert "can never read" in message
