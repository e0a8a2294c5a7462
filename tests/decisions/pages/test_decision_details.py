"""The pages of a Placement and of a cluster set, and where findings lead."""

import html
import re

import pytest

from inventory.argocd.finding import Subject
from inventory.pages.subjects import subject_url
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from tests.support import chains
from tests.support.manifests import application, policy

PLACEMENT, CLUSTER_SET = "/placements/default/argocd/web/", "/clustersets/default/prod/"


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<.*?>", " ", re.sub(r"</?code>|<wbr>", "", page))).split())


@pytest.fixture(autouse=True)
def chain(load):
    load(*chains.HEALTHY)


def test_a_placements_page_has_its_rules_clusters_and_users(api, load):
    tolerations = [*chains.OUTAGE_TOLERATIONS, {"key": "gpu", "value": "a100", "tolerationSeconds": 60}]
    predicates = chains.predicate(labelSelector={"matchLabels": {"region": "eu"}})
    load(chains.placement(predicates=predicates, tolerations=tolerations), chains.decision("eu-1"))
    load(chains.cluster("eu-1", region="eu"))

    text = text_of(api.page(PLACEMENT))

    assert "Selects if The label region is eu." in text
    assert "The taint gpu whose value is a100, for 60 seconds." in text
    assert "selected eu-1 The Placement selects it" in text
    assert "not selected us-1 The Placement leaves it out: label region is not set" in text
    assert "Used by web" in text


def test_a_sets_page_has_its_selector_members_users_and_findings(api, load):
    load(chains.placement("stray", "team"))

    text = text_of(api.page(CLUSTER_SET))

    assert f"It holds the clusters where the label {chains.OCM}/clusterset is prod." in text
    assert "argocd/web selects 2 of its clusters. team/stray names it, but it is not bound" in text
    assert all(part in text for part in ("member eu-1", "Used by web", "clusterset-unbound"))


def test_a_set_with_an_invalid_selector_says_so(api, load):
    load(chains.cluster_set(selectorType="LabelSelector", labelSelector=chains.BAD_SELECTOR))

    assert all("has an invalid selector" in api.page(path) for path in (CLUSTER_SET, PLACEMENT))
    assert "No ManagedCluster matches" not in api.page(CLUSTER_SET)


def test_the_pages_need_all_clusters_and_name_only_visible_application_sets(api, load):
    load(policy("p, ana, clusters, get, https://eu-1*, allow", "p, ops, clusters, get, *, allow"))

    for path in (PLACEMENT, CLUSTER_SET):
        assert api.as_user("ana").get(path).status_code == 404
        assert "Used by No ApplicationSet that you may get" in text_of(api.as_user("ops").page(path))


def test_the_lists_and_the_chain_link_to_them(api):
    for path in ("/decisions/", "/placements/", "/clusters/default/eu-1/"):
        assert all(f'href="{target}"' in api.page(path) for target in (PLACEMENT, CLUSTER_SET))
    assert f'href="{CLUSTER_SET}"' in api.page("/clustersets/")


@pytest.mark.parametrize("name", ["no outage toleration", "kind is the kind", "empty list", "controller's own error"])
def test_no_finding_links_to_itself(api, load, name):
    load(*chains.BREAKS[name].put, chains.placement("stray", "team"))
    rows = api.results("findings/")

    cards = "".join(re.findall(r'<article class="finding">.*?</article>', api.page("/findings/"), re.DOTALL))
    links = [html.unescape(url) for url in re.findall(r'href="([^"#]*)"', cards) if "?code=" not in url]

    assert len(links) == sum(1 + len(row["also_about"]) for row in rows) > 2
    assert not any(url.startswith("/findings/") for url in links)
    assert all(api.get(url).status_code == 200 for url in links)


def test_every_kind_leads_to_a_page_about_it(api, load):
    load(application("web-eu-1", ["Deployment"], cluster="eu-1", appset="web"))
    eu = "/clusters/default/eu-1/?server=https://eu-1.example.com"
    expected = {
        "Application/argocd/web-eu-1": "/applications/default/argocd/web-eu-1/",
        "ApplicationSet/argocd/web": "/applicationsets/default/argocd/web/",
        "AppProject/argocd/default": "/projects/default/default/",
        "Placement/argocd/web": PLACEMENT,
        "PlacementDecision/argocd/web-decision-1": "/decisions/clusters/?instance=default&resource=web-decision-1",
        "ManagedClusterSet/prod": CLUSTER_SET,
        "ManagedClusterSetBinding/argocd/prod": CLUSTER_SET,
        "ManagedCluster/eu-1": eu,
        "Secret/argocd/cluster-eu-1": eu,
        "ConfigMap/argocd/ocm": "/decisions/?instance=default&config_map=ocm",
        "ConfigMap/argocd/argocd-rbac-cm": "/access/",
        "Question/old-apis": "/questions/?name=old-apis",
        "Deployment/shop/web": "/resources/?kind=Deployment&name=web",
    }

    assert {each: subject_url(Fleet(OPERATOR), "default", Subject.parse(each)) for each in expected} == expected
    assert all(api.get(url).status_code == 200 for url in expected.values())
    assert api.page(expected["ConfigMap/argocd/ocm"]).count('class="card chain"') == 1
