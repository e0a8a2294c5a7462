"""Links, filters and the search lead on, and keep what was asked. In Chromium, on the demo."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.support.page_checks import serious_violations


def query_of(page):
    return parse_qs(urlsplit(page.url).query)


def test_the_resources_table_shows_whole_names_and_the_link_to_argo_cd(demo, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{demo.url}/resources/?app=kube-prometheus-stack-prod-eu-north")

    expect(page.locator("a.out").first).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="kube-prometheus-stack-prod-eu-north", exact=True).first).to_be_visible()


def test_a_filter_can_be_added_on_an_applications_page(demo, page):
    page.goto(f"{demo.url}/applications/production/argocd/checkout-prod-us-east/")
    page.locator("summary", has_text="Filter").click()
    page.get_by_label("Value", exact=True).fill("Service")
    page.keyboard.press("Enter")

    expect(page).to_have_url(re.compile(r"/checkout-prod-us-east/\?kind=Service#list$"))
    services = demo.json("resources/", app="checkout-prod-us-east", kind="Service")["count"]
    expect(page.locator(".resources tbody tr")).to_have_count(services)


def test_a_label_in_clusters_adds_to_the_filters(demo, page):
    page.goto(f"{demo.url}/clusters/?chart=velero&missing=true")
    page.get_by_role("link", name="env=prod").first.click()

    assert query_of(page) == {"chart": ["velero"], "missing": ["true"], "cluster_label": ["env=prod"]}


def test_the_heat_map_keeps_the_dimensions_and_back_shows_those_of_the_address(demo, page):
    page.goto(f"{demo.url}/resources/?view=grouped&by=project,namespace")
    page.get_by_role("link", name="Heat map").click()
    expect(page.locator("h1")).to_contain_text("by project and namespace")
    page.get_by_label("Rows").select_option("kind")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("h1")).to_contain_text("by kind and namespace")

    page.go_back()

    expect(page.locator("h1")).to_contain_text("by project and namespace")
    expect(page.get_by_label("Rows")).to_have_value("project")


def test_totals_count_each_resource_once_and_open_exactly_those(demo, page):
    total = f"{demo.json('resources/', project='platform')['count']:,}"
    for query in ("by=image", "view=heatmap&by=kind,namespace"):
        page.goto(f"{demo.url}/resources/?project=platform&{query}")
        page.locator("tfoot .num a").first.click()
        expect(page.locator("h1 .count")).to_have_text(total)


def test_the_heat_maps_columns_come_in_pages_whose_totals_add_up(demo, page):
    page.goto(f"{demo.url}/resources/?view=heatmap&by=cluster,kind")
    totals = page.locator("tfoot td:not(.num)").all_inner_texts()
    while (later := page.get_by_role("link", name="Next columns")).count():
        page.goto(demo.url + later.get_attribute("href"))
        totals += page.locator("tfoot td:not(.num)").all_inner_texts()

    assert list(map(int, totals)) == demo.column("resources", "resources/counts/", by="kind")


def test_a_banner_links_to_the_apps_that_it_counts(demo, page):
    for path, code in (
        ("/resources/?kind=Service", "apps-not-compared"),
        ("/applications/?target=<2", "not-a-version"),
    ):
        page.goto(demo.url + path)
        banner = page.locator(f"[data-code={code}]")
        count = re.search(r"(\d+) Application", banner.inner_text())[1]
        expect(banner).not_to_contain_text("The filter")
        banner.get_by_role("link", name="Show which").click()
        expect(page.locator("h1 .count")).to_have_text(count)


def test_findings_count_under_the_filters_and_check_keeps_them(demo, page):
    page.goto(f"{demo.url}/findings/?instance=staging")
    counts = page.locator(".facet .muted").all_inner_texts()
    assert (
        sum(map(int, counts)) == demo.json("findings/", instance="staging")["count"] < demo.json("findings/")["count"]
    )

    page.get_by_label("Kubernetes").fill("1.32")
    page.get_by_role("button", name="Check").click()

    expect(page).to_have_url(re.compile("kubernetes"))
    assert query_of(page) == {"instance": ["staging"], "code": ["deprecated-api"], "kubernetes": ["1.32"]}


def test_the_object_filter_takes_the_name_on_the_card(demo, page):
    page.goto(f"{demo.url}/findings/")
    for subject in set(page.locator(".finding > header > span:not([class])").all_inner_texts()):
        for written in (subject, subject.partition(" ")[2]):
            assert demo.json("findings/", object=written)["count"] > 0, written


def test_search_keeps_the_keyboard_when_its_list_is_replaced(demo, page):
    page.goto(demo.url)
    page.keyboard.press("/")
    page.keyboard.type("checkout-prod-us")
    expect(page.locator("#suggestions a").first).to_contain_text("checkout-prod-us")
    held = []
    page.route("**/search/?q=checkout-prod-us-", lambda route: held.append(route))
    with page.expect_request("**/search/?q=checkout-prod-us-"):
        page.keyboard.type("-")
    page.keyboard.press("ArrowDown")
    chosen = page.locator("#suggestions a:focus").get_attribute("href")
    held[0].continue_()

    expect(page.locator("#suggestions a").last).to_contain_text("checkout-prod-us-”")
    expect(page.locator("#suggestions a:focus")).to_have_attribute("href", chosen)
    page.keyboard.type("w")
    expect(page.locator("#search")).to_have_value("checkout-prod-us-w")


def test_search_leads_to_all_of_each_type_and_finds_a_server_url(demo, page):
    for text, title, route, params in (
        ("Prod-EU", "Applications", "applications/", {"app_q": "prod-eu"}),
        ("k8s.example", "clusters", "clusters/", {"cluster__not": "in-cluster"}),
    ):
        page.goto(f"{demo.url}/search/?q={text}")
        page.get_by_role("link", name=f"All {title} with").click()
        expect(page.locator("h1 .count")).to_have_text(str(demo.json(route, **params)["count"]))

    page.goto(f"{demo.url}/search/?q=https://prod-eu-west.k8s.example.com/")
    expect(page).to_have_url(f"{demo.url}/clusters/production/prod-eu-west/")


def test_the_api_page_leads_back_and_its_post_examples_work(demo, page):
    page.goto(f"{demo.url}/api/v1/docs/")
    expect(page.locator(".opblock-post")).to_have_count(6)
    assert serious_violations(page) == []
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert serious_violations(page, only_contrast=True) == []
    for route in page.locator(".opblock-post").all():
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response(lambda reply: reply.request.method == "POST") as replied:
            route.get_by_role("button", name="Execute").click()
        assert replied.value.status == 200, replied.value.text()

    page.get_by_role("link", name="Back to argoview").click()
    expect(page.locator("h1")).to_have_text("Overview")


def test_my_access_offers_the_real_objects(demo, page):
    page.goto(f"{demo.url}/access/?user=nobody")
    page.get_by_label("Its name").fill("prod-eu-w")
    expect(page.locator("#objects option[value=prod-eu-west]")).to_contain_text("cluster in production")
    page.get_by_label("Its name").fill("prod-eu-west")
    page.keyboard.press("Enter")

    expect(page.locator(".verdict h3")).to_contain_text("clusters, get, https://prod-eu-west.k8s.example.com")
