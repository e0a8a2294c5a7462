"""Every link of every sort of page leads somewhere, whatever a cluster calls things."""

import html
import re
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from django.urls import resolve

from tests.support.manifests import (
    app_project,
    application,
    application_set,
    cluster_secret,
    config_map,
    resource,
    small_fleet,
)

pytestmark = pytest.mark.slow

HOSTILE = "<script>\"'&%2F/../?#{{x}}"


def crawl(api):
    """Follows two links of each shape: a route with a set of parameters."""
    waiting, shapes, pages = ["/", "/search/?q=e"], Counter(), {}
    while waiting:
        url = waiting.pop()
        parts = urlsplit(url)
        names = frozenset(parse_qs(parts.query))
        shape = resolve(parts.path).route, names
        if url in pages or shapes[shape] >= 2 or len(names) > 2 or "ordering" in names:
            continue
        shapes[shape] += 1
        response = api.client.get(url, follow=True)
        assert response.status_code == 200, url
        pages[url] = response.content.decode() if "html" in response["Content-Type"] else ""
        links = map(html.unescape, re.findall(r'<(?!form)[^<>]*(?:href|hx-get)="(/[^"]*)"', pages[url]))
        waiting += [link.partition("#")[0] for link in links if not link.startswith("/static/")]
    return pages


def test_no_link_is_dead_and_no_name_becomes_markup(load, api):
    odd = {"repoURL": HOSTILE, "path": HOSTILE, "chart": HOSTILE, "targetRevision": HOSTILE}
    status = {"conditions": [{"type": HOSTILE, "message": HOSTILE}]}
    entry = resource(HOSTILE, HOSTILE, HOSTILE, HOSTILE)
    app = application(
        HOSTILE,
        [entry],
        cluster=HOSTILE,
        project=HOSTILE,
        appset=HOSTILE,
        images=[HOSTILE],
        spec={"source": odd},
        status=status,
    )
    load(cluster_secret("a"), application("first"))
    load(
        config_map("argocd-cm", {"url": "javascript:alert(1)"}),
        cluster_secret(HOSTILE, {"env": "prod"}, server="https://a.example.com/" + HOSTILE),
        app_project(HOSTILE, description=HOSTILE),
        application_set(HOSTILE.replace("/", ""), project=HOSTILE),
        app,
        prune=True,
    )

    pages = crawl(api)

    routes = {resolve(urlsplit(url).path).url_name for url in pages}
    assert routes >= {
        "application",
        "cluster",
        "project",
        "applicationset",
        "project-suggestion",
        "history",
        "timeline",
    }
    assert [url for url, text in pages.items() if "<script>" in text or "javascript:" in text] == []


@pytest.mark.parametrize(
    "name", ["resources", "applications", "clusters", "projects", "applicationsets", "findings", "history"]
)
def test_a_list_page_shows_a_bad_parameter_and_an_empty_fleet(api, name):
    assert "argoview import" in api.page(f"/{name}/")
    response = api.get(f"/{name}/", instanse="x")
    assert (response.status_code, "did you mean <code>instance</code>" in response.content.decode()) == (400, True)


def test_every_count_drills_down_to_as_many_rows(load, api):
    load(*small_fleet())
    pages = [
        *(f"/resources/?by={by}" for by in ("kind", "label:team,cluster_label:env", "app,group", "image,namespace")),
        *(
            "/resources/?view=heatmap",
            "/applications/?kind=ClusterRole",
            "/clusters/?kind=Deployment",
            "/projects/",
            "/applicationsets/",
        ),
    ]
    for page in pages:
        counts = re.findall(r'<a href="/([^"]*)"[^>]*>(\d+)</a>', api.page(page))
        assert counts
        for link, count in counts:
            assert api.json(html.unescape(link))["count"] == int(count), (page, link)
