"""No secret of `tests/support/planted.py` is in any output or any file, whichever way argoview is asked."""

import json
import re
from functools import partial

import pytest

from argoview.cli.front import description
from argoview.cli.lists import COMMANDS, ListFormat
from argoview.cli.output.formats import PlanFormat
from tests.release import harness
from tests.support import planted
from tests.support.manifests import REPO
from tests.support.plans import fates, git
from tests.support.routes import routes

NAMES = ("shop", "child", "mail", "mail-east", "east", "default")
PLAN = f"plan after --before before --url {REPO} --no-fetch"
RENDER = f"--render --no-fetch --repo {REPO}=after"
# These start a server, or print nothing of the fleet.
NOT_ASKED = {"demo", "serve", "watch", "forget", "migrate", "token", "tools"}


def commands(url, commit):
    """Every command in every format, on the database and through the server."""
    needs = {"compare": "--a east --b in-cluster@default", "access": "--user ana"}
    asked = [f"{each.name} {needs.get(each.name, '')} -o {form}" for each in COMMANDS for form in ListFormat]
    for form in PlanFormat:
        asked += [f"preview appset.json -o {form}", f"preview appset.json --instance default {RENDER} -o {form}"]
        asked += [f"whatif change.json --instance default -o {form}"]
    asked += [f"{PLAN} -o {form}" for form in PlanFormat]
    asked += ["diff shop --instance default", f"rollout {commit}", "explain mail east --instance default"]
    asked += ["suggest-project default --instance default"]
    return [*asked, *(f"{each} --server {url}" for each in asked)]


def requests_of(site, plan):
    """Every route and page, with each name that it can take and in each format."""
    about = {"instance": "default", "appset": "mail", "cluster": "east", "project": "default", "action": "remove"}
    for route in routes():
        for name in NAMES if ":name>" in route else [""]:
            known = {"instance": "default", "namespace": "argocd", "name": name, "run_id": plan, "number": "0"}
            path = re.sub(r"<(?:\w+:)?(\w+)>", lambda found: known[found[1]], route)  # noqa: B023
            for query in ({}, {"format": "csv"}, {"format": "jsonl"}, {"instance": "default"}, about, {"q": "o"}):
                yield site.get(path, **query)
            yield site.http.get(site.url + path, headers={"HX-Request": "true"})
    post = partial(site.http.post, headers={"X-CSRFToken": site.http.cookies["argoview_csrf"]})
    for route, objects in (("preview", [planted.appset(3)]), ("whatif", [planted.east(3), planted.child(3)])):
        yield post(f"{site.url}/api/v1/{route}/", json={"instance": "default", "manifest": json.dumps(objects)})
    apps = [{"namespace": "argocd", "name": "shop"}]
    yield post(f"{site.url}/api/v1/plan/resources/", json={"instance": "default", "apps": apps})


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_planted_secret_is_shown_or_stored(argoview, hub, database, request, tmp_path):
    postgres = request.getfixturevalue("postgres") if database == "postgresql" else None
    argoview.env |= {"DATABASE_URL": postgres.new_database() if postgres else ""}
    argoview.env |= {"DJANGO_SETTINGS_MODULE": "argoview.settings", "ARGOVIEW_HISTORY_DAYS": "36500"}
    planted.lay_out(argoview)
    hub.apply(*(each for each in planted.fleet(1) if each["metadata"]["name"] != "root"))
    argoview.configure(hub.instance(), repositories=[{"url": REPO, "render": True}])
    lines = ["migrate", "import earlier.json", "import fleet.json", "sync"]
    results = harness.probe(argoview, {at: ["run", line] for at, line in enumerate(lines)})
    site = argoview.serve(ARGOVIEW_RENDER_UNCONFINED="true")

    plan = site.plan(REPO, "change")
    # What is shown does not depend on the database, so the plans suffice on the second.
    replies = [] if postgres else list(requests_of(site, plan))
    every = commands(site.url, git(tmp_path / "repository", "rev-parse", "change"))
    asked = [line for line in every if not postgres or line.startswith(PLAN)]
    results |= harness.probe(argoview, {line: ["run", line] for line in asked})

    shown = {f"{each.request.method} {each.url}": each.text for each in replies}
    shown |= {step: each["printed"] + each["said"] for step, each in results.items()} | {"log": site.process.output}
    assert {where: found for where, text in shown.items() if (found := planted.markers_in(text))} == {}
    assert planted.markers_under(tmp_path / "home") == {}
    if postgres:
        assert planted.markers_under(postgres.folder_of(argoview.env["DATABASE_URL"])) == {}
    # It was all really asked, and answered.
    assert [each.url for each in replies if each.status_code not in (200, 400, 404, 405)] == []
    assert [each["said"] for each in results.values() if each["exit"] == 2] == []
    names = description()["commands"].keys()
    assert names - NOT_ASKED <= {line.split()[0] for line in (*lines, *every)}
    local = results[f"{PLAN} -o json"]["body"]
    remote = json.loads(results[f"{PLAN} -o json --server {site.url}"]["printed"])
    for reply in (local, remote, site.json(f"plans/{plan}/")["plan"]):
        assert fates(reply)["shop", "PersistentVolumeClaim", "ledger"] == ("delete", "automatic")
        assert fates(reply)["shop", "ConfigMap", "copies"] == ("create", "automatic")
        assert "cannot use" in reply["errors"][0]
    comment = results[f"{PLAN} -o markdown"]["printed"]
    for line in ("(hidden, changed)", "db-2", "tokenTTL: 2h"):
        assert line in comment
