"""Drift that was made on a real Argo CD."""

import json
from contextlib import closing
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F

from decisions.models import AppDrift, DriftReading
from decisions.service import drift_reading
from inventory.sources.config import current_config
from tests.decisions.drift import cases
from tests.decisions.rollout.cases import land
from tests.support.argocd import TOKEN, RecordedArgoCd
from tests.support.manifests import REPO, policy
from tests.support.plans import fates

RECORDED = Path(__file__).with_name("answers.json").read_text()
ANSWERS = json.loads(RECORDED)
APPS = {each["metadata"]["name"]: each for each in ANSWERS["hub"]}
IMAGE = "spec.template.spec.containers[].image"


@pytest.fixture(scope="module")
def _argocd():
    with closing(RecordedArgoCd()) as argocd:
        yield argocd


@pytest.fixture
def argo(_argocd, load, settings, tmp_path, monkeypatch):
    _argocd.live, _argocd.calls, _argocd.intercepts = deepcopy(ANSWERS["api"]), [], {}
    settings.ARGOVIEW_HOME, settings.ARGOVIEW_CONFIG = tmp_path, str(tmp_path / "instances.yaml")
    Path(settings.ARGOVIEW_CONFIG).write_text(json.dumps({"instances": [{"name": "default", "argocd": _argocd.url}]}))
    monkeypatch.setenv("ARGOCD_AUTH_TOKEN", TOKEN)
    load(*ANSWERS["hub"])
    return _argocd


def take_a_turn(argocd, later=timedelta(minutes=5)):
    """Gives the apps that are asked about, that long after the last turn."""
    DriftReading.objects.update(at=F("at") - later)
    AppDrift.objects.update(asked_at=F("asked_at") - later)
    argocd.calls.clear()
    drift_reading.read_drift(current_config().instances[0])
    return sorted(each.split("/")[4] for each in argocd.calls)


def changed(name, **status):
    app = deepcopy(APPS[name])
    app["metadata"]["resourceVersion"] = "999999"
    return app | {"status": app["status"] | status}


def test_each_kind_of_drift_gets_its_field_and_its_cause(argo, api):
    take_a_turn(argo)

    reply = api.json("drift/resources/")

    assert reply["warnings"] == []
    assert {(each["app"], each["field"]): each["cause"] for each in reply["results"]} == {
        ("image", IMAGE): "manual",
        ("scaled", "spec.replicas"): "manual",
        ("deleted", "(missing)"): "manual",
        ("unlabelled", "metadata.labels"): "manual",
        ("rotated", "data.password"): "manual",
        ("autoscaled", "spec.replicas"): "controller",
        ("injected", "spec.template.spec.containers[].env[].value"): "controller",
        ("annotated", 'metadata.annotations["example.com/owner"]'): "controller",
        **{("bumped", field): "pending" for field in (IMAGE, "(missing)", "(not in git)")},
        ("server-side", IMAGE): "pending",
    }


def test_resources_are_grouped_and_the_fleets_filters_apply(argo, api):
    take_a_turn(argo)

    first = api.results("drift/")[0]

    assert [first[key] for key in ("kind", "field", "cause", "resources", "apps", "clusters")] == [
        "Deployment",
        IMAGE,
        "pending",
        2,
        2,
        1,
    ]
    assert api.column("field", "drift/", kind="Secret") == ["data.password"]
    assert api.column("managers", "drift/", field="spec.replicas", cause="manual") == [["kubectl"]]


@pytest.mark.parametrize("app", ["autoscaled", "injected", "annotated"])
def test_the_fix_for_a_controllers_field_is_one_that_brought_the_app_into_sync(argo, api, app):
    take_a_turn(argo)

    assert ANSWERS["fixes"][app] == {"fix": api.column("fix", "drift/", app=app)[0], "sync": "Synced"}
    assert ANSWERS["fixes"][app]["fix"] in api.column("fix", "findings/", code="field-rewritten")


def test_no_value_is_stored(argo):
    take_a_turn(argo)

    stored = str(list(AppDrift.objects.values()))

    assert "image" in stored and cases.SECRET not in stored and "hotfix" not in stored


def test_only_apps_that_are_out_of_sync_are_asked_about_and_only_when_they_change(argo, load):
    assert take_a_turn(argo) == sorted(set(cases.NAMES) - {"synced"})
    assert take_a_turn(argo) == []

    load(changed("scaled", health={"status": "Degraded"}), changed("image", sync={"status": "Synced"}))

    assert take_a_turn(argo) == ["scaled"]
    assert not AppDrift.objects.filter(name="image").exists()


def test_the_requests_of_a_minute_are_bounded(argo, api, load, monkeypatch):
    monkeypatch.setattr(drift_reading, "APPS_AT_A_TIME", 4)

    first = take_a_turn(argo)
    load(changed(first[0], health={"status": "Degraded"}))

    assert (len(first), take_a_turn(argo, timedelta(seconds=10))) == (4, [])
    assert (api.warnings("drift/"), "unknown" in api.column("cause", "drift/")) == (["drift-not-read"], True)
    assert not set(first) & set(take_a_turn(argo, drift_reading.PAUSE))


def test_an_app_that_cannot_be_read_is_unknown_and_is_asked_about_again(argo, api):
    del argo.live["image"]
    take_a_turn(argo)

    reply = api.json("drift/", app="image")

    assert ([each["cause"] for each in reply["results"]], "HTTP 403" in reply["warnings"][0]["message"]) == (
        ["unknown"],
        True,
    )
    assert take_a_turn(argo) == ["image"]


def test_without_the_api_both_answers_say_what_to_set(load, api):
    load(*ANSWERS["hub"])

    assert "Give the instance `argocd`" in api.json("drift/")["warnings"][0]["message"]
    diff = api.json("diff/", app="bumped")
    assert "Give the instance `argocd`" in diff["unknown"][0]["reason"]
    assert fates(diff)["bumped", "PersistentVolumeClaim", "ledger"] == ("delete", "manual")


def test_a_viewer_gets_only_their_own_apps(argo, api, load):
    load(policy("p, ana, applications, get, */image, allow"))
    take_a_turn(argo)
    argo.calls.clear()
    ana = api.as_user("ana")

    assert [(each["field"], each["resources"]) for each in ana.results("drift/")] == [(IMAGE, 1)]
    assert (ana.get("diff/", app="scaled").status_code, argo.calls) == (404, [])
    assert ana.json("diff/", app="image")["resources"][0]["diff"][0]["old"] == "web:hotfix"


def test_the_pending_sync_has_what_argo_cd_then_did(argo, cli):
    done = {
        each["name"]: each["message"].split()[-1]
        for each in ANSWERS["deployed"]["status"]["operationState"]["syncResult"]["resources"]
    }
    assert done == {"ledger": "pruned", "flags": "created", "web": "configured"}

    reply = json.loads(cli("diff", "bumped", "-o", "json").out)

    assert {each["name"]: (each["action"], each["data"]) for each in reply["resources"]} == {
        "ledger": ("delete", True),
        "flags": ("create", False),
        "web": ("update", False),
    }


def test_an_edit_by_hand_is_shown_by_its_field_and_waits_without_self_heal(argo, cli, load):
    app = changed("image")
    app["spec"]["syncPolicy"]["automated"] = {}
    load(app)

    ran = cli("diff", "image")

    assert (
        "- spec.template.spec.containers.main.image: web:hotfix\n    + spec.template.spec.containers.main.image: web:1"
        in ran.out
    )
    assert (ran.code, "once someone acts" in ran.out, "the app has no selfHeal" in ran.out) == (0, True, True)


def test_a_secrets_values_and_a_synced_app_show_nothing(argo, api):
    assert [each["new"] for each in api.json("diff/", app="rotated")["resources"][0]["diff"]] == ["++++++++"]
    assert api.json("diff/", app="synced")["resources"] == []


@pytest.fixture
def deployed(load, settings, tmp_path, monkeypatch):
    text = json.dumps(ANSWERS["deployed"])
    for files, commit in zip(cases.commits(), ANSWERS["commits"], strict=True):
        text = text.replace(commit["id"], land(tmp_path / "fleet", files, commit["at"]))
    load(json.loads(text))
    settings.ARGOVIEW_HOME, settings.ARGOVIEW_CONFIG = tmp_path / "home", str(tmp_path / "instances.yaml")
    rewrite = {"COUNT": "1", "KEY_0": f"url.{(tmp_path / 'fleet').as_uri()}.insteadOf", "VALUE_0": REPO}
    for key, value in rewrite.items():
        monkeypatch.setenv(f"GIT_CONFIG_{key}", value)
    return lambda **options: Path(settings.ARGOVIEW_CONFIG).write_text(
        json.dumps({"repositories": [{"url": REPO, **options}]})
    )


def test_a_deploy_shows_what_it_changed(deployed, cli, api):
    deployed(render=True)
    (number,) = api.column("id", "deploys/", direction="new", limit=1)

    reply = json.loads(cli("diff", "bumped", "--deploy", number, "-o", "json").out)

    assert {each["name"]: each["action"] for each in reply["resources"]} == {
        "ledger": "delete",
        "flags": "create",
        "web": "update",
    }
    assert reply["resources"] == api.json("diff/", app="bumped", deploy=number)["resources"]
    assert "web:2" in api.page(f"/applications/default/argocd/bumped/deploys/{number}/")


def test_a_deploy_that_cannot_be_rendered_says_why(deployed, api):
    deployed()

    assert "with `render: true`" in api.json("diff/", app="bumped", deploy=1)["unknown"][0]["reason"]
    assert "ran before it is not known" in api.json("diff/", app="bumped", deploy=0)["unknown"][0]["reason"]
    assert "the latest are 0, 1" in api.get("diff/", app="bumped", deploy=7).json()["detail"]
