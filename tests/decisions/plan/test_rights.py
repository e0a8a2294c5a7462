"""What a viewer with partial rights is told of a change, and of what is hidden from them."""

import json

import pytest

from decisions.plan.report import HIDDEN
from tests.decisions.plan.scenarios import BY_ENV, EAST, EAST_AS_DEV, WEST, listing, merged, templated, web
from tests.support.chains import error_status
from tests.support.manifests import app_project, application, cluster_secret, policy, resource
from tests.support.previews import actions, preview, web_app, what_if, with_finalizer


@pytest.fixture
def ana(api, load):
    """Gives a viewer of every cluster and project, and of the objects named."""

    def viewer(apps, appsets="*"):
        rights = {"clusters": "*", "projects": "*", "applications": f"*/{apps}", "applicationsets": f"*/{appsets}"}
        load(app_project("default"), policy(*(f"p, ana, {kind}, get, {each}, allow" for kind, each in rights.items())))
        return api.as_user("ana")

    return viewer


def test_a_problem_that_ends_names_no_hidden_app(api, load, ana):
    failing = {**web(listing("east", "west")), "status": error_status("there is no such cluster")}
    load(WEST, failing, web_app("east"), web_app("west"))
    assert "`web-east`" in what_if(api, EAST)["problems"][0]["message"]

    assert "web-east" not in json.dumps(what_if(ana("web-west"), EAST))


def test_giving_a_hidden_appset_does_not_tell_what_was_wrong_with_it(api, load, ana):
    load(EAST, web(listing("vault")))
    assert "vault" in json.dumps(what_if(api, web(listing("east")))["problems"])

    reply = what_if(ana("*", appsets="other"), web(listing("east")))

    assert reply["problems"] == []
    assert "vault" not in json.dumps(reply)


def test_an_own_app_does_not_show_the_hidden_one_whose_name_it_takes(load, ana):
    old = merged(web_app("east", [resource("Secret", "vault")]), {"metadata": {"finalizers": None}})
    load(EAST, web(listing("east"), syncPolicy={"preserveResourcesOnDeletion": True}), old)
    rival = web(listing("east"), "rival", template={"metadata": {"name": "web-{{name}}"}})

    reply = what_if(ana("other"), rival, remove=[web()])

    assert "vault" not in json.dumps(reply)
    assert reply["doubts"] == [HIDDEN]


def test_a_previews_own_error_is_told_although_a_hidden_app_has_that_name(load, ana):
    load(EAST, web(), web_app("east"))

    reply = preview(ana("other"), web(listing("east"), **templated(project="absent")))

    assert ("absent" in reply["errors"][0], reply["unknown"]) == (True, [])


@pytest.mark.parametrize(("shown", "hidden"), [("web-east", "web-orient"), ("web-orient", "web-east")])
def test_a_rename_names_no_hidden_app(load, ana, shown, hidden):
    load(EAST, web(), web_app("east"))
    renamed = merged(cluster_secret("orient", {"env": "prod"}), {"data": {"server": EAST["data"]["server"]}})

    reply = what_if(ana(shown), {**renamed, "metadata": EAST["metadata"]})

    assert [(each["app"], each["renamed_to"], each["note"]) for each in reply["changes"]] == [(shown, "", "")]
    assert hidden not in json.dumps(reply)


def test_a_child_does_not_name_its_hidden_parent(load, ana):
    def child(name):
        return resource("Application", name, "argocd", group="argoproj.io")

    root, middle = (with_finalizer(application(*each)) for each in (("a1", [child("b")]), ("b", [child("a2")])))
    load(root, middle, application("a2"))

    reply = what_if(ana("a*"), remove=[root])

    assert {each["app"]: each["via"] for each in reply["changes"]} == {"a1": "", "a2": ""}
    assert (reply["reached"], reply["doubts"]) == (2, [HIDDEN])


def test_nothing_is_said_to_be_hidden_where_the_hidden_apps_stay_as_they_are(load, ana):
    load(EAST, WEST, web(), web_app("east"), web_app("west"))

    reply = preview(ana("web-east"), web(listing("west")))

    assert (actions(reply), reply["doubts"]) == ({"web-east": "delete"}, [])


def test_a_stricter_project_with_a_hidden_app_is_unknown(api, load):
    rules = policy("p, ana, clusters, get, *, allow", "p, ana, projects, get, *, allow")
    load(EAST, app_project("default"), application("vault", ["Service"], cluster="east"), rules)

    reply = what_if(
        api.as_user("ana"), app_project("default", namespaceResourceWhitelist=[{"group": "a", "kind": "B"}])
    )

    assert (reply["violations"], len(reply["unknown"])) == ([], 1)
    assert "vault" not in str(reply)


def test_an_error_that_only_argoview_sees_names_no_hidden_app(api, load):
    rules = policy("p, ana, clusters, get, *, allow", "p, ana, applicationsets, get, */*, allow")
    appset = web(BY_ENV * 2)
    load(EAST, app_project("default"), appset, web_app("east"), rules)

    reply = what_if(api.as_user("ana"), EAST_AS_DEV)

    assert "its controller reports no error" in str(reply["unknown"])
    assert "web-east" not in str(reply)
