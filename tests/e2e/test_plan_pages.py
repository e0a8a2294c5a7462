"""The Plan pages and a team's own questions, for people who sign in. In Chromium, on a real git repository."""

import pytest
from playwright.sync_api import expect

from tests.support.installation import Installation
from tests.support.manifests import REPO, app_project, application, cluster_secret, policy
from tests.support.plans import PRUNING, claim, commit_all, deploying, git, plain, repository_with_branch, write_files

BEFORE = {"shop/map.yaml": plain("ConfigMap", "shop")} | {f"shop/{each}.yaml": claim(each) for each in "ab"}
RULES = policy(
    "g, admin-user, role:readonly",
    "p, shopper, applications, get, shop/*, allow",
    "p, shopper, projects, get, shop, allow",
    "p, reader, repositories, get, *, allow",
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    argoview = Installation(tmp_path_factory.mktemp("plans"))
    folder = argoview.folder / "repository"
    argoview.env |= repository_with_branch(folder, BEFORE, {"shop/map.yaml": BEFORE["shop/map.yaml"]}, "lossy")
    git(folder, "checkout", "-qb", "harmless")
    commit_all(write_files(folder, {"shop/more.yaml": plain("ConfigMap", "more")}))
    git(folder, "checkout", "-q", "main")
    argoview.configure(repositories=[{"url": REPO, "render": True}])
    shop = deploying("shop", BEFORE, "shop", spec={**PRUNING, "project": "shop"})
    others = [application(name, cluster="east", spec={"source": {"repoURL": "https://other"}}) for name in "xy"]
    try:
        argoview.load(RULES, app_project("shop"), app_project("default"), cluster_secret("east"), shop, *others)
        served = argoview.serve(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="127.0.0.1/32")
        served.repository = folder
        yield served
    finally:
        argoview.close()


def visit(page, site, user, path):
    page.set_extra_http_headers({"X-Forwarded-User": user})
    page.goto(site.url + path)


def plan(page, site, revision):
    visit(page, site, "admin-user", "/plans/")
    page.get_by_label("Branch or commit").fill(revision)
    page.get_by_role("button", name="Plan").click()
    expect(page.locator(".outcome, [role=alert]:visible")).to_be_visible(timeout=60_000)


def test_from_the_form_to_a_plan_whose_branch_has_moved(site, page):
    visit(page, site, "admin-user", "/plans/")
    expect(page.locator("#branches option")).to_have_count(3)
    plan(page, site, "losy")
    expect(page.locator("main")).to_contain_text("has no branch, tag or commit losy; did you mean lossy?")

    plan(page, site, "origin/lossy")
    expect(page.locator(".outcome h2")).to_contain_text("at once, and makes 1 more such change")
    for name in ("in-cluster", "shop"):
        expect(page.locator(".planned").first.get_by_role("link", name=name, exact=True)).to_be_visible()
    plan(page, site, "harmless")
    link, outcome = page.url, page.locator(".outcome")
    page.goto(f"{site.url}/plans/")
    expect(page.locator(".planned .status")).to_contain_text(["deletes nothing", "deletes PersistentVolumeClaim"])

    git(site.repository, "branch", "-f", "harmless", "lossy")
    page.goto(link)
    expect(page.locator("[data-moved]")).to_contain_text("harmless has moved on")
    outcome.evaluate("each => each.className = 'outcome good'")
    assert (
        outcome.evaluate(
            "each => new Set(['--tone', '--good'].map(name => getComputedStyle(each).getPropertyValue(name))).size"
        )
        == 2
    )

    visit(page, site, "shopper", link.removeprefix(site.url))
    expect(page.locator("main")).to_contain_text("A plan needs repositories, get")
    page.complaints.clear()  # of the 404


def test_a_queued_plan_names_celery_only_where_it_is_used(api, settings, tmp_path):
    settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
    (tmp_path / "instances.yaml").write_text(f"repositories: [{{url: '{REPO}', render: true}}]")
    link = api.client.post("/plans/", {"url": REPO, "revision": "a"}).url
    without = api.page(link)

    settings.REDIS_URL = "redis://localhost"

    assert ("Celery" in without, "Celery" in api.page(link)) == (False, True)


def test_a_team_can_ask_what_a_stricter_project_would_forbid_its_own_apps(site, page):
    visit(page, site, "shopper", "/projects/default/shop/suggestion/")
    page.get_by_role("link", name="What would a stricter one forbid?").click()
    page.locator(".CodeMirror").evaluate("({CodeMirror: it}) => it.setValue(it.getValue().replace('ConfigMap', 'Pod'))")
    expect(page.locator(".outcome")).to_contain_text("forbid 1 resource")

    page.locator(".CodeMirror").evaluate(
        "({CodeMirror: it}) => it.setValue(it.getValue().replace('name: shop', 'name: default'))"
    )
    expect(page.locator("#answer")).to_contain_text("A what-if needs clusters, get")


def test_my_access_takes_a_repositorys_url_for_a_repository(site, page):
    visit(page, site, "reader", f"/access/?object={REPO}")

    expect(page.locator(".verdict h3")).to_have_text([f"Allowed: repositories, get, {REPO}"])


def test_removing_a_cluster_names_the_applications_that_it_strands(site, page):
    visit(page, site, "admin-user", "/whatif/?instance=default&cluster=east&action=remove")

    expect(page.locator("[data-code=destination-lost]")).to_contain_text("cluster: x, y.")
