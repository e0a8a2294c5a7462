"""Every registered route, asked by viewers with few rights.

Two fleets differ only in what a viewer may not get: its names and its number. Each request must have the same
reply in both, which rules out leaks through counts, facets, error texts and "does it exist?" as well as names.
"""

import difflib
import json
import re
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from django.utils import timezone

from inventory.argocd.syncs import time_text
from inventory.models import Instance
from tests.support import chains
from tests.support.manifests import app_project, application, application_set, cluster_secret, policy, resource
from tests.support.questions import save
from tests.support.routes import routes

pytestmark = pytest.mark.slow

POLICY = policy(
    "p, team, applications, get, shop/*, allow",
    "p, team, applicationsets, get, shop/*, allow",
    "p, team, projects, get, shop, allow",
    "p, team, clusters, get, https://east.*, allow",
    "p, operators, clusters, get, *, allow",
    "g, root, role:admin",
)
STARTED = timezone.now()
SHARED = resource("ConfigMap", "settings")
OLD_API = resource("CronJob", "report", version="v1beta1")


def synced_by(word):
    """A commit that every team's apps got, and then a sync that failed."""
    at = time_text(STARTED - timedelta(hours=2))
    failed = {"phase": "Failed", "message": word, "startedAt": at, "operation": {"sync": {"revision": f"{word}-tag"}}}
    history = [{"id": 0, "revision": "shared", "deployedAt": at, "initiatedBy": {"username": f"{word}-user"}}]
    return {"history": history, "operationState": failed}


def teams_own(word, number):
    """What belongs to one team: a project with apps on the cluster `east`."""
    name = f"{word}-app"
    failed = chains.error_status(f"{name} is owned by another")
    yield app_project(f"{word}-project", description=word)
    yield application_set(f"{word}-set", project=f"{word}-project", status=failed)
    for index in range(number):
        entries = [SHARED, OLD_API, resource(f"Kind{word}", f"{word}-thing", f"{word}-space", group=f"{word}.io")]
        about = {"project": f"{word}-project", "appset": f"{word}-set", "labels": {f"{word}-key": word}}
        about |= {"health": "Degraded", "status": synced_by(word)}
        yield application(name + "x" * index, entries, cluster="east", images=[f"{word}:1"], **about)
        yield application(f"{word}-lost{index}", cluster=f"{word}-nowhere", project=f"{word}-project")


def hub(word, number):
    """Clusters beside `east`, one of them without a secret, and the chain of the ApplicationSet `web` over them."""
    names = [f"{word}-cluster" + "x" * index for index in range(number)]
    yield from (cluster_secret(name, {f"{word}-label": word}) for name in names)
    yield from (chains.cluster(name, **{f"{word}-label": word}) for name in ["east", *names])
    yield from (chains.cluster_set(), chains.cluster_set(f"{word}-clusters"), chains.binding(), chains.config_map())
    yield from (chains.placement(), chains.placement(f"{word}-placement", clusterSets=[f"{word}-clusters"]))
    yield chains.decision("east", *names, f"{word}-unregistered")
    yield chains.appset(project="shop", status=chains.error_status(f"{names[0]} is not reachable"))
    by_cluster = chains.decision(of="idle") | {"metadata": {"name": f"{names[0]}-idle", "labels": {"for": "idle"}}}
    yield from (by_cluster, chains.appset("idle", project="shop", labelSelector={"matchLabels": {"for": "idle"}}))


def load_fleet(load, apps, clusters):
    """In three steps, so that there is a history of additions and of removals."""
    Instance.objects.all().delete()
    base = [POLICY, cluster_secret("east"), app_project("shop"), chains.decision("east")]
    base.append(
        application("web-east", [SHARED], cluster="east", project="shop", appset="web", status=synced_by("web"))
    )
    load(*base)
    load(*base, *teams_own(f"{apps[0]}-gone", apps[1]), cluster_secret(f"{clusters[0]}-gone"))
    load(*base[:3], *base[4:], *teams_own(*apps), *hub(*clusters), prune=True)


def previewed(name, generator, project="shop"):
    return json.dumps(application_set(name, [generator], project))


PATHS = [
    {"instance": "default", "namespace": "argocd", "name": name, "number": "0"}
    for name in ("hush-app", "hush-set", "hush-project", "veil-cluster", "web-east", "web", "east", "shop")
]
PATHS += [{**PATHS[0], "name": name} for name in ("prod", "veil-placement", "veil-clusters")]
QUERIES = [
    {},
    {"format": "csv"},
    {"q": "hush"},
    {"q": "veil"},
    {"by": "kind,cluster"},
    {"view": "heat", "by": "project,cluster_label:veil-label"},
    {"by": "label:hush-key"},
    {"app": "hush-app"},
    {"of": "image"},
    {"of": "image", "missing": "true"},
    {"a": "east", "b": "veil-cluster"},
    {"a": "east", "b": "in-cluster"},
    {"cluster__regex": "veil"},
    {"image_tag": "<1.0.1"},
    {"cluster": "veil-cluster"},
    {"cluster_label": "veil-label"},
    {"missing": "true", "kind": "Kindhush"},
    {"object": "hush-app"},
    {"instance": "default"},
    {"instance": "default", "project": "hush-project"},
    {"instance": "default", "project": "shop"},
    {"instance": "default", "appset": "hush-set"},
    {"instance": "default", "appset": "web"},
    {"instance": "default", "appset": "web", "cluster": "veil-cluster"},
    {"instance": "default", "appset": "web", "cluster": "east"},
    {"instance": "default", "appset": "idle", "cluster": "east"},
    {"instance": "default", "cluster": "east", "action": "remove"},
]
BODIES = [
    {"instance": "default", "manifest": manifest}
    for manifest in (
        previewed("new", {"clusters": {}}),
        previewed("new", {"list": {"elements": [{"name": "a", "server": "https://veil-cluster.example.com:6443"}]}}),
        previewed("new", {"list": {"elements": [{"name": "a", "server": "x"}]}}, "hush-project"),
        json.dumps(chains.appset(project="shop")),
        json.dumps(app_project("hush-project", clusterResourceWhitelist=[], namespaceResourceWhitelist=[])),
        json.dumps(chains.placement(numberOfClusters=0)),
    )
]
BODIES += [
    {
        "instance": "default",
        "apps": [{"namespace": "argocd", "name": name} for name in ("hush-app", "web-east")],
        **more,
    }
    for more in (
        {},
        {"namespace": "hush-space"},
        {"names": [{"server": "https://east.example.com:6443", "name": "settings"}]},
    )
]
BODIES += [{"instance": "default", "apps": [{"namespace": "argocd", "name": "hush-app", "revisions": ["main"]}]}]
_VARYING = re.compile(
    r'<time.*?</time>|\d{4}-\d\d-\d\d[T ][\d:.%A]+Z?|seen=\w+|name="csrfmiddlewaretoken" value="\w+"|\d\d%3A[\d%A.]+Z'
)


class Ask(NamedTuple):
    route: str
    path: str
    body: dict | None = None
    is_partial: bool = False

    def of(self, api):
        headers = {"HX-Request": "true"} if self.is_partial else {}
        if self.body is None:
            response = api.client.get(self.path, headers=headers)
        else:
            form = {"content_type": "application/json"} if self.path.startswith("/api/") else {}
            response = api.client.post(self.path, self.body, headers=headers, **form)
        shown = {name: value for name, value in response.items() if name.startswith(("X-", "Location"))}
        return response.status_code, _VARYING.sub("", f"{shown}\n{response.getvalue().decode()}")


def asks_for(route, root):
    """Those of the requests above that an admin gets an answer to, less those whose answer another one has."""
    if "<" in route:
        tries = [Ask(route, re.sub(r"<(?:\w+:)?(\w+)>", lambda at: names[at[1]], route)) for names in PATHS]  # noqa: B023
    elif "/v1/schema/" in route:
        tries = [Ask(route, f"{route}?format=json")]  # its YAML takes a second to write
    else:
        tries = [Ask(route, f"{route}?{urlencode(query)}") for query in QUERIES]
    if Ask(route, tries[0].path, {}).of(root)[0] != 405:
        tries += [Ask(route, tries[0].path, body) for body in BODIES]
    answers = {}
    for ask in tries:
        status, text = ask.of(root)
        if status < 400:
            answers.setdefault(text, ask)
    asks = list(answers.values())
    assert asks, f"none of this test's requests fits {route}; add one to PATHS, QUERIES or BODIES"
    partial = asks[-1]._replace(is_partial=True)
    return asks if route.startswith("/api/") else [*asks, partial]


def first_difference(one, other):
    lines = difflib.ndiff(*(re.split(r"\n|(?<=[]}]),", text) for text in (one, other)))
    return [line.strip()[:300] for line in lines if line[0] in "+-"][:2]


@pytest.fixture(autouse=True)
def saved_questions(settings, tmp_path):
    asks = ("applications/?app=hush-ap&app=web-east", "clusters/?cluster=veil-cluster", "findings/", "hush/")
    entries = [{"name": f"q{at}", "title": "hush", "ask": ask, "expect": "none"} for at, ask in enumerate(asks)]
    save(settings, tmp_path, *entries)


def test_no_route_tells_of_what_the_viewer_may_not_get(load, api):
    load_fleet(load, ("hush", 2), ("veil", 2))
    root = api.as_user("root")
    # A stored plan and a rollout need a repository, so their own tests check what each viewer sees of them.
    asks = [ask for route in routes() if not re.search("run_id|v1/rollout", route) for ask in asks_for(route, root)]
    hidden_from = {"stranger": ("hush", "veil"), "team": ("hush", "veil"), "operators": ("hush",)}
    viewers = {user: api.as_user(user) for user in hidden_from}
    before = {(user, index): ask.of(viewer) for user, viewer in viewers.items() for index, ask in enumerate(asks)}

    assert all(word in root.page("/findings/") for word in ("hush", "veil"))
    assert "web-east" in viewers["team"].page("/decisions/clusters/")
    leaks = []
    for user, words in hidden_from.items():
        load_fleet(load, ("other", 1), ("else", 1) if "veil" in words else ("veil", 2))
        for index, ask in enumerate(asks):
            (status, text), (other_status, other_text) = before[user, index], ask.of(viewers[user])
            assert status < 500
            if (status, text) != (other_status, other_text):
                leaks.append(f"{user} at {ask.path} {ask.body or ''}: {first_difference(text, other_text)}")
            elif user == "stranger" and ask.path.endswith("?") and re.search("hush|veil|web-east|//east", text):
                leaks += [] if ask.body else [f"a name at {ask.path}"]
    assert not leaks, "\n".join(leaks)


def test_a_preview_over_a_hidden_application_set_says_only_that_it_reaches_something_hidden(load, api):
    """It cannot say less: that reply would call the deletion of someone else's apps safe."""
    load_fleet(load, ("hush", 2), ("veil", 2))

    body = {"instance": "default", "manifest": previewed("hush-set", {"list": {"elements": []}})}
    reply = api.as_user("team").post("preview/", body)

    assert reply.json()["unknown"]
    assert "hush" not in reply.text


@pytest.mark.parametrize("mode", ["proxy", "oidc"])
def test_without_an_identity_no_route_answers(api, settings, mode):
    api.as_user("")
    settings.ARGOVIEW_AUTH = mode
    settings.ARGOVIEW_OIDC_ISSUER, settings.ARGOVIEW_OIDC_CLIENT_ID = "https://id.invalid", "argoview"

    for route in routes():
        path = re.sub("<.*?>", str(uuid4()), route)
        for response in (api.client.get(path), api.client.post(path)):
            if mode == "proxy" or (route.startswith("/api/") and route != "/api/v1/docs/"):
                assert response.status_code == 401, route
            else:
                assert response["Location"] == f"/auth/login?next={path}"
