"""The pages of decisions, in a browser."""

from playwright.sync_api import expect

from tests.support import chains
from tests.support.manifests import application, cluster_secret
from tests.support.page_checks import misfits, settle


def test_three_pages_say_that_a_cluster_has_a_frozen_application(demo, page):
    page.goto(f"{demo.url}/decisions/?appset=consent")
    page.get_by_label("Why (not) this cluster?").fill("prod-eu-west")
    page.keyboard.press("Enter")
    expect(page.locator(".why [data-state]")).to_have_text("has it, frozen")

    page.locator(".chain h2").get_by_role("link", name="consent").click()
    expect(page.locator(".finding header a")).to_have_text(["decision-kind-not-resource"])
    page.locator("#why").get_by_role("searchbox").fill("prod-eu-west")
    expect(page.locator("#why [data-state]")).to_have_text(["has it, frozen"])

    page.locator("#why").get_by_role("link", name="prod-eu-west").click()
    expect(page.locator(".explained", has_text="consent").locator("[data-state]")).to_have_text("has it, frozen")


def test_a_finding_leads_to_its_placement_and_on_to_the_set(demo, page):
    page.goto(f"{demo.url}/findings/?code=clusterset-unbound")
    page.locator(".finding header").get_by_role("link", name="edge-cache").click()
    expect(page.locator(".facts")).to_contain_text("edge not bound")

    page.locator(".facts").get_by_role("link", name="edge", exact=True).click()
    expect(page.locator(".facts")).to_contain_text("names it, but it is not bound")


def test_the_longest_names_wrap_in_chains_placements_and_sets(argoview, page):
    word = "x" * 63
    names = [f"{word[1:]}{number}" for number in range(6)]
    selector = {"matchLabels": {f"{chains.OCM}/placement": word}}
    argoview.load(
        *(chains.cluster(name, [{"key": word, "effect": "PreferNoSelect"}]) for name in names),
        *map(cluster_secret, names),
        chains.cluster_set(word, selectorType="LabelSelector", labelSelector={}),
        *(chains.binding(word), chains.binding(word, word), chains.config_map(word * 3)),
        chains.placement(word, clusterSets=[word], tolerations=[{"key": word, "value": word}]),
        chains.placement(word * 3, word, clusterSets=[word], predicates=chains.predicate(labelSelector=selector)),
        *(chains.decision(*names[1:], of=word), chains.appset(word, configMapRef=word * 3, labelSelector=selector)),
        application(f"{word}-{names[1]}", cluster=names[1], appset=word),
    )
    site = argoview.serve()
    page.set_viewport_size({"width": 1280, "height": 800})

    for path in (
        *(f"/decisions/?appset={word}&cluster={names[1]}", "/decisions/", "/decisions/clusters/"),
        *("/placements/", "/clustersets/", f"/placements/default/{word}/{word * 3}/", f"/clustersets/default/{word}/"),
        *(f"/clusters/default/{names[1]}/", f"/applicationsets/default/argocd/{word}/"),
    ):
        assert page.goto(site.url + path).ok, path
        settle(page)
        assert misfits(page) == [], path


def test_the_demo_leads_from_a_rollout_to_the_change_and_from_drift_to_the_field(demo, page):
    page.goto(f"{demo.url}/rollout/")
    page.locator(".planned a").first.click()
    page.get_by_role("row").filter(has_text="Failed").get_by_role("link").click()
    page.get_by_role("link", name="Deploy 2").click()
    expect(page.locator("pre .added")).to_contain_text("checkout:3.15.0")

    page.get_by_role("link", name="Drift").click()
    expect(page.locator("tbody tr").first).to_contain_text("Rewritten by a controller")
    page.get_by_role("row").filter(has_text="Edited by hand").get_by_role("link").click()
    page.get_by_role("link", name="search-prod-us-east").click()
    expect(page.locator("#pending-sync pre .removed")).to_contain_text("-hotfix")
