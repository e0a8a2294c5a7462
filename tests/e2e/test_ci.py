"""The action and the GitLab template: what they fetch, what they run, and what that plan then says."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.inventory.sources.record import FILES
from tests.support.argocd import TOKEN
from tests.support.manifests import REPO
from tests.support.plans import commit_all, git, plain, write_files
from tests.support.processes import TOOLS, program
from tests.support.runners import ACTION, ROOT, TEMPLATE, Runner
from tests.test_docs import PAGES, code_blocks, section, words_in_backticks

URL = "https://argocd.example.com"
INPUTS = {"argocd": URL, "argocd-token": TOKEN}
QUEUE = "gh-readonly-queue/main/pr-8"


def add_commits(folder, branch, count):
    commit = f"commit refs/heads/{branch}\ncommitter a <> 1900000000 +0000\ndata 0\n"
    stream = f"{commit}from refs/heads/{branch}^0\n{commit * (count - 1)}"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, cwd=folder, check=True)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """`tidy-up` drops a claim, and `main` has moved on by 60 commits. In the queue, another request is behind it."""
    folder = write_files(tmp_path_factory.mktemp("origin"), FILES)
    git(folder, "init", "-q", "-b", "main")
    commit_all(folder)
    add_commits(folder, "main", 400)
    git(folder, "switch", "-q", "-c", "tidy-up")
    (folder / "shop/claim.yaml").unlink()
    commit_all(folder)
    add_commits(folder, "main", 60)
    git(folder, "switch", "-q", "-c", QUEUE, "main")
    git(folder, "merge", "-q", "--no-edit", "tidy-up")
    git(folder, "update-ref", "refs/pull/7/merge", "HEAD")
    write_files(folder, {"flags/flags.yaml": plain("ConfigMap", "flags", data={"on": "yes"})})
    commit_all(folder)
    return folder


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def really(cli, argocd, runner, monkeypatch):
    """Runs the job's last command in this process, on the recorded Argo CD, with no forge to write to."""

    def run(job, *more):
        assert job.code == 0, job.log
        argocd.drop("applications", "by-hand")
        git(runner.checkout, "remote", "set-url", "origin", REPO)
        monkeypatch.chdir(runner.checkout)
        line = " ".join(job.calls[-1]).replace(URL, argocd.url)
        return cli(*line.split(), "--default-branch", "main", *more)

    return run


def pull_request(runner, origin, inputs=INPUTS, source="acme/fleet", **github):
    event = {"pull_request": {"head": {"sha": git(origin, "rev-parse", "tidy-up"), "repo": {"full_name": source}}}}
    github = {"event_name": "pull_request", "base_ref": "main", "head_ref": "tidy-up"} | github
    return runner.action(inputs, event, **{"sha": git(origin, "rev-parse", "refs/pull/7/merge")} | github)


def fetched(runner):
    return git(runner.checkout, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin").split()


def test_the_tutorials_workflow_stops_a_pull_request_from_a_shallow_checkout(runner, origin, really):
    text = section("tutorial.md", "Gate every pull request")
    inputs = yaml.safe_load(*code_blocks(text, "yaml"))["jobs"]["argoview"]["steps"][-1]["with"]
    runner.check_out(origin, "refs/pull/7/merge")

    job = pull_request(runner, origin, inputs | {"argocd-token": TOKEN})
    ran = really(job, "-o", "markdown")

    plan = f"plan --branch main --fail-on data-loss --save {runner.temp}/argoview/plan.html --comment --argocd {URL}"
    assert job.calls == [["tools", "install", "--argocd", URL], plan.split()]
    assert (job.env["ARGOCD_AUTH_TOKEN"], job.env["ARGOVIEW_COMMENT_TOKEN"]) == (TOKEN, "own")
    assert job.env["ARGOVIEW_PLAN_URL"] == "https://github.com/acme/fleet/actions/runs/9#artifacts"
    assert fetched(runner) == ["main", "tidy-up"]
    assert git(runner.checkout, "rev-parse", "--is-shallow-repository") == "true"
    assert ran.code == 3 and code_blocks(text, "markdown")[0] in ran.out


def test_it_deepens_past_an_older_common_ancestor(runner, tmp_path):
    """Taken as the merge base, the first commit would make the claim look like main's new file, and keep it."""
    origin = write_files(tmp_path / "origin", {"README.md": "fleet"})
    git(origin, "init", "-q", "-b", "main")
    commit_all(origin)
    git(origin, "switch", "-q", "-c", "old")
    commit_all(origin, "on an old branch")
    git(origin, "switch", "-q", "main")
    commit_all(write_files(origin, FILES))
    git(origin, "branch", "tidy-up")
    fork_point = git(origin, "rev-parse", "main")
    add_commits(origin, "main", 60)
    git(origin, "merge", "-q", "--no-edit", "old")
    git(origin, "update-ref", "refs/pull/7/merge", "tidy-up")
    runner.check_out(origin, "tidy-up")

    assert pull_request(runner, origin).code == 0
    assert git(runner.checkout, "merge-base", "origin/main", "HEAD") == fork_point


def test_a_queues_entry_does_not_answer_for_the_one_ahead(runner, origin, really):
    commit, ahead = git(origin, "rev-parse", QUEUE, f"{QUEUE}^").split()
    runner.check_out(origin, QUEUE)
    event = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": ahead}}

    job = runner.action(INPUTS, event, event_name="merge_group", sha=commit, ref=f"refs/heads/{QUEUE}")
    ran = really(job)

    assert job.calls[-1][:5] == ["plan", "--branch", "main", "--base", ahead]
    assert ran.code == 0 and "flags" in ran.out and "ledger" not in ran.out, ran


def test_an_app_is_unknown_if_the_entry_ahead_removes_one_of_its_objects(runner, origin, really):
    commit, ahead = git(origin, "rev-parse", QUEUE, f"{QUEUE}^").split()
    runner.check_out(origin, QUEUE)
    (runner.checkout / "shop/service.yaml").unlink()
    event = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": ahead}}

    ran = really(runner.action(INPUTS, event, event_name="merge_group", sha=commit, ref=f"refs/heads/{QUEUE}"))

    assert ran.code == 4 and "ledger" in ran.out + ran.err, ran


def test_a_push_follows_the_rollout_of_all_its_commits(runner, origin):
    commit, before = git(origin, "rev-parse", "main", "main~55").split()
    runner.check_out(origin, "main")
    runner.env["STATUS"] = "1"
    inputs = {"server": "https://argoview.example.com", "server-token": "t", "comment": "false"}

    job, first = (
        runner.action(inputs, {"before": each}, event_name="push", sha=commit, ref="refs/heads/main")
        for each in (before, "0" * 40)
    )

    rollout = f"rollout {commit} --since {before} --wait --timeout 15m --server https://argoview.example.com"
    assert (job.code, job.calls[-1], job.env["ARGOVIEW_TOKEN"]) == (1, rollout.split(), "t")
    assert git(runner.checkout, "cat-file", "-t", before) == "commit"
    assert first.calls[-1][:3] == ["rollout", commit, "--wait"]


def test_the_workflow_for_a_server_needs_a_permission_and_no_secret(runner, origin):
    workflow = yaml.safe_load(*code_blocks(section("ci.md", "GitHub"), "yaml"))
    inputs = workflow["jobs"]["argoview"]["steps"][-1]["with"]
    runner.check_out(origin, "refs/pull/7/merge", depth=0)

    without = pull_request(runner, origin, inputs)
    runner.env["ACTIONS_ID_TOKEN_REQUEST_URL"] = "https://github.invalid/token?api-version=2.0"
    job = pull_request(runner, origin, inputs)

    assert workflow["permissions"]["id-token"] == "write"
    assert (without.code, without.calls) == (4, []) and "id-token: write" in without.log
    assert (job.code, job.env["ARGOVIEW_TOKEN"], job.calls[-1][-2:]) == (0, "", ["--server", inputs["server"]])


def test_inputs_are_words_and_never_commands(runner, origin):
    runner.check_out(origin, "refs/pull/7/merge", depth=0)
    inputs = {"plan-args": "--url $(date)\n*", "fail-on": "none", "render-branches": "true", "install-tools": "false"}

    (call,) = pull_request(runner, origin, INPUTS | inputs).calls

    assert call[-3:] == ["--url", "$(date)", "*"]
    assert "--render-branches" in call and "--fail-on" not in call
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_programs_that_cannot_be_fetched_fail_the_job_after_the_plan(runner, origin):
    runner.check_out(origin, "refs/pull/7/merge", depth=0)
    runner.env["TOOLS_STATUS"] = "1"

    job = pull_request(runner, origin)

    assert (job.code, job.calls[-1][0]) == (4, "plan")


def test_a_job_that_cannot_check_the_request_fails(runner, origin):
    runner.check_out(origin, "refs/pull/7/merge")
    jobs = {
        "from a fork gets no secrets": pull_request(runner, origin, {"argocd": URL}, source="ana/fleet"),
        "give one address": pull_request(runner, origin, {}),
        "must be true or false": pull_request(runner, origin, INPUTS | {"comment": "yes"}),
        "not on pull_request_target": pull_request(runner, origin, event_name="pull_request_target"),
        "but this job is for": pull_request(runner, origin, sha="1" * 40),
    }

    assert [words for words, job in jobs.items() if not job.code or job.calls or words not in job.log] == []


@pytest.mark.parametrize(("depth", "code"), [(1, 4), (0, 0)])
def test_without_credentials_it_needs_the_whole_history(runner, origin, tmp_path, depth, code):
    runner.check_out(origin, "refs/pull/7/merge", depth)
    git(runner.checkout, "remote", "set-url", "origin", (tmp_path / "out-of-reach").as_uri())

    job = pull_request(runner, origin)

    assert (job.code, "fetch-depth: 0" in job.log, not job.calls) == (code, bool(code), bool(code))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """argoview's repository, as far as the template needs it."""
    folder = tmp_path_factory.mktemp("source")
    (folder / "deploy").mkdir()
    for name in ("deploy/ci.sh", "requirements-dev.txt"):
        shutil.copy(ROOT / name, folder / name)
    git(folder, "init", "-q", "-b", "VERSION")
    commit_all(folder)
    return folder


@pytest.fixture
def pipeline(runner, origin, source):
    def run(ref, kind, **more):
        runner.check_out(origin, ref, depth=20)
        request = {"PROJECT_ID": "1", "SOURCE_PROJECT_ID": "1", "EVENT_TYPE": kind}
        request |= {"TARGET_BRANCH_NAME": "main", "SOURCE_BRANCH_NAME": "tidy-up"}
        variables = yaml.safe_load(*code_blocks(section("ci.md", "GitLab"), "yaml"))["variables"]
        variables |= {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items() if kind}
        variables |= {"ARGOVIEW_SOURCE": source.as_uri(), "ARGOCD_AUTH_TOKEN": TOKEN, "CI_PROJECT_ID": "1"}
        variables |= {"CI_PIPELINE_SOURCE": "merge_request_event" if kind else "push"}
        return runner.template(**variables | {"CI_COMMIT_SHA": git(origin, "rev-parse", ref)} | more)

    return run


def test_the_template_stops_a_merge_request(pipeline, really):
    ran = really(pipeline("tidy-up", "detached"))

    assert ran.code == 3 and "shop/ledger" in ran.out


def test_the_template_plans_a_train_against_the_request_ahead(pipeline, origin):
    ahead = git(origin, "rev-parse", f"{QUEUE}^")

    job = pipeline(QUEUE, "merge_train", CI_MERGE_REQUEST_TARGET_BRANCH_SHA=ahead)

    assert job.calls[-1][:5] == ["plan", "--branch", "main", "--base", ahead]


def test_the_template_follows_a_push(pipeline, origin):
    commit, before = git(origin, "rev-parse", "main", "main~2").split()

    job = pipeline("main", "", CI_COMMIT_BRANCH="main", CI_COMMIT_BEFORE_SHA=before)

    assert job.calls[-1][:4] == ["rollout", commit, "--since", before]


@pytest.mark.parametrize(("stored", "sent"), [("", "the.jobs.own"), ("argoview_stored", "argoview_stored")])
def test_the_template_sends_a_server_the_jobs_token_unless_one_is_stored(pipeline, stored, sent):
    [(name, wanted)] = TEMPLATE[".argoview"]["id_tokens"].items()
    variables = {"ARGOVIEW_ARGOCD": "", "ARGOVIEW_SERVER": "https://argoview.example.com", name: "the.jobs.own"}

    job = pipeline("tidy-up", "detached", **variables, ARGOVIEW_TOKEN=stored)

    assert (wanted, job.env["ARGOVIEW_TOKEN"]) == ({"aud": "$ARGOVIEW_SERVER"}, sent)


def test_the_template_fails_in_a_fork(pipeline):
    job = pipeline("tidy-up", "detached", CI_PROJECT_ID="2")

    assert (job.code, job.calls) == (4, []) and "in the parent project" in job.log


def test_actionlint_accepts_every_workflow_of_the_docs_and_the_actions_steps(tmp_path):
    actionlint = program(str(TOOLS.parent / "actionlint/bin/actionlint"), "actionlint")
    blocks = [each for text in PAGES.values() for each in code_blocks(text, "yaml") if "runs-on:" in each]
    workflows = [each.replace("OWNER/argoview@VERSION", "./") for each in blocks]
    # It does not look into a composite action's steps, so they are given as a workflow with the same inputs.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows.append(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}))
    workflows.append(workflows[0].replace("argocd-token:", "mistyped:"))
    write_files(tmp_path, {f".github/workflows/{at}.yaml": each for at, each in enumerate(workflows)})
    shutil.copy(ROOT / "action.yml", tmp_path)
    git(tmp_path, "init", "-q")

    ran = subprocess.run([actionlint, "-oneline"], cwd=tmp_path, capture_output=True, text=True)

    assert len(blocks) >= 3
    assert ['input "mistyped"' in each for each in ran.stdout.splitlines()] == [True], ran.stdout + ran.stderr


def test_every_input_and_variable_is_documented():
    table = section("ci.md", "Inputs")
    variables = set(re.findall(r"ARGOVIEW_\w+", (ROOT / "deploy/ci.sh").read_text()))

    assert [name for name in ACTION["inputs"] if f"`{name}`" not in table] == []
    assert variables - words_in_backticks(table) == {"ARGOVIEW_HOME", "ARGOVIEW_PLAN_FILE", "ARGOVIEW_PLAN_URL"}
