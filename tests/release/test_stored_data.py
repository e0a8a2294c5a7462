"""Databases that the release filled must open, and give the answers that the release gave."""

import json

import pytest

from tests.release import harness, steps

RELEASED, STORED = harness.recorded("answers"), harness.recorded("stored")


def token_of(database):
    return "argoview_" + STORED[database]["token"]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture(scope="module")
def results(database, request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
    argoview = harness.installation(tmp_path_factory.mktemp(database), database_url=url)
    harness.restore(argoview, database)
    afterwards = {
        "policies": ["get", "/api/v1/applications/counts/?by=cascades,auto_sync"],
        "deploys": ["get", "/api/v1/deploys/"],
        "past policies": ["get", "/api/v1/history/?cascades=true"],
        "again: import": ["run", "import later.json --instance production --prune"],
        "again: history": ["get", "/api/v1/history/"],
        "again: deploys": ["get", "/api/v1/deploys/?instance=production"],
        "back: import": ["run", "import earlier.json --instance production --prune"],
        "back: history": ["get", "/api/v1/history/"],
    }
    found = harness.probe(argoview, {"migrate": ["run", "migrate"]} | steps.questions(token_of(database)) | afterwards)
    assert found["migrate"]["exit"] == 0, found["migrate"]["said"]
    return found


def test_the_api_gives_the_released_answers(results):
    harness.assert_kept(RELEASED, results, "get ")


def test_previews_and_what_ifs_give_the_released_answers(results):
    harness.assert_kept(RELEASED, results, "post ")


def test_commands_give_the_released_output_and_exit_codes(results):
    harness.assert_kept(RELEASED, results, "run ")


def test_metrics_keep_their_series_and_labels(results):
    harness.assert_kept(RELEASED, results, "metrics")


def test_the_token_signs_in_and_sees_what_it_saw(results):
    harness.assert_kept(RELEASED, results, "token ")


def test_every_page_opens_and_shows_the_fleet(results):
    harness.assert_kept(RELEASED, results, "page ")
    assert [path for path, name in steps.PAGES.items() if name not in results[f"page {path}"]["printed"]] == []


def test_csv_columns_keep_their_order(results):
    for step, released in RELEASED.items():
        if released.get("type") == "text/csv":
            columns = released["body"]["columns"]
            assert [each for each in results[step]["body"]["columns"] if each in columns] == columns, step


def test_history_and_the_token_keep_their_times(results, database):
    assert harness.stored_times(results) == STORED[database]["times"]


def test_importing_the_stored_fleet_again_invents_no_history(results):
    assert results["again: import"]["exit"] == 0
    assert results["again: history"]["body"]["results"] == results["get /api/v1/history/"]["body"]["results"]


def test_stored_apps_get_their_policy_and_their_deploys_are_unknown_until_the_next_import(results):
    def codes(step):
        return [each["code"] for each in results[step]["body"]["warnings"]]

    [row] = results["policies"]["body"]["results"]
    assert (row["cascades"], row["auto_sync"]) == (True, False)
    assert results["deploys"]["body"]["count"] == results["past policies"]["body"]["count"] == 0
    assert "stored-by-older-version" in set(codes("deploys")) & set(codes("past policies"))
    assert {row["at"] for row in results["again: deploys"]["body"]["results"]} == {"2026-01-05T08:00:00Z"}
    assert "stored-by-older-version" not in codes("again: deploys")


def test_new_changes_join_the_stored_history(results):
    assert results["back: import"]["exit"] == 0
    assert results["back: history"]["body"]["count"] == 2 * RELEASED["get /api/v1/history/"]["body"]["count"]


def test_a_new_import_of_the_same_files_gives_the_released_answers(tmp_path):
    """Staging is fresh here, so the steps that show its staleness are left out. So is the timeline's CSV."""
    asked = {
        step: each
        for step, each in steps.questions("").items()
        if step.startswith(("get ", "post ")) and "instances/" not in step and "staging" not in step
    }
    del asked["get /api/v1/timeline/?format=csv&limit=1"]
    results = harness.probe(harness.installation(tmp_path), steps.IMPORTS | asked)
    # The release did not read `status.history`, whose deploys are now the timeline's oldest entries.
    timeline = results["get /api/v1/timeline/"]["body"]
    timeline["results"] = [row for row in timeline["results"] if set(row["counts"]) != {"app-deployed"}]
    timeline["count"] = len(timeline["results"])

    lines = [line for step in asked for line in harness.differences(step, RELEASED[step], results[step])]
    assert [each for each in lines if "instance-not-ok" not in each and "X-Argoview-Warnings" not in each] == []


def test_a_command_reaches_a_server_with_the_stored_token(tmp_path, request):
    argoview = harness.installation(tmp_path)
    request.addfinalizer(argoview.close)
    harness.restore(argoview, "sqlite")
    site = argoview.serve(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="127.0.0.1/32")

    done = argoview.run("applications", "-o", "json", ARGOVIEW_SERVER=site.url, ARGOVIEW_TOKEN=token_of("sqlite"))

    released = RELEASED["token applications/"]["body"]["results"]
    assert [row["name"] for row in json.loads(done.stdout)] == [row["name"] for row in released]
