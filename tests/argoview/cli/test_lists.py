import csv
import io
import json

import pytest

from tests.support.manifests import application, resource, small_fleet


@pytest.fixture(autouse=True)
def fleet(load):
    load(*small_fleet())


@pytest.mark.parametrize(
    ("words", "path", "params"),
    [
        ("resources --kind Service --kind DaemonSet", "resources/", {"kind": ["Service", "DaemonSet"]}),
        ("resources --not kind=Service --no-hook", "resources/", {"kind__not": "Service", "hook": "false"}),
        ("resources --by kind --by cluster", "resources/counts/", {"by": "kind,cluster"}),
        ("applications -l team=payments --app-health Degraded", "applications/", {"app": "checkout"}),
        (
            "clusters --appset monitoring --missing",
            "clusters/",
            {"cluster": ["west", "in-cluster"], "missing": "1", "appset": "monitoring"},
        ),
    ],
)
def test_json_is_the_apis_rows(cli, api, words, path, params):
    ran = cli(*words.split(), "-o", "json")

    assert (ran.code, ran.err) == (0, "")
    assert json.loads(ran.out) == api.results(path, **params) != []


def test_all_rows_are_printed_not_a_page(load, cli):
    load(application("big", [resource("Secret", f"s{number}") for number in range(6000)]))

    assert len(json.loads(cli("resources", "--app", "big", "-o", "json").out)) == 6000
    assert len(list(csv.DictReader(io.StringIO(cli("resources", "--app", "big", "-o", "csv").out)))) == 6000


@pytest.mark.parametrize(
    "words", ["--label team in (", "--not kind", "--not knid=x", "--by size", "--kind  ", "--knid x"]
)
def test_bad_usage_exits_with_2_and_prints_no_result(cli, words):
    ran = cli("resources", *words.split(" ", 1))
    assert (ran.code, ran.out) == (2, "")


@pytest.mark.parametrize("output", ["table", "wide", "csv", "json"])
def test_no_control_character_reaches_the_terminal(load, cli, output):
    load(application("odd", [resource("Secret", "a\x1b[2J\x9b\u202e\x07b")]))

    printed = cli("resources", "--app", "odd", "-o", output).out
    assert "[2J" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize("words", ["--code deprecated_api", "--instance nope"])
def test_a_typo_is_no_clean_bill_of_health(cli, words):
    assert cli("doctor", *words.split()).code == 2
    assert cli("doctor", "--code", "deprecated-api", "--instance", "default").code == 0
