import json

import pytest

from tests.decisions.plan.scenarios import EAST, EAST_AS_DEV, POLICY, listing, merged, sync, templated, web
from tests.support.manifests import REPO, app_project, application, cluster_secret, config_map, policy, resource
from tests.support.previews import actions, codes, example, preview, web_app, web_fleet

COUNTS = {"storefront-e2e": "2", "storefront-prod": "5", "storefront-qa": "1", "storefront-stage": "3"}


@pytest.fixture
def fleet(load):
    load(*web_fleet())


def counts(applications):
    return {app["metadata"]["name"]: app["spec"]["source"]["kustomize"]["replicas"][0]["count"] for app in applications}


def replicas(name, count):
    return templated(source={"kustomize": {"replicas": [{"name": name, "count": count}]}})


def test_replicas_per_environment(api):
    reply = preview(api, instance="", text=example("replicas"))

    assert list(counts(reply["applications"]).items()) == list(COUNTS.items())
    assert reply["generated"][0]["parameters"] == {"env": "e2e", "values.replicas": "2", "values.tag": "2.5.0-rc.1"}
    assert (reply["errors"], reply["changes"], codes(reply["warnings"])) == ([], [], ["no-instance"])


def test_a_nested_number_is_an_error_with_its_element_key_fix_and_result(api):
    reply = preview(api, instance="", text=example("nested-values"))

    [error], [finding] = reply["errors"], reply["findings"]
    assert reply["applications"] == []
    assert "line 12" in error
    assert "`values.frontend.replicas` of the element `env: qa`" in error
    assert finding["code"] == "list-value-not-string"
    assert 'frontend.replicas: "1"' in finding["fix"]
    assert counts(reply["if_fixed"]) == COUNTS


def test_a_singular_decision_kind_is_an_error_with_the_apps_of_its_fix(api):
    reply = preview(api, instance="", text=example("placement").replace("placementdecisions", "PlacementDecision"))

    assert (len(reply["errors"]), codes(reply["findings"])) == (1, ["decision-kind-not-resource"])
    assert [app["metadata"]["name"] for app in reply["if_fixed"]] == ["edge-cache-in-cluster"]


def test_an_error_in_a_patch_is_at_its_own_line(api):
    text = example("matrix").replace("{prune: true}", "{{ fail .env }}")

    [error] = preview(api, instance="", text=text)["errors"]

    assert f"line {text.splitlines().index('        automated: {{ fail .env }}') + 1}:" in error


def test_an_appset_in_step_changes_nothing(api, fleet):
    assert actions(preview(api, web())) == {"web-east": "unchanged", "web-west": "unchanged"}


def test_an_update_names_its_fields_and_their_values(api, fleet):
    change = preview(api, web(**templated(source={"targetRevision": "v2"})))["changes"][0]

    assert (change["action"], change["fields"]) == ("update", ["spec.source.targetRevision"])
    assert change["diff"] == [{"field": "spec.source.targetRevision", "old": "main", "new": "v2"}]


def test_what_the_manifests_other_objects_delete_elsewhere_is_listed(api, fleet):
    reply = preview(api, web(listing("west"), "other"), EAST_AS_DEV)

    assert actions(reply) == {"other-west": "create", "web-east": "delete"}


@pytest.mark.parametrize(
    ("generator", "reason"),
    [
        ({"scmProvider": {"github": {"organization": "a"}}}, "scmProvider"),
        ({"pullRequest": {"github": {"owner": "a", "repo": "b"}}}, "pullRequest"),
        ({"plugin": {"configMapRef": {"name": "a"}}}, "plugin"),
        ({"git": {"repoURL": REPO, "revision": "main", "directories": [{"path": "*"}]}}, "cannot be read"),
    ],
)
def test_what_cannot_be_evaluated_is_unknown_and_deletes_nothing(api, fleet, generator, reason):
    reply = preview(api, web([*listing("west"), generator]))

    assert (reply["applications"], reply["changes"], reply["errors"]) == ([], [], [])
    assert reply["unknown"][0]["appset"] == "web"
    assert reason in reply["unknown"][0]["reason"]


MISTAKES = {
    "list-value-not-string": web(listing("east", replicas=1)),
    "duplicate-app-name": web(template={"metadata": {"name": "web"}}),
    "unknown-destination": web(listing("nowhere")),
    "template-unresolved": web(**templated(destination={"namespace": "{{nmae}}"})),
    "replicas-invalid": web(**replicas("web-", "{{name}}")),
    "replicas-no-target": web(**replicas("backend", 2)),
    "sync-policy-ignored": web(**sync("create-only")),
}


@pytest.mark.parametrize("code", MISTAKES)
def test_a_mistake_is_one_finding_before_and_after_it_is_applied(api, load, fleet, code):
    load(config_map("argocd-cmd-params-cm", {POLICY: "sync"}))
    assert api.results("findings/") == []

    assert codes(preview(api, MISTAKES[code])["findings"]) == [code]

    load(MISTAKES[code])
    assert [(row["code"], row["object"]) for row in api.results("findings/")] == [(code, "ApplicationSet/argocd/web")]


def test_a_status_error_that_a_template_finding_explains_is_not_repeated(api, load, fleet):
    conditions = [{"type": "ErrorOccurred", "status": "True", "message": "error parsing value as string"}]

    load(MISTAKES["list-value-not-string"] | {"status": {"conditions": conditions}})

    assert api.column("code", "findings/") == ["list-value-not-string"]


def test_a_replica_target_is_known_by_its_name_before_any_prefix(api, load, fleet):
    load(*(web_app(cluster, [resource("Deployment", "prod-backend")]) for cluster in ("east", "west")))

    assert preview(api, MISTAKES["replicas-no-target"])["findings"] == []


def test_a_viewer_of_some_clusters_gets_unknown_not_a_part(api, load, fleet):
    load(policy("p, ana, clusters, get, https://east*, allow", "p, ana, applications, get, */*, allow"))

    reply = preview(api.as_user("ana"), web())

    assert (reply["applications"], reply["changes"]) == ([], [])
    assert "may not see all" in reply["unknown"][0]["reason"]


def test_a_hidden_cluster_and_an_absent_one_preview_alike(api, load, fleet):
    load(policy())

    def ask(name):
        twin = merged(cluster_secret(name), {"metadata": {"name": "twin"}})
        return json.dumps(preview(api.as_user("ana"), web(listing(name), "mine"), twin))

    hidden, absent = ask("west"), ask("void")

    assert hidden.replace("west", "void") == absent


def test_a_hidden_app_shows_none_of_its_fields(api, load, fleet):
    load(policy(), application("mine-east", spec={"source": {"repoURL": REPO, "path": "confidential"}}))

    reply = preview(api.as_user("ana"), web(listing("east"), "mine"))

    assert reply["changes"] == []
    assert reply["unknown"]
    assert "confidential" not in json.dumps(reply)


def test_a_template_never_sees_a_clusters_credentials(api, fleet):
    everything = web(
        goTemplate=True, template={"metadata": {"name": "{{.name}}", "annotations": {"a": "{{toJson .}}"}}}
    )

    reply = preview(api, merged(everything, {"spec": templated(destination={"server": "{{.server}}"})}))

    assert len(reply["applications"]) == 2
    assert "hunter2" not in json.dumps(reply)


def _laughs():
    levels = [f"l{at}: &l{at} [{', '.join([f'*l{at - 1}'] * 9)}]" for at in range(1, 12)]
    return "\n".join(["l0: &l0 [x]", *levels])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no ApplicationSet"),
        ("a: [1\nb: 2", "line 2"),
        ("#" * 3_000_000, "limit of 2 MiB"),
        ('{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "\\ud800"}}', "half of a character"),
        (_laughs(), "alias"),
        ("a: " + "[" * 5000 + "]" * 5000, "nest"),
    ],
    ids=["empty", "broken", "large", "surrogate", "aliases", "deep"],
)
def test_a_manifest_that_cannot_be_read_is_a_400(api, text, cause):
    response = api.post("preview/", {"manifest": text})

    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_too_many_apps_are_unknown_with_the_limit(api):
    side = {"list": {"elements": [{"a": str(number)} for number in range(150)]}}
    other = {"list": {"elements": [{"b": str(number)} for number in range(150)]}}

    reply = preview(api, web([{"matrix": {"generators": [side, other]}}]), instance="")

    assert "limit of 20,000" in reply["unknown"][0]["reason"]


def test_the_appsets_of_a_manifest_share_the_limit(api, monkeypatch):
    monkeypatch.setattr("decisions.appset.generators.context.MAX_APPLICATIONS", 3)

    reply = preview(api, *(web(listing("east", "west"), name) for name in ("one", "two")), instance="")

    assert (len(reply["applications"]), [each["appset"] for each in reply["unknown"]]) == (2, ["two"])


def test_without_an_instance_a_refused_name_is_a_warning(api):
    reply = preview(api, web(listing("Bad_Name")), instance="")

    assert (reply["errors"], sorted(codes(reply["warnings"]))) == ([], ["invalid-metadata", "no-instance"])


def test_a_misspelt_field_is_named_beside_the_error_that_it_causes(api):
    reply = preview(api, web(listing("east", size=1), goTemplat=True), instance="")

    assert len(reply["errors"]) == 1
    assert "unknown-field" in codes(reply["warnings"])


def test_an_appset_that_cannot_be_read_mends_nothing(api, load):
    load(app_project("default"), EAST, web(listing("north")))

    reply = preview(api, web(listing("north"), goTemplate="yes"))

    assert ("the API server would refuse" in reply["errors"][0], reply["problems"]) == (True, [])
