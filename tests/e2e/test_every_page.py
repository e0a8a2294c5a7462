"""Every page fits a phone and a laptop, and can be used with a screen reader and in both themes."""

import re

import pytest

from tests.support.chromium import complaints_of
from tests.support.manifests import application, application_set, cluster_secret, resource
from tests.support.page_checks import misfits, serious_violations, settle

LISTS = [
    *("/", "/resources/", "/resources/?by=kind,app", "/resources/?view=heatmap", "/applications/", "/clusters/"),
    *("/projects/", "/applicationsets/", "/findings/", "/history/", "/timeline/", "/instances/", "/questions/"),
    *("/versions/", "/versions/?of=image", "/stuck/", "/deploys/", "/deploys/?view=each", "/search/?q=prod"),
    *("/decisions/", "/decisions/clusters/", "/placements/", "/clustersets/", "/preview/", "/plans/", "/access/"),
    *("/drift/", "/rollout/"),
]
DETAILS = [
    *("/applications/production/argocd/checkout-prod-us-east/", "/clusters/production/prod-eu-west/"),
    *("/projects/production/payments/", "/projects/production/payments/suggestion/"),
    *("/applicationsets/production/argocd/velero/", "/applicationsets/production/argocd/consent/"),
    *("/placements/production/argocd/consent/", "/clustersets/production/prod/"),
    "/decisions/?appset=consent&cluster=prod-eu-west",
    "/applications/production/argocd/checkout-prod-us-east/deploys/2/",
    "/compare/?a=prod-eu-west&b=dev-eu",
]
# These are plain lists, whose colours the dark check of /applications/ covers.
LIKE_APPLICATIONS = {
    *("/resources/?by=kind,app", "/clusters/", "/projects/", "/applicationsets/", "/history/", "/placements/"),
    *("/clustersets/", "/versions/?of=image", "/deploys/?view=each", "/decisions/clusters/"),
    *("/drift/", "/rollout/", "/applications/production/argocd/checkout-prod-us-east/deploys/2/"),
}
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_context() as context:
        opened = context.new_page()
        yield opened, complaints_of(opened)


@pytest.fixture
def page(tab):
    """One tab for all, since these tests only look. A new one would load and compile every script again."""
    opened, complaints = tab
    complaints.clear()
    opened.emulate_media(color_scheme="light")
    yield opened
    assert not complaints


def problems_of(page, url, schemes=("light", "dark")):
    page.set_viewport_size(LAPTOP)
    assert page.goto(url).ok, url
    settle(page)
    found = misfits(page)
    for scheme in schemes:
        page.emulate_media(color_scheme=scheme)
        found += serious_violations(page, only_contrast=scheme == "dark")
    page.set_viewport_size(PHONE)
    return found + ["wider than a phone"] * (page.evaluate("document.documentElement.scrollWidth") > PHONE["width"])


@pytest.mark.parametrize("path", [*LISTS, *DETAILS])
def test_a_page_of_the_demo(demo, page, path):
    # Further rows are the same markup, and checking a hundred takes seconds.
    has_rows = path in ("/resources/", "/applications/", "/deploys/?view=each", "/resources/?by=kind,app")
    url = demo.url + path + ("&" if "?" in path else "?") * has_rows + "limit=25" * has_rows

    assert problems_of(page, url, ("light",) if path in LIKE_APPLICATIONS else ("light", "dark")) == []


def test_the_page_of_a_plan(demo, page):
    path = re.search(r"/plans/[0-9a-f-]{36}/", demo.get("/plans/").text)[0]
    demo.process.wait_until(lambda: demo.json(path.removeprefix("/"))["state"] == "done")

    assert problems_of(page, demo.url + path) == []


def test_the_longest_names_wrap_at_1280_px(argoview, page):
    word, words = "x" * 63, "-".join(["platform-observability"] * 3)
    clusters = [f"arn:aws:eks:eu-central-1:123456789012:cluster/{words}-{number}" for number in range(20)]
    kind, image = "MutatingAdmissionPolicyBindingConfiguration", f"registry.example.com/{words}/{word}:1.2.3"
    entries = [resource(kind, name, word) for name in (word * 4, words, "alertmanagerconfigs.monitoring.coreos.com")]
    others = [
        *(cluster_secret(name, server=f"https://{n}.{word}.example.com") for n, name in enumerate(clusters)),
        application_set(word),
    ]
    for resources in ([], entries):
        apps = (
            application(
                f"{word}{n}", resources, cluster=name, project=word, appset=word, health="Degraded", images=[image]
            )
            for n, name in enumerate(clusters)
        )
        argoview.load(*others, *apps)
    site = argoview.serve()
    page.set_viewport_size(LAPTOP)
    paths = [*LISTS, "/resources/?view=heatmap&by=name,app", f"/applications/default/argocd/{word}0/"]

    found = {}
    for path in [*paths, f"/applicationsets/default/argocd/{word}/", "/applications/?by=cluster,image"]:
        assert page.goto(site.url + path).ok, path
        settle(page)
        found[path] = misfits(page)[:2]
    assert {path: each for path, each in found.items() if each} == {}
