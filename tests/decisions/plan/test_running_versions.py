"""argoview against what a running Argo CD of each version did; see record.py."""

import json
from pathlib import Path

import pytest

from tests.decisions.plan.running import cases
from tests.decisions.plan.scenarios import merged
from tests.support.manifests import config_map, resource
from tests.support.previews import preview, what_if

RECORDED = {
    path.stem: json.loads(path.read_text()) for path in Path(cases.__file__).with_name("answers").glob("*.json")
}
SETTING = [each for each in cases.SETTING if each["metadata"]["name"] != "scoped-repo"]
# Words of Argo CD's message, and of ours for the same cause.
CAUSES = {
    "which does not exist": "does not exist",
    "allowed destinations": "is not in `destinations`",
    "is not permitted in project": "is not in `sourceRepos`",
    "repoURL and either": "` has no `",
    "targetRevision is required": "no `targetRevision`",
    "drySource.repoURL": "drySource` has no `repoURL`",
    "syncSource.targetBranch": "syncSource` has no `targetBranch`",
    "hydrateTo is set": "hydrateTo` has no `targetBranch`",
}
UNRESOLVED = {"empty-destination", "name-and-server", "unregistered", "unregistered-server"}


def name_of(obj):
    return obj["metadata"]["name"]


@pytest.fixture(params=["2.14", "3.6"])
def recorded(request, load):
    labels = {"app.kubernetes.io/version": request.param}
    load(merged(config_map("argocd-cm", {}), {"metadata": {"labels": labels}}), *SETTING)
    return RECORDED[request.param]


@pytest.mark.parametrize("appset", cases.APPSETS, ids=name_of)
def test_a_preview_makes_the_applications_that_the_controller_made(api, recorded, appset):
    reply, made = preview(api, appset), recorded["appsets"][name_of(appset)]

    assert {name_of(app): app["spec"].get("source", {}).get("path", "") for app in reply["applications"]} == made[
        "paths"
    ]
    assert bool(reply["errors"]) == bool(made["errors"])
    assert reply["findings"] or not any(recorded["invalid"][name] for name in made["paths"])


@pytest.mark.parametrize("name", cases.DELETIONS)
def test_a_deletion_destroys_what_the_controller_destroyed(api, load, recorded, name):
    app = cases.to_delete(name, cases.REPO, *cases.DELETIONS[name])
    load({**app, "status": {"sync": {"status": "Synced"}, "resources": [resource("ConfigMap", name)]}})

    (change,) = what_if(api, remove=[app])["changes"]

    assert (change["resources"] == 0) == recorded["resources_stayed"][name]


def findings_by_app(api):
    found = {name_of(app): [] for app in cases.APPS}
    for row in api.results("findings/", limit=100):
        found[row["object"].rpartition("/")[2]].append(row)
    return found


def test_doctor_finds_the_controllers_causes_in_the_manifests_alone(api, load, recorded):
    # The uid shows that they are whole objects; one with no source would otherwise be taken for a patch.
    load(*({**app, "metadata": {**app["metadata"], "uid": name_of(app)}} for app in cases.APPS))

    for name, rows in findings_by_app(api).items():
        messages = recorded["invalid"][name]
        if name == "scoped-repo":  # only a repository secret permits it, and those are not read
            assert not messages
            assert "scoped to that project" in rows[0]["fix"]
        elif name in UNRESOLVED:
            assert messages
            assert [row["code"] for row in rows] == ["unknown-destination"]
        else:
            assert [row["code"] for row in rows] == (["app-invalid"] if messages else []), name
            for message in messages:
                assert next(ours for theirs, ours in CAUSES.items() if theirs in message) in rows[0]["message"]


def with_verdict(app, recorded):
    conditions = [{"type": "InvalidSpecError", "message": each} for each in recorded["invalid"][name_of(app)]]
    return {**app, "status": {"sync": {"status": "Unknown"}, "conditions": conditions}}


def test_a_live_app_has_one_finding_exactly_if_the_controller_refused_it(api, load, recorded):
    load(*(with_verdict(app, recorded) for app in cases.APPS))

    for name, rows in findings_by_app(api).items():
        assert len(rows) == bool(recorded["invalid"][name]), name
