"""Pages keep what was asked, fit the screen, and give no zero that misleads. In Chromium, on the demo."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect


def query_of(page):
    return parse_qs(urlsplit(page.url).query)


def add_filter(page, name, value):
    page.locator("summary", has_text="Filter").click()
    page.get_by_label("Filter", exact=True).select_option(name)
    page.get_by_label("Value", exact=True).fill(value)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.mark.parametrize(
    ("path", "offered"),
    [
        ("/applications/?image=ingress-nginx&image_tag=<4.13", "registry.k8s.io/ingress-nginx/controller:4.12.3"),
        ("/findings/?instance=prod", "production"),
        ("/timeline/?instance=elsewhere", "production, staging"),
        ("/projects/?name=paymnts", "payments"),
    ],
)
def test_a_filter_that_can_match_nothing_offers_what_is_close(demo, page, path, offered):
    page.goto(demo.url + path)

    expect(page.locator("[data-code=near-miss]")).to_contain_text(offered)


def test_a_chart_is_missing_from_no_version(demo, page):
    page.goto(f"{demo.url}/versions/?chart=ingress-nginx&by=deployed")

    expect(page.locator(".matrix a.version")).to_have_count(2)
    expect(page.locator(".matrix")).not_to_contain_text(re.compile("gap|no match"))


def test_each_cluster_has_a_match_or_has_none(demo, page):
    page.goto(f"{demo.url}/clusters/?app=reports")  # it was never synced
    having = int(page.locator("h1 .count").inner_text())
    page.get_by_role("link", name="Have none").click()

    expect(page.locator("[data-code=never-synced]")).to_contain_text("counts as missing")
    assert having + int(page.locator("h1 .count").inner_text()) == demo.json("clusters/")["count"]


def test_the_tabs_of_history_keep_the_filters_that_both_take(demo, page):
    page.goto(f"{demo.url}/history/?instance=staging&since=7d&kind=Service")
    page.get_by_role("link", name="Timeline").click()

    assert query_of(page) == {"instance": ["staging"], "since": ["7d"]}


def test_a_findings_code_narrows_the_page_and_its_facet_widens_it_again(demo, page):
    page.goto(f"{demo.url}/findings/?instance=staging")
    link = page.locator(".finding header a").first
    code = link.inner_text()
    link.click()
    assert query_of(page) == {"instance": ["staging"], "code": [code]}

    page.locator(".facet.on").click()

    assert query_of(page) == {"instance": ["staging"]}


def test_a_new_time_limit_replaces_the_old(demo, page):
    page.goto(f"{demo.url}/history/?since=7d")
    add_filter(page, "since", "1h")

    assert query_of(page) == {"since": ["1h"]}


def test_a_filtered_heat_map_starts_at_its_first_column(demo, page):
    page.goto(f"{demo.url}/resources/?view=heatmap&by=cluster,kind&column=14")
    add_filter(page, "kind", "Service")

    assert "column" not in query_of(page)
    page.goto(f"{page.url}&column=14")
    expect(page.locator(".heat thead a")).to_have_text(["Service"])


def test_a_long_name_does_not_make_the_heat_maps_heading_tall(demo, page):
    page.goto(f"{demo.url}/resources/?view=heatmap&by=kind,image")

    assert page.locator(".heat thead").bounding_box()["height"] < 250


@pytest.mark.parametrize("path", ["/applications/?cluster=prod-eu-west", "/stuck/"])
def test_the_filter_menu_stays_on_the_screen(demo, page, path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(demo.url + path)
    page.locator("summary", has_text="Filter").click()

    expect(page.locator(".filters .popover")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_filtering_an_applications_page_stays_at_its_resources(demo, page):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.goto(f"{demo.url}/applications/production/argocd/checkout-prod-us-east/")
    add_filter(page, "kind", "Service")

    expect(page.locator(".chip")).to_be_in_viewport()


def test_with_large_text_the_side_bar_shows_every_link(demo, page):
    page.goto(f"{demo.url}/instances/")
    page.locator(".about a").evaluate_all("links => links.forEach(link => link.style.fontSize = '18px')")

    assert page.locator(".side").evaluate("side => side.scrollWidth <= side.clientWidth")
