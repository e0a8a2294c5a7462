"""The extension in `extension/backups/` keeps working. It runs in its own process, since it adds to registries."""

import json
import os

import pytest

from tests.release import fleet, harness

STEPS = {
    "first import": ["run", "import later.json first.json --instance production"],
    "second import": ["run", "import second.json --instance production"],
    "all": ["get", "/api/v1/schedules/?ordering=-days"],
    "excluded": ["get", "/api/v1/schedules/?cluster__not=west&instance=production"],
    "long": ["get", "/api/v1/schedules/?at_least=10&format=csv"],
    "refused": ["get", "/api/v1/schedules/?at_least=-1"],
    "unparsed": ["get", "/api/v1/schedules/?at_least=many"],
    "operations": ["operations"],
    "page": ["get", "/schedules/?ordering=name"],
    "empty page": ["get", "/schedules/?cluster=absent"],
    "blocks": ["get", "/blocks/"],
    "cluster": ["get", "/clusters/production/west/"],
    "application": ["get", "/applications/production/argocd/checkout/"],
    "project": ["get", "/projects/production/shop/"],
    "applicationset": ["get", "/applicationsets/production/argocd/cache/"],
    "findings": ["get", "/api/v1/findings/"],
    "findings page": ["get", "/findings/"],
    "doctor": ["run", "doctor"],
    "timeline": ["get", "/api/v1/timeline/"],
    "malformed import": ["run", "import malformed.json --instance production"],
}


def backup(kind, name, **spec):
    return fleet.manifest("backups.example.com/v1", kind, name, spec=spec)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    argoview = harness.installation(tmp_path_factory.mktemp("extension"))
    vault = backup("Vault", "daily") | {"status": {"copies": [{"clusterName": "east"}]}}
    files = {
        "first.json": [backup("Schedule", "daily", cluster="east", days=3), vault],
        "second.json": [
            backup("Schedule", "daily", cluster="west", days=3),
            backup("Schedule", "weekly", cluster="east", days=30),
        ],
        "malformed.json": [fleet.manifest("backups.example.com/v1", "Schedule", "bare")],
    }
    for name, objects in files.items():
        (argoview.folder / name).write_text(json.dumps(objects))
    path = os.pathsep.join([argoview.env["PYTHONPATH"], str(harness.HERE / "extension")])
    found = harness.probe(argoview, STEPS, PYTHONPATH=path, DJANGO_SETTINGS_MODULE="backups.settings")
    assert [found["first import"]["exit"], found["second import"]["exit"]] == [0, 0]
    return found


def test_registered_and_provided_kinds_are_imported_and_listed(results):
    assert results["all"]["body"]["results"] == [
        {"instance": "production", "name": "weekly", "cluster": "east", "days": 30, "has_vault": False},
        {"instance": "production", "name": "daily", "cluster": "west", "days": 3, "has_vault": True},
    ]


def test_an_object_that_the_kind_refuses_is_reported(results):
    assert "`spec` is missing" in results["malformed import"]["said"]


def test_a_question_takes_its_own_filters(results):
    assert [row["name"] for row in results["excluded"]["body"]["results"]] == ["weekly"]
    assert [row["name"] for row in results["long"]["body"]["rows"]] == ["weekly"]
    assert [results["refused"]["status"], results["unparsed"]["status"]] == [400, 400]


def test_a_question_is_in_the_schema(results):
    parameters = results["operations"]["get /api/v1/schedules/"]["parameters"]
    assert {"instance", "cluster", "cluster__not", "at_least", "ordering"} <= set(parameters)


def test_a_plain_dict_serves_as_a_warning(results):
    assert ("not-restored", "Nobody tried these.") in [
        (each["code"], each["message"]) for each in results["all"]["body"]["warnings"]
    ]
    assert "not-restored" in results["long"]["X-Argoview-Warnings"]
    assert "Nobody tried these." in results["page"]["printed"]


@pytest.mark.parametrize(
    ("step", "texts"),
    [
        ("page", ["[title]", "[heading]", "[lead for the storage team]", "[tabs]", "[table of 2: daily weekly]"]),
        ("empty page", ["[empty]"]),
        ("blocks", ["[head]", "[content]", "[count]", "[actions]", "[results]"]),
        ("cluster", ["<p>west at https://west.example.com has 1 schedule</p>"]),
        ("application", ["<p>checkout of shop is Degraded</p>"]),
        ("project", ["<p>No backup of AppProject shop</p>"]),
        ("applicationset", ["<p>No backup of ApplicationSet cache</p>"]),
        ("findings page", ["backup-short", "backup-missing"]),
    ],
)
def test_pages_show_its_blocks_panels_and_findings(results, step, texts):
    assert results[step]["status"] == 200
    assert [each for each in texts if each not in results[step]["printed"]] == []


def test_checks_report_codes_of_their_own_as_errors(results):
    found = {(row["code"], row["severity"], row["object"]) for row in results["findings"]["body"]["results"]}
    assert ("backup-short", "error", "Schedule/argocd/daily") in found
    assert ("backup-missing", "error", "Application/argocd/checkout") in found
    assert results["doctor"]["exit"] == 1


def test_happenings_of_its_kind_reach_the_timeline(results):
    incident = results["timeline"]["body"]["results"][0]
    [moved] = [each for each in incident["events"] if each["type"] == "decision-moved"]
    assert (moved["name"], moved["detail"]["added"]) == ("daily", ["west"])
    assert incident["counts"]["schedule-added"] == 1
