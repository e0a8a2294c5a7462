"""Preview and what-if against a real server: in Chromium, and as a CI gate."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.decisions.plan.scenarios import EAST_AS_DEV, merged, templated, web
from tests.support.installation import Installation
from tests.support.manifests import app_project
from tests.support.page_checks import misfits, serious_violations, settle
from tests.support.previews import example, web_fleet
from tests.support.processes import free_port


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("preview"))
    try:
        installation.load(*web_fleet())
        yield installation.serve()
    finally:
        installation.close()


def replace_in_editor(page, old, new):
    page.locator(".CodeMirror").evaluate(
        "({CodeMirror: editor}, [old, text]) => editor.setValue(editor.getValue().replace(old, text))", [old, new]
    )


def test_the_editor_shows_apps_parameters_and_errors_at_their_line(site, page):
    page.goto(f"{site.url}/preview/")
    expect(page.locator("#apps code", has_text="frontend=")).to_have_text([f"frontend={count}" for count in "2513"])
    page.get_by_text("storefront-prod").first.click()
    expect(page.locator(".opened:visible dd")).to_have_text(["prod", "5", "2.4.0"])

    replace_in_editor(page, 'replicas: "3"', "replicas: 3")

    line = page.locator(".CodeMirror-code > div", has=page.locator(".marker.bad"))
    expect(line).to_contain_text("values.replicas of the element")
    expect(line.locator(".CodeMirror-line")).to_contain_text("env: stage")
    expect(page.locator("#apps h2")).to_have_text("Once fixed, it would give")


def test_an_appsets_page_explains_and_opens_it_against_live(site, page):
    page.goto(f"{site.url}/applicationsets/default/argocd/web/")
    page.locator("#why").get_by_role("searchbox").fill("in-cl")
    expect(page.locator(".explained")).to_contain_text(["does not have it"])
    page.get_by_role("link", name="Open in the editor").click()
    expect(page.locator(".outcome h2")).to_have_text("Applying this changes nothing")

    replace_in_editor(page, "env: prod", "env: prd")
    expect(page.locator(".outcome h2")).to_contain_text("Applying this deletes Application")

    page.get_by_role("button", name="What if I apply it?").click()
    expect(page.locator(".outcome h2")).to_contain_text("Doing this deletes Application")

    replace_in_editor(page, "env: prd", "env: prod")
    expect(page.locator(".outcome h2")).to_have_text("Doing this changes nothing")
    expect(page.get_by_role("button", pressed=True)).to_have_text("What if I apply it?")


def editor_text(page):
    return page.locator(".CodeMirror").evaluate("({CodeMirror: editor}) => editor.getValue()")


def paste(page, *objects):
    page.locator(".CodeMirror").evaluate("({CodeMirror: editor}, text) => editor.setValue(text)", json.dumps(objects))


def test_a_draft_comes_back_with_its_instance_mode_and_answer(site, page):
    def expect_draft():
        expect(page.locator(".outcome h2")).to_contain_text("Doing this deletes Application web-east")
        expect(page.get_by_label("Against")).to_have_value("default")
        assert json.loads(editor_text(page)) == [EAST_AS_DEV]
        assert page.url == f"{site.url}/preview/?instance=default&ask=whatif"

    page.goto(f"{site.url}/preview/")
    page.get_by_label("Against").select_option("default")
    page.get_by_role("button", name="What if I apply it?").click()
    paste(page, EAST_AS_DEV)
    page.get_by_role("link", name="2 destroyed").click()
    expect(page.locator("h1")).to_contain_text("Resources")
    page.go_back()
    expect_draft()
    page.reload()
    expect_draft()

    page.get_by_text("Examples").click()
    page.get_by_role("link", name="Clusters by label").click()
    expect(page.locator("#other-drafts")).to_be_visible()
    assert "kind: ApplicationSet" in editor_text(page)
    page.locator("#other-drafts a").click()
    expect_draft()

    page.get_by_role("button", name="Discard it").click()
    page.reload()
    assert editor_text(page) == example("replicas")


@pytest.mark.parametrize(
    ("path", "route", "control", "answer"),
    [
        ("/preview/", "**/preview/", "[value=preview]", "#answer"),
        ("/applicationsets/default/argocd/web/", "**/explain/*", "#why [type=search]", "#why-rows"),
    ],
)
def test_no_old_answer_stays_when_a_request_fails(site, page, path, route, control, answer):
    page.goto(site.url + path)
    settle(page)

    for status, words in [(0, "could not be reached"), (500, "status 500"), (503, "busy"), (401, "signed in")]:
        page.route(route, lambda each, _, status=status: each.fulfill(status=status) if status else each.abort())
        page.locator(control).press("Enter")
        expect(page.locator(answer)).to_have_text(re.compile(f"^There is no answer. .*{words}"))
    page.complaints.clear()


def test_answers_with_long_names_fit_a_laptop_and_pass_axe(site, page):
    long = "a" * 60
    source = {
        "kustomize": {"images": [f"registry.example.com/{long}/{long}:1"], "replicas": [{"name": long, "count": -2}]}
    }
    appset = web(name=f"{long}-{long}", **templated(source=source, destination={"namespace": long}))
    strict = app_project("default", sourceRepos=[f"https://example.com/{long}{long}"])
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(f"{site.url}/preview/?instance=default")
    paste(page, appset, strict, merged(EAST_AS_DEV, {"metadata": {"labels": {"note": long}}}))

    for mode, shown in [("Preview", "Applying this deletes"), ("What if I apply it?", "Doing this deletes")]:
        page.get_by_role("button", name=mode).click()
        expect(page.locator(".outcome h2")).to_contain_text(shown)
        page.wait_for_function("() => getComputedStyle(document.getElementById('answer')).opacity === '1'")
        settle(page)
        assert misfits(page) == serious_violations(page) == []


def test_a_clusters_page_answers_what_if_without_yaml(site, page):
    page.goto(f"{site.url}/clusters/default/east/")
    expect(page.locator(".explained")).to_contain_text("Its labels match the selector")

    page.get_by_placeholder("env=dev").fill("env=dev")
    page.keyboard.press("Enter")
    expect(page.locator(".planned")).to_contain_text("2 destroyed")

    page.get_by_label("Remove", exact=True).check()
    page.get_by_role("button", name="Show what happens").click()
    page.get_by_role("link", name="2 left running").click()
    expect(page.locator("h1")).to_contain_text("Resources")

    page.go_back()
    expect(page.locator(".planned")).to_contain_text("2 left running")
    page.go_back()
    expect(page.locator(".planned")).to_contain_text("2 destroyed")
    expect(page.get_by_placeholder("env=dev")).to_have_value("env=dev")


def test_the_gate_works_through_a_server_and_stays_shut_without_it(site, argoview):
    gate = ("-", "--instance", "default", "--fail-on", "delete", "--server")

    deleting = argoview.run("whatif", *gate, site.url, "-o", "markdown", stdin=json.dumps(EAST_AS_DEV), code=3)
    failing = argoview.run("preview", *gate, site.url, stdin=example("nested-values"), code=1)
    argoview.run("preview", *gate, site.url, stdin=json.dumps(web()))
    argoview.run("preview", *gate, f"http://127.0.0.1:{free_port()}", stdin=json.dumps(web()), code=4)

    assert "`web-east`" in deleting.stdout
    assert "line 12" in failing.stderr
    assert not list(argoview.folder.rglob("*.sqlite*"))


def test_a_synced_instance_is_judged_in_its_own_namespace(hub, argoview):
    hub.apply(*web_fleet())
    argoview.configure(hub.instance())
    argoview.run("sync")
    relabelled = json.dumps(merged(EAST_AS_DEV, {"metadata": {"namespace": None}}))

    ran = argoview.run("whatif", "-", "--instance=hub", "--fail-on=delete", "-o", "json", stdin=relabelled, code=3)

    reply = json.loads(ran.stdout)
    assert [(each["app"], each["resources"]) for each in reply["changes"]] == [("web-east", 2)]
    assert reply["unknown"] == reply["warnings"] == []
