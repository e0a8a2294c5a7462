"""The demo, as a new user meets it in Chromium."""

import re
import shlex

from playwright.sync_api import expect


def test_the_fleet_has_two_instances_and_leaves_the_users_data_alone(demo):
    assert [(row["name"], row["state"]) for row in demo.results("instances/")] == [
        ("production", "ok"),
        ("staging", "ok"),
    ]
    assert demo.argoview.rows("instances") == []


def test_facets_and_filters_change_the_url_and_the_command_gives_the_same(demo, page):
    page.goto(f"{demo.url}/resources/")
    page.locator(".facet[title=Deployment]").click()
    page.locator("summary", has_text="Filter").click()
    page.get_by_label("Filter", exact=True).select_option("cluster_label")
    page.get_by_label("Operator", exact=True).select_option("not")
    page.get_by_label("Value", exact=True).fill("env in (prod, edge)")
    page.keyboard.press("Enter")

    expect(page).to_have_url(re.compile(r"/resources/\?kind=Deployment&cluster_label__not=env"))
    _, *words = shlex.split(page.get_by_role("button", name="Copy command").get_attribute("data-copy"))
    rows = demo.argoview.rows(*words, "--server", demo.url)
    expect(page.locator("h1 .count")).to_have_text(str(len(rows)))
    expect(page.locator("a.out").first).to_have_attribute("href", rows[0]["argocd_url"])


def test_the_explain_command_asks_the_server(demo):
    said = demo.argoview.run("explain", "consent", "prod-eu-west", "--instance", "production", "--server", demo.url)

    reply = demo.json("explain/", instance="production", appset="consent", cluster="prod-eu-west")
    assert reply["state"] == "frozen"
    assert all(text in said.stdout for text in (reply["summary"], "consent-prod-eu-west"))


def test_search_goes_to_a_suggestion_by_keyboard(demo, page):
    page.goto(demo.url)
    page.keyboard.press("/")
    page.keyboard.type("legacy-bil")
    expect(page.locator("#suggestions a").first).to_contain_text("legacy-billing")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    expect(page).to_have_url(f"{demo.url}/applications/production/argocd/legacy-billing/")
    expect(page.locator(".finding")).to_have_count(2)


def test_each_question_of_the_overview_is_one_click(demo, page):
    page.goto(demo.url)
    for number in range(page.locator(".start").count()):
        page.goto(demo.url)
        page.locator(".start button").nth(number).click()
        expect(page.locator(".pager")).to_be_visible()


def test_a_chosen_theme_stays(demo, page):
    page.goto(demo.url)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_demos_branch_would_prune_a_claim_on_every_prod_cluster(demo, page):
    page.goto(f"{demo.url}/plans/")
    branch = page.locator(".planned a").first.inner_text()
    page.get_by_label("Branch or commit").fill(branch)
    page.get_by_role("button", name="Plan").click()

    expect(page.locator(".outcome h2")).to_contain_text("fraud-check/fraud-check-models", timeout=60_000)
    reply = demo.json(page.url.removeprefix(f"{demo.url}/"))["plan"]
    assert sorted(row["cluster"] for row in reply["resources"] if row["data"]) == sorted(
        demo.column("cluster", "applications/", instance="production", appset="fraud-check")
    )
    assert (reply["errors"], reply["unknown"], reply["warnings"]) == ([], [], [])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
