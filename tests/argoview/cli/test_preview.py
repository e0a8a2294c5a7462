import gzip
import json
import os
import re
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from django.utils import timezone

from argoview.cli.manifests import as_request_text, read_manifest
from inventory.models import Instance
from tests.decisions.plan.scenarios import EAST, EAST_AS_DEV, listing, merged, templated, web
from tests.support.manifests import REPO, cluster_secret, manifest, server_of
from tests.support.previews import actions, codes, example, preview, web_fleet, what_if
from tests.support.processes import program
from tests.support.rendering import web_server

GATE = ("--instance", "default", "--fail-on", "delete")
UNKNOWN = web([{"plugin": {"configMapRef": {"name": "a"}}}], "other")
BROKEN = web(listing("east", size=1), "broken")


@pytest.fixture
def write(tmp_path):
    def write(*objects, name="change.yaml", text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text or yaml.safe_dump_all(objects))
        return tmp_path / name

    return write


@pytest.fixture
def fleet(load):
    load(*web_fleet())


@pytest.mark.parametrize("command", ["preview", "whatif"])
@pytest.mark.parametrize(
    ("objects", "status"),
    [
        ([web()], 0),
        ([web(listing("west")), BROKEN, UNKNOWN], 3),
        ([web(listing("west"), "other"), EAST_AS_DEV], 3),
        ([BROKEN, UNKNOWN], 1),
        ([UNKNOWN], 4),
        ([{"just": "words"}], 2),
        ([None], 2),
    ],
)
def test_the_gate_exits_with_the_first_status_that_applies(cli, fleet, write, command, objects, status):
    assert cli(command, write(*objects), *GATE).code == status


def test_a_deletion_fails_only_where_that_is_asked(cli, fleet):
    ran = cli("whatif", "--instance", "default", "--remove", "secret/argocd/cluster-east")

    assert ran.code == 0
    assert "Deleted:\n  Application web-east on east (web), at once\n" in ran.out


def test_an_object_that_the_files_no_longer_hold_is_removed(cli, fleet, write):
    before = write(EAST, web(), manifest("apps/v1", "Deployment", "tool"), name="before.yaml")

    ran = cli("whatif", write(EAST), "--before", before, *GATE, "-o", "json")

    assert (ran.code, actions(json.loads(ran.out))) == (3, {"web-east": "delete", "web-west": "delete"})


def test_the_gate_stays_shut_with_no_fresh_state(cli, fleet, write):
    assert cli("preview", write(web()), "--fail-on", "delete").code == 4

    Instance.objects.update(synced_at=timezone.now() - timedelta(hours=2))

    assert cli("whatif", write(web()), *GATE).code == 4
    assert cli("whatif", write(web()), "--instance", "default").code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["whatif", *GATE], "there is no change"),
        (["whatif", *GATE, "--remove", "cluster-east"], "KIND/NAME"),
        (["whatif", *GATE, "--remove", "Secret/absent"], "no such object"),
        (["whatif", "--instance", "prod", "--remove", "Secret/cluster-east"], "none is named `prod`"),
        (["preview", "absent.yaml"], "absent.yaml: cannot be read"),
        (["preview", "-", "--repo", REPO], "URL=DIR"),
        (["preview", "-", "--repo", f"{REPO}=absent"], "not a folder"),
    ],
)
def test_bad_usage_exits_with_2_and_its_cause(cli, fleet, words, cause):
    ran = cli(*words)

    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err


def test_json_is_the_apis_reply_and_yaml_the_applications(api, cli, fleet, write):
    path, expected = write(web(listing("west"))), preview(api, web(listing("west")))

    assert json.loads(cli("preview", path, *GATE, "-o", "json").out) == expected
    assert json.loads(cli("whatif", path, *GATE, "-o", "json").out) == what_if(api, web(listing("west")))
    assert list(yaml.safe_load_all(cli("preview", path, *GATE, "-o", "yaml").out)) == expected["applications"]


def test_the_table_has_a_row_for_each_app(cli, write):
    ran = cli("preview", write(text=example("replicas")))

    assert re.findall(r"storefront-(\w+) .* frontend=(\d) +frontend:2", ran.out) == [
        ("e2e", "2"), ("prod", "5"), ("qa", "1"), ("stage", "3")
    ]  # fmt: skip


def test_markdown_leads_with_the_loss_and_keeps_text_as_text(cli, fleet, write):
    hostile = "a|b`c @all <img src=x> \x1b[2J\n# heading"
    path = write(web(listing("west"), **templated(source={"path": hostile})))

    text = cli("whatif", path, *GATE, "-o", "markdown").out

    assert text.startswith("### 🛑 Doing this deletes Application `web-east` on east, at once\n")
    assert "<img" not in re.sub("```diff\n.*?```", "", text, flags=re.DOTALL)
    assert not any(line.startswith("# ") for line in text.splitlines())
    assert "\x1b" not in cli("whatif", path, *GATE).out


_OBJECTS = [web(listing("west")), cluster_secret("north")]
_YAML = yaml.safe_dump_all(_OBJECTS)
_NO_KIND = {key: _OBJECTS[0][key] for key in ("metadata", "spec")}
FORMS = {
    "bom": _YAML.encode("utf-8-sig"),
    "powershell": _YAML.replace("\n", "\r\n").encode("utf-16"),
    "helm": ("---\n# Source: chart/templates/a.yaml\n" + _YAML + "---\n\n---\n").encode(),
    "warnings": ("Warning: v1 Endpoints is deprecated\n" + _YAML).encode(),
    "list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": _OBJECTS}).encode(),
    "array": json.dumps([_NO_KIND, _OBJECTS[1]], indent=2).encode(),
    "lines": "\n".join(map(json.dumps, _OBJECTS)).encode(),
    "concatenated": "".join(json.dumps(each, indent=1) for each in _OBJECTS).encode(),
    "gzip": gzip.compress(_YAML.encode()),
}


@pytest.mark.parametrize("command", ["preview", "whatif"])
def test_files_as_people_have_them_give_the_clean_files_reply(cli, fleet, write, tmp_path, command):
    def reply(path):
        return json.loads(cli(command, path, *GATE, "-o", "json").out)

    expected = reply(write(*_OBJECTS))
    assert actions(expected)["web-east"] == "delete"
    for name, data in FORMS.items():
        (tmp_path / name).write_bytes(data)
        assert reply(tmp_path / name) == expected, name

    for name, text in {"a.yaml": _YAML, "values.yaml": "size: 1", "README.md": "# Fleet"}.items():
        write(name=f"folder/{name}", text=text)
    write({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}, name="folder/kustomization.yaml")
    assert reply(tmp_path / "folder")["changes"] == expected["changes"]


@pytest.mark.parametrize("data", [json.dumps(_OBJECTS, indent=2).encode()[:-40], FORMS["gzip"][:-20]])
def test_a_file_that_is_cut_off_names_its_line(cli, fleet, tmp_path, data):
    (tmp_path / "cut").write_bytes(data)

    ran = cli("whatif", tmp_path / "cut", *GATE)

    assert ran.code == 2
    assert "cut, line " in ran.err


def test_an_error_names_its_file_among_several(cli, write):
    ran = cli("preview", write(EAST), write(name="set.yaml", text=example("nested-values")))

    assert re.search(r"line 12 of \S+set.yaml", ran.err)


def test_no_credential_is_sent_to_a_server(write):
    text = as_request_text(
        read_manifest([str(write(EAST, manifest("v1", "Secret", "db", stringData={"name": "hunter2"})))])
    )

    assert "https://east.example.com" in text
    assert "hunter2" not in text
    assert EAST["data"]["config"] not in text


@pytest.fixture
def render(cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(program('kustomize')).parent}{os.pathsep}{os.environ['PATH']}")
    pod = {"spec": {"containers": [{"name": "web", "image": "frontend:latest"}]}}
    write(
        manifest("apps/v1", "Deployment", "frontend", "", spec={"replicas": 9, "template": pod}),
        name="repo/base/a.yaml",
    )
    write({"resources": ["a.yaml"]}, name="repo/base/kustomization.yaml")
    write({"resources": ["../base"]}, name="repo/storefront/kustomization.yaml")

    def run(appset):
        ran = cli(
            "preview", write(appset), "--render", "--no-fetch", "--repo", f"{REPO}={tmp_path / 'repo'}", "-o", "json"
        )
        return ran.code, json.loads(ran.out)

    return run


def with_source(**source):
    appset = yaml.safe_load(example("replicas"))
    del appset["spec"]["generators"][0]["list"]["elements"][1:]
    return merged(appset, {"spec": templated(source=source)})


def test_render_runs_kustomize_on_a_copy_with_each_apps_overrides(render, tmp_path):
    status, reply = render(yaml.safe_load(example("replicas")))

    specs = {app.removeprefix("storefront-"): objects[0]["spec"] for app, objects in reply["manifests"].items()}
    assert (status, {env: spec["replicas"] for env, spec in specs.items()}) == (
        0,
        {"qa": 1, "e2e": 2, "stage": 3, "prod": 5},
    )
    assert specs["prod"]["template"]["spec"]["containers"][0]["image"] == "frontend:2.4.0"
    assert "replicas" not in (tmp_path / "repo/storefront/kustomization.yaml").read_text()


def test_render_reports_a_replica_name_that_matches_nothing(render):
    status, reply = render(with_source(kustomize={"replicas": [{"name": "backend", "count": 1}]}))

    assert (status, codes(reply["findings"]), reply["manifests"]) == (1, ["replicas-no-target"], {})


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ({"chart": "web", "kustomize": None}, "list it under `repositories`"),
        ({"plugin": {"name": "sops"}, "kustomize": None}, "the plugin sops"),
        ({"kustomize": {"components": ["../../../outside"]}}, "outside the repository"),
    ],
)
def test_render_says_what_it_leaves_out(render, source, why):
    _, reply = render(with_source(**source))

    assert (reply["manifests"], reply["errors"]) == ({}, [])
    assert why in reply["unknown"][-1]["reason"]


def test_a_folder_stands_in_for_a_git_generators_repository(cli, write, tmp_path):
    write(name="repo/apps/cart/app.yaml", text="name: cart")
    appset = web([{"git": {"repoURL": REPO, "revision": "any", "files": [{"path": "apps/*/app.yaml"}]}}])

    ran = cli("preview", write(appset), "--repo", f"{REPO.removesuffix('.git')}={tmp_path / 'repo'}")

    assert (ran.code, "web-cart" in ran.out) == (0, True)


def test_a_folder_that_no_longer_generates_an_app_keeps_the_gate_shut(cli, load, fleet, write, tmp_path):
    appset = web([{"git": {"repoURL": REPO, "revision": "main", "files": [{"path": "*.yaml"}]}}])
    load(appset)
    write({"name": "west", "server": server_of("west")}, name="repo/west.yaml")
    words = (*GATE, "--repo", f"{REPO}={tmp_path / 'repo'}")

    ran = cli("whatif", write(EAST), *words)

    assert (ran.code, "it deletes `web-east`" in ran.err) == (4, True)
    assert cli("preview", write(appset), *words).code == 3


@pytest.mark.parametrize(
    ("reply", "theirs"), [({}, "older than 0.2.0"), ({"format_version": 2, "argoview_version": "9.0"}, "9.0")]
)
@pytest.mark.parametrize(("command", "path"), [(["whatif"], "whatif/"), (["preview", "--render"], "plan/state/")])
def test_a_server_of_another_format_is_named_with_both_versions(cli, write, command, path, reply, theirs):
    with web_server() as server:
        server.pages[f"/api/v1/{path}"] = lambda _: (200, {"Content-Type": "application/json"}, json.dumps(reply))
        ran = cli(*command, write(web()), "--instance", "default", "--server", server.url)

    assert (ran.code, ran.out, len(ran.err.splitlines())) == (4, "", 1)
    assert f"argoview {version('argoview')} and the server is {theirs}," in ran.err
