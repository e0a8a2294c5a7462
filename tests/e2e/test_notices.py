"""What pages say of outages, saved questions and an empty start. In Chromium, on a server of their own."""

import re

from playwright.sync_api import expect

from inventory.query.answer import QUESTIONS
from inventory.questions.asks import page_of
from tests.support.manifests import application

OUTAGE = "[data-code=instance-not-ok]:visible"


def test_from_an_empty_start_to_saved_questions_and_an_outage(argoview, page):
    site = argoview.serve()
    page.goto(site.url)
    commands = page.locator(".empty pre").last.inner_text().splitlines()
    assert [("--prune" in each, "configmaps" in each) for each in commands] == [(True, False), (True, True)]
    argoview.load(application("shop", ["Service"]))
    page.goto(f"{site.url}/applications/")
    page.locator("summary", has_text="Save").click()
    expect(page.locator(".save")).to_contain_text("ARGOVIEW_CONFIG=instances.yaml")
    page.goto("about:blank")
    site.process.kill()

    asks = ("applications/", "resources/counts/?by=kind,cluster", "deploys/revisions/")
    argoview.configure(questions=[{"name": f"q{at}", "ask": ask, "expect": "none"} for at, ask in enumerate(asks)])
    argoview.load(application("mail"), instance="other")
    site = argoview.serve()
    page.goto(f"{site.url}/findings/?instance=other&code=question-failed")
    expect(page.locator(".finding").first).to_contain_text("1 row in this instance, of 2 in all: mail.")
    expect(page.locator(".finding pre").first).to_contain_text("the page /applications/ lists")
    for name, heading in (("q1", "by kind and cluster"), ("q2", "Deploys")):
        page.goto(f"{site.url}/questions/")
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_contain_text(heading)

    page.clock.install()
    page.goto(f"{site.url}/questions/")
    argoview.run(
        "import",
        "-",
        "--instance",
        "other",
        stdin='{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "mail"}, "spec": 1}',
        code=1,
    )
    page.clock.run_for(5000)
    expect(page.locator(OUTAGE)).to_contain_text("instance other")
    page.reload()
    expect(page.locator(OUTAGE)).to_have_count(1)
    argoview.load(application("mail"), instance="other")
    page.clock.run_for(5000)
    expect(page.locator("#new-states")).to_contain_text(re.compile("ok again.*from before"))
    expect(page.locator(OUTAGE)).to_have_count(0)


def test_every_list_has_a_page_for_its_saved_questions(load, api):
    load(application("shop", ["Service"]), application("mail", cluster="east"))
    needs = {"compare/": "a=in-cluster&b=east", "search/": "q=s", "rollout/": "commit=abcdef1"}
    for route in QUESTIONS.keys() - {"questions/"}:
        page = page_of(f"{route}?{needs.get(route, 'by=cluster' if 'counts' in route else '')}")

        assert api.client.get(f"/{page}").headers["Content-Type"].startswith("text/html"), route
        assert api.client.get(f"/{page}").status_code == 200 or route == "rollout/", route
