"""Databases that a release filled must open, and give the answers that it gave."""

import json
from functools import cache

import pytest

from tests.release import harness, steps

RELEASED = {version: harness.recorded(f"answers-{version}") for version in harness.FORMATS}
STORED = {version: harness.recorded(f"stored-{version}") for version in harness.FORMATS}
UPGRADE = {
    "migrate": ["run", "migrate"],
    "states": ["get", "/api/v1/instances/"],
    "deploys": ["get", "/api/v1/deploys/?instance=production"],
    "app": ["get", "/applications/production/argocd/checkout/"],
}
AFTERWARDS = {
    "policies": ["get", "/api/v1/applications/counts/?by=cascades,auto_sync"],
    "past policies": ["get", "/api/v1/history/?cascades=true"],
    "again: import": ["run", "import later.json --instance production --prune"],
    "again: history": ["get", "/api/v1/history/"],
    "again: deploys": ["get", "/api/v1/deploys/?instance=production"],
    "back: import": ["run", "import earlier.json --instance production --prune"],
    "back: history": ["get", "/api/v1/history/"],
}


def token_of(version, database):
    return "argoview_" + STORED[version][database]["token"]


def codes(result):
    return [each["code"] for each in result["body"]["warnings"]]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture(scope="module")
def upgraded(database, request, tmp_path_factory):
    """Gives the results of all steps on a database of that format."""

    @cache
    def results(version):
        url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
        argoview = harness.installation(tmp_path_factory.mktemp(database), database_url=url)
        harness.restore(argoview, version, database)
        found = harness.probe(argoview, UPGRADE)
        assert found["migrate"]["exit"] == 0, found["migrate"]["said"]
        if version == 1:
            # An import would end `partial` too, but would also renew the rows that are to be compared.
            harness.execute(argoview, "UPDATE inventory_instance SET state = 'ok', error = ''")
        return found | harness.probe(argoview, steps.questions(token_of(version, database), version) | AFTERWARDS)

    return results


@pytest.fixture(params=harness.FORMATS)
def version(request):
    return request.param


@pytest.fixture
def results(upgraded, version):
    return upgraded(version)


def test_the_api_gives_the_released_answers(results, version):
    harness.assert_kept(RELEASED[version], results, "get ")


def test_previews_and_what_ifs_give_the_released_answers(upgraded):
    harness.assert_kept(RELEASED[1], upgraded(1), "post ")


def test_commands_give_the_released_output_and_exit_codes(results, version):
    harness.assert_kept(RELEASED[version], results, "run ")


def test_metrics_keep_their_series_and_labels(results, version):
    harness.assert_kept(RELEASED[version], results, "metrics")


def test_the_token_signs_in_and_sees_what_it_saw(results, version):
    harness.assert_kept(RELEASED[version], results, "token ")


def test_every_page_opens_and_shows_the_fleet(upgraded):
    results = upgraded(1)
    harness.assert_kept(RELEASED[1], results, "page ")
    assert [path for path, name in steps.PAGES.items() if name not in results[f"page {path}"]["printed"]] == []


def test_csv_columns_keep_their_order(results, version):
    for step, released in RELEASED[version].items():
        if released.get("type") == "text/csv":
            columns = released["body"]["columns"]
            assert [each for each in results[step]["body"]["columns"] if each in columns] == columns, step


def test_history_and_the_token_keep_their_times(results, version, database):
    assert harness.stored_times(results) == STORED[version][database]["times"]


def test_importing_the_stored_fleet_again_invents_no_history(results):
    assert results["again: import"]["exit"] == 0
    assert results["again: history"]["body"]["results"] == results["get /api/v1/history/"]["body"]["results"]


def test_apps_of_the_first_format_get_their_policy_and_their_past_changes_say_that_they_have_none(upgraded):
    results = upgraded(1)
    [row] = results["policies"]["body"]["results"]
    assert (row["cascades"], row["auto_sync"]) == (True, False)
    assert results["past policies"]["body"]["count"] == 0
    assert "history-shortened" in codes(results["past policies"])


def test_an_instance_of_the_first_format_is_partial_until_an_import_brings_its_deploys(upgraded):
    results = upgraded(1)
    production = results["states"]["body"]["results"][0]
    assert production["state"] == "partial" and "sync or import them again" in production["error"]
    assert (results["deploys"]["body"]["count"], codes(results["deploys"])[0]) == (0, "instance-not-ok")
    assert "records no sync" not in results["app"]["printed"]
    deploys = {(row["at"], row["images_known"]) for row in results["again: deploys"]["body"]["results"]}
    assert deploys == {("2026-01-05T08:00:00Z", False)}


def test_an_instance_of_the_second_format_needs_no_new_import(upgraded):
    results = upgraded(2)
    assert results["states"]["body"]["results"][0]["state"] == "ok"
    assert results["deploys"]["body"]["results"] == results["again: deploys"]["body"]["results"] != []


def test_new_changes_join_the_stored_history(results, version):
    assert results["back: import"]["exit"] == 0
    assert results["back: history"]["body"]["count"] == 2 * RELEASED[version]["get /api/v1/history/"]["body"]["count"]


def test_a_new_import_of_the_same_files_gives_the_released_answers(tmp_path):
    """Staging is fresh here, so the steps that show its staleness are left out. So is the timeline's CSV."""
    asked = {
        step: each
        for step, each in steps.questions("", 1).items()
        if step.startswith(("get ", "post ")) and "instances/" not in step and "staging" not in step
    }
    del asked["get /api/v1/timeline/?format=csv&limit=1"]
    results = harness.probe(harness.installation(tmp_path), steps.IMPORTS | asked)
    # The release did not read `status.history`, whose deploys are now the timeline's oldest entries.
    timeline = results["get /api/v1/timeline/"]["body"]
    timeline["results"] = [row for row in timeline["results"] if set(row["counts"]) != {"app-deployed"}]
    timeline["count"] = len(timeline["results"])

    lines = [line for step in asked for line in harness.differences(step, RELEASED[1][step], results[step])]
    assert [each for each in lines if "instance-not-ok" not in each and "X-Argoview-Warnings" not in each] == []


def test_a_command_reaches_a_server_with_the_stored_token(tmp_path, request):
    argoview = harness.installation(tmp_path)
    request.addfinalizer(argoview.close)
    harness.restore(argoview, 2, "sqlite")
    site = argoview.serve(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="127.0.0.1/32")

    done = argoview.run("applications", "-o", "json", ARGOVIEW_SERVER=site.url, ARGOVIEW_TOKEN=token_of(2, "sqlite"))

    released = RELEASED[2]["token applications/"]["body"]["results"]
    assert [row["name"] for row in json.loads(done.stdout)] == [row["name"] for row in released]
