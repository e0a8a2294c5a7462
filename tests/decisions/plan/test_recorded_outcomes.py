"""Predictions against what the real controller then did; see record.py."""

import json
from pathlib import Path

import pytest

from tests.decisions.plan.scenarios import SCENARIOS
from tests.support.manifests import resource
from tests.support.previews import preview, what_if

RECORDED = json.loads(Path(__file__).with_name("controller_answers.json").read_text())
STATUS = {"sync": {"status": "Synced"}, "resources": [resource("Deployment", "web")]}


def predicted(reply):
    """In the recording's terms, but for the Applications that stay as they are."""
    fates = {}
    for change in reply["changes"]:
        if change["action"] == "delete":
            assert change["resources"] + change["left_behind"] == 1
            fates[change["app"]] = "destroyed" if change["resources"] else "deleted"
        elif change["action"] == "update":
            fates[change["app"]] = sorted({field.partition("[")[0] for field in change["fields"]})
        elif change["action"] == "create":
            fates[change["app"]] = "created"
    return fates


def happened(played):
    fates = played["fates"].items()
    return {app: fate for app, fate in fates if fate not in ([], "orphaned")}


@pytest.fixture
def replayed(request, load):
    scenario, played = SCENARIOS[request.param], RECORDED[request.param]
    load(*scenario.fleet, *({**app, "status": STATUS} for app in played["live"]))
    return scenario, played


@pytest.mark.parametrize("replayed", SCENARIOS, indirect=True)
def test_what_if_predicts_the_controller(api, replayed):
    scenario, played = replayed

    reply = what_if(api, *scenario.apply, remove=scenario.remove)

    assert predicted(reply) == happened(played)
    assert bool(reply["errors"]) == bool(played["failing"])
    kept = {change["app"] for change in reply["changes"] if change["action"] == "keep"}
    assert kept >= {app for app, fate in played["fates"].items() if fate == "orphaned"}


_WITH_APPSET = [name for name, each in SCENARIOS.items() if any(obj["kind"] == "ApplicationSet" for obj in each.apply)]


@pytest.mark.parametrize("replayed", _WITH_APPSET, indirect=True)
def test_preview_predicts_the_controller(api, replayed):
    scenario, played = replayed

    reply = preview(api, *scenario.apply)

    assert predicted(reply) == happened(played)
    assert bool(reply["errors"]) == bool(played["failing"])
