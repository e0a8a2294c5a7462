"""Builds on a machine that cannot confine them. The calls really fail: a seccomp filter sees to that."""

import json
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.render.confinement import confinement_gap, handling_gaps
from decisions.render.programs import Program, run_program
from decisions.service import plan_runner
from tests.support.failing_call import CALLS, make_fail, without
from tests.support.installation import Site
from tests.support.manifests import REPO
from tests.support.plans import deploying, plain, repository_with_branch, write_files
from tests.support.processes import eventually, free_port, program
from tests.support.rendering import chart

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(confinement_gap()), reason="these tests take away what this machine lacks"),
]
BASH = Program("bash", "/bin/bash", "")
BEFORE, AFTER = chart(at="shop/", data="{a: b}"), chart(at="shop/", data="{a: c}")
APP = deploying("shop", {"shop/map": plain("ConfigMap", "shop-web")})


def lacking(call, work):
    """Does the work on a thread where the call fails."""
    with ThreadPoolExecutor(1, initializer=make_fail, initargs=[call]) as thread:
        return thread.submit(work).result()


@pytest.fixture(autouse=True)
def helm(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(program("helm")).parent), prepend=":")


@pytest.mark.parametrize("call", CALLS)
def test_a_program_does_not_start_if_any_call_fails(tmp_path, call):
    with pytest.raises(Unknown, match=f"cannot be confined.*{call}: Function not implemented"):
        lacking(call, lambda: run_program(BASH, ["-c", ": > ran"], tmp_path))

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "value"), [("machine", "riscv64"), ("system", "Darwin")])
def test_another_system_or_architecture_is_named(monkeypatch, name, value):
    monkeypatch.setattr(platform, name, lambda: value)

    assert value in confinement_gap()


def test_the_guard_that_is_left_still_holds(tmp_path, server):
    (tmp_path / "build").mkdir()
    (tmp_path / "outside").write_text("a")
    scripts = {
        "PR_SET_SECCOMP": f"read a < {tmp_path}/outside",
        "landlock_create_ruleset": f": < /dev/tcp/127.0.0.1/{server.server_port}",
    }

    for call, script in scripts.items():
        with handling_gaps(lambda gap: None), pytest.raises(ArgoError, match="Permission denied"):
            lacking(call, lambda script=script: run_program(BASH, ["-c", script], tmp_path / "build"))


def test_plan_says_once_what_is_missing_and_goes_on(argoview, tmp_path):
    argoview.load(APP)
    folders = write_files(tmp_path / "after", AFTER), "--before", write_files(tmp_path / "before", BEFORE)
    command = [*without("landlock_create_ruleset"), "argoview", "plan", *folders, "--url", REPO, "--no-fetch"]

    done = subprocess.run(command, env=argoview.env, capture_output=True, text=True)

    assert (done.returncode, "+ data.a: c" in done.stdout) == (0, True)
    assert [line for line in done.stderr.splitlines() if "confined" in line] == [
        "warning: builds are not confined here, so render only what you trust: Landlock, which keeps it from other "
        "files, is not available (landlock_create_ruleset: Function not implemented)"
    ]


@pytest.mark.parametrize(("files", "warnings"), [(AFTER, 1), ({"shop/map.yaml": plain("ConfigMap", "shop")}, 0)])
def test_preview_warns_only_if_it_runs_a_program(cli, settings, tmp_path, monkeypatch, files, warnings):
    settings.ARGOVIEW_HOME = tmp_path / "home"
    template = {"metadata": {"name": "shop"}, "spec": APP["spec"]}
    spec = {"generators": [{"list": {"elements": [{}]}}], "template": template}
    write_files(tmp_path, {"set.yaml": plain("ApplicationSet", "set", api_version=APP["apiVersion"], spec=spec)})
    repo = f"{REPO}={write_files(tmp_path / 'repo', files)}"
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")

    ran = cli("preview", tmp_path / "set.yaml", "--render", "--no-fetch", "--repo", repo)

    assert ("ConfigMap" in ran.out, ran.err.count("not confined")) == (True, warnings)


@pytest.fixture
def planned(api, load, settings, tmp_path, monkeypatch):
    """Plans a branch as the server's thread and Celery's task do, where a call fails. Gives the API's reply."""
    for name, value in repository_with_branch(tmp_path / "repository", BEFORE, AFTER).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "instances.yaml").write_text(json.dumps({"repositories": [{"url": REPO, "render": True}]}))
    settings.ARGOVIEW_CONFIG, settings.ARGOVIEW_HOME = str(tmp_path / "instances.yaml"), tmp_path / "home"
    load(APP)

    def run():
        link = api.client.post("/plans/", {"url": REPO, "revision": "change"}).url
        plan_runner.run_waiting_plans()
        return api.json(link.lstrip("/"))

    return run


def test_the_operator_can_allow_unconfined_builds_and_the_log_says_so(planned, settings, monkeypatch, caplog):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    settings.ARGOVIEW_RENDER_UNCONFINED = True

    assert [row["action"] for row in planned()["plan"]["resources"]] == ["update"]
    assert caplog.text.count("not confined") == 1


def test_a_guard_that_fails_only_once_the_plan_is_under_way_ends_it(planned, monkeypatch):
    machines = iter([platform.machine()] * 2)
    monkeypatch.setattr(platform, "machine", lambda: next(machines, "riscv64"))

    run = planned()

    assert (run["state"], run["branch"], "riscv64" in run["problem"]) == ("failed", "main", True)


def test_a_server_renders_no_repository_and_gives_the_cause_and_the_remedy(argoview, tmp_path):
    argoview.configure(repositories=[{"url": REPO, "render": True}])
    argoview.env |= repository_with_branch(tmp_path / "repository", BEFORE, AFTER)
    port = free_port()
    site = Site(argoview.start(*without("landlock_restrict_self"), "argoview", "serve", "--port", port), port)
    site.get("/plans/")
    form = {"url": REPO, "revision": "change", "csrfmiddlewaretoken": site.http.cookies["argoview_csrf"]}
    link = site.http.post(f"{site.url}/plans/", form, allow_redirects=False).headers["Location"]

    eventually(lambda: "There is no plan" in site.get(link).text)

    for text in (site.get(link).text, site.process.output):
        assert "landlock_restrict_self: Function not implemented" in text
        assert "ARGOVIEW_RENDER_UNCONFINED=true" in text
    assert not (tmp_path / "home" / "cache" / "plans").exists()


def test_the_demo_has_its_plan_without_landlock(argoview, tmp_path):
    port = free_port()
    command = [*without("landlock_create_ruleset"), "argoview", "demo", "--port", port]
    site = Site(argoview.start(*command, TMPDIR=str(tmp_path)), port)

    outcome = eventually(lambda: re.search(r"/plans/[^/]+/outcome/", site.get("/plans/").text) or False)[0]
    assert "PersistentVolumeClaim" in site.get(outcome).text
