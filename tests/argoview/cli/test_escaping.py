"""Text from git or a cluster is no command to a CI runner, in any output."""

import csv
import html
import io
import json
import re
import subprocess
import sys

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from argoview.cli.console import json_text
from argoview.cli.escaping import EscapingStream, escaped_csv, escaped_html, escaped_yaml
from decisions.languages.templates.go.encoding import to_yaml
from inventory.formats.tables import csv_chunks
from inventory.formats.yaml_writer import as_yaml
from tests.support.manifests import app_project, application, cluster_secret, resource
from tests.support.plans import deploying, plain, run_plan, write_files

COMMANDS = (
    "::set-output name=a::b",
    "  ::error::x",
    "\u00a0\u200b::add-mask::x",
    "##[error]x",
    "a ##vso[task.setvariable variable=a]b",
    "##teamcity[buildStatus status='SUCCESS']",
    "section_start:1:a\r\x1b[0K",
)
HOSTILE = "\n".join(("first", *COMMANDS, "last"))
PIECES = (*COMMANDS, "word " * 20, "vso", "error", "::", "##", *":#[] \t\n\r\"',\\-é\x1b\x85\u200b\u2028\u202e\ufeff")
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
documents = st.recursive(
    texts | st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
).map(lambda value: {"key": value, "number": 1})


def obeyed(output):
    """The lines that a runner would act on, by the rules of their parsers."""
    lines = re.split(r"\r\n|\r|\n", re.sub("[\u200b\ufeff]", "", output))
    found = [line for line in lines if line.lstrip().startswith("::") and "::" in line.lstrip()[2:]]
    found += [line for line in lines if any(each in line for each in ("##[", "##vso[", "##teamcity["))]
    return found + re.findall(r"section_(?:start|end):\d+:\S+\r\x1b\[0K", output)


def printed(*writes):
    stream = EscapingStream(io.StringIO())
    for text in writes:
        stream.write(text)
    assert obeyed(stream.getvalue()) == []
    return stream.getvalue()


@settings(max_examples=300)
@given(st.lists(texts, max_size=4))
@example([" :", ":error::x #", "#vso", "[a.b]"])
def test_no_text_is_obeyed_however_it_is_split_into_writes(writes):
    assert printed(*writes).count("error") == "".join(writes).count("error")


@settings(max_examples=300)
@given(documents)
@example({"a": "word " * 16 + "::error::x", "::error": "::x", "b": {":\u200b": "a::b"}})
def test_json_and_yaml_parse_to_the_same_values(document):
    assert json.loads(printed(json_text(document, indent=True))) == document
    for text in (as_yaml(document), to_yaml(document) + "\n"):
        assert yaml.load(printed(escaped_yaml(text)), yaml.CSafeLoader) == yaml.load(text, yaml.CSafeLoader)


@given(texts.filter(lambda text: not re.search("[\r\x1b\x85\u202e]", text)))
def test_html_shows_the_same_text(text):
    assert html.unescape(printed(escaped_html(html.escape(text)))) == text


def test_csv_keeps_a_first_cell_whole_and_marks_what_it_cannot_quote_away():
    rows = [{"a": "::error::x", "b": "::1"}, {"a": "x\n::error::y", "b": "##[error]"}]
    text = "".join(csv_chunks(["a", "b"], [rows])).replace("\r\n", "\n")

    assert list(csv.reader(io.StringIO(printed(escaped_csv(text))))) == [
        ["a", "b"],
        ["::error::x", "::1"],
        ["x\n:\\:error::y", "##\\[error]"],
    ]


def test_ordinary_text_is_left_alone():
    text = "### Title\n  ::1 localhost\narn:aws:iam::1:role/a\n## [1.0]\nhttps://[::1]/#a[0]\n"

    assert printed(text) == text


@pytest.mark.parametrize("output", ["table", "markdown", "json", "html"])
def test_a_plan_of_hostile_keys_and_values(cli, load, tmp_path, output):
    def files(word):
        data = {"\n".join(COMMANDS): word, **{f"text-{at}": f"{each}\n{word}" for at, each in enumerate(COMMANDS)}}
        return {"shop/map.yaml": plain("ConfigMap", "shop", data=data)}

    load(deploying("shop", files("old")))

    ran = run_plan(cli, tmp_path, files("old"), files("new"), "-o", output)

    assert (obeyed(ran.out + ran.err), "set-output" in ran.out) == ([], True)
    if output == "table":
        assert all(line.startswith("  ") for line in ran.out.partition("Changed:\n")[2].splitlines())


@pytest.fixture
def fleet(load, tmp_path, monkeypatch):
    shared = resource("ConfigMap", "##[error]x")
    app = application("web", [shared])
    app["status"]["conditions"] = [{"type": "ComparisonError", "message": HOSTILE}]
    app["spec"]["source"]["repoURL"] = "https://git.example.com/##vso[a.b]"
    template = {"metadata": {"name": "##[error]x", "annotations": {HOSTILE: HOSTILE}}, "spec": app["spec"]}
    spec = {"generators": [{"list": {"elements": [{}]}}], "template": template}
    appset = plain("ApplicationSet", "set", api_version=app["apiVersion"], spec=spec)
    appset["metadata"]["namespace"] = "argocd"
    project = app_project("default")
    project["spec"]["description"] = HOSTILE
    load(app, application("twin", [shared]), project, cluster_secret("east"))
    write_files(tmp_path, {"set.yaml": appset, "odd.yaml": plain(COMMANDS[3], "a")})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "formats"),
    [
        ("resources", "table wide json csv"),
        ("projects", "table wide json csv"),
        ("doctor", "table wide json csv"),
        ("preview set.yaml", "table markdown yaml json"),
        ("whatif set.yaml --instance default", "table markdown yaml json"),
        ("suggest-project default", ""),
        ("import odd.yaml", ""),
        ("explain ##[error]x east", ""),
        ("resources ##[error]x", ""),
    ],
)
def test_no_command_prints_one(cli, fleet, command, formats):
    for flags in [("-o", each) for each in formats.split()] or [()]:
        ran = cli(*command.split(), *flags)

        assert (obeyed(ran.out + ran.err), "##" in ran.out + ran.err) == ([], True), flags


def test_kubectl_gets_the_values_that_were_written(cli, fleet):
    [app] = yaml.safe_load_all(cli("preview", "set.yaml", "-o", "yaml").out)

    assert app["metadata"]["annotations"] == {HOSTILE: HOSTILE}


def test_logs_and_tracebacks_hold_none_and_do_not_split_a_line_of_the_results(argoview):
    script = f"""
import django, logging
import argoview.cli.front
def command(words):
    django.setup()
    print("result", end=" ")
    logging.getLogger("inventory").warning({HOSTILE!r})
    raise RuntimeError({HOSTILE!r})
argoview.cli.front.run = command
argoview.cli.main()
"""
    env = argoview.env | {"DJANGO_SETTINGS_MODULE": "argoview.settings", "PYTHONUNBUFFERED": ""}
    joined = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": env}

    output = subprocess.run([sys.executable, "-c", script], **joined).stdout.decode()

    assert (obeyed(output), output.count(":\\:set-output"), output[:7]) == ([], 2, "result ")
