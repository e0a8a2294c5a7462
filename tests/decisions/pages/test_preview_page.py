"""What the Preview page starts from, and where its answer leads."""

import html
import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.decisions.plan.scenarios import EAST_AS_DEV, merged
from tests.support.manifests import policy
from tests.support.plans import PRUNING
from tests.support.previews import web_app, web_fleet


@pytest.fixture(autouse=True)
def fleet(load):
    load(*web_fleet())


def editor_text(page):
    return html.unescape(re.search(r"<textarea.*?>(.*)</textarea>", page, re.DOTALL)[1])


def test_a_project_opens_as_a_what_if(api):
    stored, suggested = (api.page("/preview/", instance="default", project="default", suggested=each) for each in "01")

    assert all('value="whatif" aria-pressed="true"' in each for each in (stored, suggested))
    assert all("changes nothing" in each for each in (stored, suggested))
    assert "kind: AppProject" in editor_text(stored)
    assert "kind: Deployment" not in editor_text(stored)
    assert "kind: Deployment" in editor_text(suggested)


def test_a_project_is_opened_only_under_the_viewers_rights(api, load):
    load(policy("p, ana, projects, get, default, allow", "p, ana, applications, get, default/web-east, allow"))
    asked = {"instance": "default", "project": "default"}

    partial = api.as_user("ana").get("/preview/", suggested="true", **asked).content.decode()

    assert "needs the right to get every Application" in partial
    assert editor_text(partial).strip() == ""
    assert [api.as_user("bob").get("/preview/", suggested=each, **asked).status_code for each in "01"] == [404, 404]


def kinds_behind_counts(api, *objects):
    form = {"instance": "default", "ask": "whatif", "manifest": json.dumps(objects)}
    page = api.client.post("/preview/", form).content.decode()
    return {
        text: sorted(
            row["kind"] for row in api.results("resources/", **dict(parse_qsl(urlsplit(html.unescape(url)).query)))
        )
        for url, text in re.findall(r'<a class="tag \w+" href="(.*?)">(.*?)</a>', page)
    }


def test_each_count_of_a_deletion_opens_its_own_resources(api, load):
    load(web_app("east", ["Deployment", "Service", "CustomResourceDefinition"]))

    assert kinds_behind_counts(api, EAST_AS_DEV) == {
        "2 destroyed": ["Deployment", "Service"],
        "1 left running": ["CustomResourceDefinition"],
    }


def test_the_count_of_a_prune_opens_only_what_is_pruned(api, load):
    app = merged(web_app("east", ["Deployment", "ClusterRole"], appset="own"), {"spec": PRUNING})
    load(app)
    moved = merged(app, {"spec": {"destination": {"namespace": "elsewhere"}}})

    assert kinds_behind_counts(api, moved) == {"1 destroyed": ["Deployment"]}
