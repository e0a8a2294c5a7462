"""What a deletion or an update costs, beyond the Application itself."""

import json
from pathlib import Path

import pytest

from decisions.plan.gate import FailOn, exit_status
from decisions.plan.present import present
from tests.decisions.plan.scenarios import EAST, listing, merged, templated, web
from tests.support.manifests import REPO, app_project, application, config_map, policy, resource, server_of
from tests.support.previews import codes, preview, web_app, what_if, with_finalizer
from tests.support.processes import program

PRUNING = {"syncPolicy": {"automated": {"prune": True}}}
CLAIM = resource("PersistentVolumeClaim", "ledger")
NAMESPACE = resource("Namespace", "shop", namespace="")
OWNER = with_finalizer(application("base", [NAMESPACE], cluster="east"))


def gates(reply):
    return [exit_status(reply, each)[0] for each in FailOn]


def version(text):
    return merged(config_map("argocd-cm", {}), {"metadata": {"labels": {"app.kubernetes.io/version": text}}})


def test_a_deleted_namespace_takes_what_other_apps_of_any_instance_have_in_it(api, load):
    elsewhere = application("far", [CLAIM], cluster="in-cluster")
    load(EAST, OWNER, elsewhere, application("cart", ["Deployment", resource("Service", "x", "other")], cluster="east"))
    load(application("billing", [CLAIM], cluster=server_of("east")), instance="second")

    reply = what_if(api, remove=[OWNER])

    lost = [(each["instance"], each["app"], each["resources"], each["precious"]) for each in reply["collateral"]]
    claim = {"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "ledger"}
    assert lost == [("default", "cart", 1, []), ("second", "billing", 1, [claim])]
    assert [(line.what, line.where) for line in present(reply).losses[0].lines] == [
        ("Namespace `shop`", "east in default"),
        ("PersistentVolumeClaim `shop/ledger`", "east in second"),
    ]


def test_a_hidden_app_in_a_deleted_namespace_is_unknown(api, load):
    rules = policy("p, ana, applications, get, */base, allow", "p, ana, clusters, get, *, allow")
    load(EAST, OWNER, application("billing", [CLAIM], cluster="east"), rules)

    reply = what_if(api.as_user("ana"), remove=[OWNER])

    assert reply["unknown"]
    assert "billing" not in json.dumps(reply)
    assert "ledger" not in json.dumps(reply)


@pytest.mark.parametrize("through_parent", [False, True])
def test_a_deleted_project_strands_its_apps(api, load, through_parent):
    entry = resource("AppProject", "shop", "argocd", group="argoproj.io")
    parent = with_finalizer(application("projects", [entry]))
    load(EAST, app_project("shop"), parent, application("cart", ["Service"], project="shop"))

    reply = what_if(api, remove=[parent if through_parent else app_project("shop")])

    assert codes(reply["warnings"]) == ["project-deleted"]
    assert "`cart`" in reply["warnings"][0]["message"]


def test_a_deletion_that_waits_for_a_confirmation_still_counts(api, load):
    app = with_finalizer(application("db", [{**CLAIM, "requiresDeletionConfirmation": True}]))
    load(app)

    reply = what_if(api, remove=[app])

    assert (gates(reply), reply["changes"][0]["awaits_confirmation"]) == ([3, 3], True)
    assert "confirms the deletion of `PersistentVolumeClaim shop/ledger`" in reply["changes"][0]["note"]


@pytest.mark.parametrize(
    ("label", "destroyed", "warnings"), [("v3.1.8", 1, []), ("v3.4.0", 0, []), ("latest", 1, ["version-not-known"])]
)
def test_an_apps_own_delete_false_counts_from_3_4(api, load, label, destroyed, warnings):
    app = with_finalizer(application("db", [CLAIM], spec={"syncPolicy": {"syncOptions": ["Delete=false"]}}))
    load(app, version(label))

    reply = what_if(api, remove=[app])

    assert (reply["changes"][0]["resources"], codes(reply["warnings"])) == (destroyed, warnings)


@pytest.mark.parametrize("label", ["v2.7.18", "v4.0.0"])
def test_a_version_that_argoview_does_not_know_keeps_the_gate_shut(api, load, label):
    load(EAST, version(label))

    assert gates(what_if(api, EAST)) == [4, 4]


def test_only_the_data_gate_passes_a_deletion_without_data(api, load):
    app = with_finalizer(application("web", ["Deployment"]))
    load(app)

    assert gates(what_if(api, remove=[app])) == [3, 0]


def test_the_instances_file_names_further_kinds_with_data(api, load, settings, tmp_path):
    app = with_finalizer(application("db", [resource("Cluster", "pg", group="postgresql.cnpg.io")]))
    load(app)
    settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
    (tmp_path / "instances.yaml").write_text("dataKinds: [Cluster.postgresql.cnpg.io]")

    assert gates(what_if(api, remove=[app])) == [3, 3]


def pruning_set(**spec):
    return merged(web(listing("east"), **templated(**PRUNING)), {"spec": templated(**spec)})


@pytest.fixture
def pruning(load):
    load(EAST, app_project("default"), pruning_set(), web_app("east", [CLAIM], spec=PRUNING))


@pytest.mark.parametrize("ask", [preview, what_if])
def test_a_new_namespace_with_prune_destroys_what_the_app_has(api, pruning, ask):
    reply = ask(api, pruning_set(destination={"namespace": "other"}))

    assert [each["name"] for each in reply["changes"][0]["precious"]] == ["ledger"]
    assert (gates(reply), present(reply).tone) == ([3, 3], "bad")


@pytest.mark.parametrize("ask", [preview, what_if])
def test_a_new_source_with_prune_is_not_judged(api, pruning, ask):
    reply = ask(api, pruning_set(source={"targetRevision": "v2"}))

    assert codes(reply["warnings"]) == ["prune-not-judged", "data-not-judged"]
    assert "argoview plan" in reply["warnings"][0]["message"]
    assert (gates(reply), present(reply).tone) == ([4, 4], "warn")


def test_a_new_label_is_judged(api, pruning):
    reply = what_if(api, merged(pruning_set(), {"spec": {"template": {"metadata": {"labels": {"team": "shop"}}}}}))

    assert (gates(reply), present(reply).tone) == ([0, 0], "good")


def test_turning_prune_on_destroys_what_awaits_it(api, load):
    app = application("db", ["Service", {**CLAIM, "requiresPruning": True}])
    load(app)

    reply = what_if(api, merged(app, {"spec": PRUNING}))

    assert (reply["changes"][0]["resources"], gates(reply)) == (1, [3, 3])


def ask_with_folder(cli, tmp_path, command, appset, claim, *flags):
    (tmp_path / "repo/web").mkdir(parents=True)
    (tmp_path / "repo/web/kustomization.yaml").write_text("resources: [claim.yaml]")
    (tmp_path / "repo/web/claim.yaml").write_text(
        f"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: {claim}}}"
    )
    (tmp_path / "set.json").write_text(json.dumps(appset))
    folder = ("--repo", f"{REPO}={tmp_path / 'repo'}")
    return cli(command, tmp_path / "set.json", "--instance", "default", *folder, "-o", "markdown", *flags)


@pytest.mark.parametrize(("claim", "code", "mark"), [("ledger", 0, "✅"), ("ledger-v2", 3, "🛑")])
def test_a_render_judges_what_the_sync_prunes(cli, pruning, tmp_path, monkeypatch, claim, code, mark):
    monkeypatch.setenv("PATH", str(Path(program("kustomize")).parent), prepend=":")

    ran = ask_with_folder(cli, tmp_path, "preview", pruning_set(), claim, "--render", "--fail-on", "data-loss")

    assert (ran.code, mark in ran.out) == (code, True)
    assert ("PersistentVolumeClaim `shop/ledger`" in ran.out) == bool(code)


def test_a_folder_that_is_not_rendered_gets_no_tick(cli, pruning, tmp_path):
    assert "✅" not in ask_with_folder(cli, tmp_path, "preview", pruning_set(), "ledger-v2").out


@pytest.mark.parametrize("command", ["preview", "whatif"])
def test_a_path_that_the_folder_lacks_is_an_error(cli, pruning, tmp_path, command):
    ran = ask_with_folder(cli, tmp_path, command, pruning_set(source={"path": "typo"}), "ledger")

    assert ran.code == 1
    assert "no directory `typo`" in ran.err


def test_delete_false_spares_an_app_whose_resources_are_not_known(api, load):
    app = with_finalizer(application("db", sync="Unknown", spec={"syncPolicy": {"syncOptions": ["Delete=false"]}}))
    load(app, version("v3.6.0"))

    reply = what_if(api, remove=[app])

    assert reply["changes"][0]["note"] == "Its sync option `Delete=false` keeps its resources running."
    assert gates(reply) == [3, 0]


@pytest.mark.parametrize(("old", "status"), [({"prune": True}, 0), ({"prune": False}, 4)])
def test_an_uncompared_app_may_lose_data_only_if_it_starts_to_prune(api, load, old, status):
    before, after = (
        application("db", sync="Unknown", spec={"syncPolicy": {"automated": each}})
        for each in (old, {"prune": True, "selfHeal": True})
    )
    load(before)

    assert gates(what_if(api, after)) == [0, status]
