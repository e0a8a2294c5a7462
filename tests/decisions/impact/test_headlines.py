"""The first line of a what-if must not say more, or less, than the rest."""

import pytest

from decisions.impact.gate import FailOn, exit_status
from decisions.impact.summary import summarize
from tests.decisions.impact.scenarios import web
from tests.support.manifests import app_project, cluster_secret
from tests.support.plans import deploying, run_plan
from tests.support.previews import web_fleet, what_if


@pytest.fixture(autouse=True)
def fleet(load):
    load(*web_fleet())


def test_an_app_that_does_not_exist_is_not_counted_as_deleted(api, load):
    load(cluster_secret("north", {"env": "prod"}))

    reply = what_if(api, cluster_secret("east"), cluster_secret("north"))

    assert summarize(reply).headline == "Applications: 1 deleted, 1 no longer created"
    assert exit_status(reply, FailOn.DELETE) == (3, "1 Application would be deleted")


def test_it_names_what_the_change_itself_removes(api):
    reply = what_if(api, remove=[web()])

    assert reply["removed"] == [{"kind": "ApplicationSet", "namespace": "argocd", "name": "web"}]
    assert summarize(reply).headline == "Applications: 2 deleted; 1 ApplicationSet removed"
    assert "The change itself removes ApplicationSet `argocd/web`." in summarize(reply).details


def test_forbidden_resources_lead_where_no_application_changes(api):
    reply = what_if(api, app_project("default", namespaceResourceBlacklist=[{"group": "", "kind": "Service"}]))

    assert summarize(reply).headline == "2 resources forbidden"


def plan_of_hub(cli, load, tmp_path, settings, before, after):
    settings.ARGOVIEW_HOME = tmp_path / "home"
    load(deploying("hub", {"hub/a.yaml": before}, path="hub", cluster="https://kubernetes.default.svc"))
    return run_plan(cli, tmp_path, {"hub/a.yaml": before}, {"hub/a.yaml": after}).out


def test_a_plan_deletes_no_app_that_does_not_exist(cli, load, tmp_path, settings):
    north = cluster_secret("north", {"env": "prod"})
    load(north)

    out = plan_of_hub(cli, load, tmp_path, settings, north, cluster_secret("north"))

    assert out.startswith("Merging this deletes nothing")
    assert "Applications: 1 no longer created." in out


def test_a_plan_leads_with_forbidden_resources(cli, load, tmp_path, settings):
    strict = app_project("default", namespaceResourceBlacklist=[{"group": "", "kind": "Service"}])

    out = plan_of_hub(cli, load, tmp_path, settings, app_project("default"), strict)

    assert out.startswith("Merging this makes an AppProject forbid 2 resources")
