"""`plan --comment`: with a real Gitea, and with stand-ins for GitHub and GitLab."""

import json
import os
import time
from contextlib import closing

import pytest

from argoview.cli.commenting import comment_on_rollout
from tests.support.ci_jobs import actions_variables, gitlab_variables, pull_request_event
from tests.support.forges import TOKEN, Forges, Pull, Repository, sha_of
from tests.support.manifests import REPO
from tests.support.plans import claim, commit_all, deploying, deployment, git, plain, run_plan, write_files

KEPT = {"shop/web.yaml": deployment()}
SHOP = KEPT | {"shop/ledger.yaml": claim()}
NEW_IMAGE = SHOP | {"shop/web.yaml": deployment("web:2")}
README = SHOP | {"README.md": "Hello"}
GATE = ("--fail-on", "data-loss")
STOPPED, FINE = "🛑 Merging this deletes PersistentVolumeClaim `shop/ledger`", "✅ Merging this deletes nothing"
FLEET = "acme/fleet"
on_both = pytest.mark.parametrize("job", ["github", "gitlab"], indirect=True)


@pytest.fixture(autouse=True)
def setenv(monkeypatch, settings, tmp_path):
    """Also takes away the variables of the CI that runs these tests."""
    settings.ARGOVIEW_HOME = tmp_path / "home"
    for name in [
        each for each in os.environ if each.startswith(("GITHUB_", "GH_", "GITLAB_", "GITEA_", "FORGEJO_", "CI_"))
    ]:
        monkeypatch.delenv(name)
    return lambda **variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]


def test_a_pull_request_on_gitea_has_one_comment_from_opening_to_rollout(
    cli, load, gitea, setenv, tmp_path, monkeypatch
):
    owner, clone = gitea.new_organisation(), write_files(tmp_path / "clone", SHOP)
    url, api = gitea.new_repository(owner, "fleet"), f"repos/{owner}/fleet"
    setenv(GIT_SSL_CAINFO=str(gitea.certificate), REQUESTS_CA_BUNDLE=str(gitea.certificate), GITEA_TOKEN=gitea.token)
    load(deploying("shop", SHOP))

    def push():
        commit_all(clone)
        git(clone, "push", "-q", gitea.signed_in(url), "main", "change")
        return git(clone, "rev-parse", "HEAD")

    def start_job(event, name="pull_request"):
        setenv(**actions_variables(tmp_path, gitea.url, f"{gitea.url}/api/v1", f"{owner}/fleet", event, name))

    def plan(head):
        start_job(pull_request_event(f"{owner}/fleet", 1, head))
        return cli("plan", clone, "--url", REPO, "--no-fetch", *GATE, "--comment").code

    def comments():
        return {each["id"]: each["body"] for each in gitea.api("GET", f"{api}/issues/1/comments")}

    def once_ready(path, **body):
        """Gitea takes in a push, and checks a request for conflicts, in the background."""
        deadline = time.monotonic() + 60
        while not (reply := gitea.http.post(f"{gitea.url}/api/v1/{api}/{path}", json=body, timeout=60)).ok:
            assert time.monotonic() < deadline, reply.text
            time.sleep(0.2)

    git(clone, "init", "-qb", "main")
    git(clone, "remote", "add", "origin", url)
    commit_all(clone)
    base = git(clone, "rev-parse", "HEAD")
    git(write_files(clone, README), "switch", "-qc", "change")
    opened = push()
    once_ready("pulls", title="Tidy up", head="change", base="main")
    assert (plan(opened), comments()) == (0, {})

    (clone / "shop/ledger.yaml").unlink()
    stopped = push()
    assert plan(stopped) == 3
    [(only, text)] = comments().items()
    assert STOPPED in text and f"({gitea.url}/{owner}/fleet/actions/runs/12) of {stopped} into `main`" in text
    assert "\ndelete PersistentVolumeClaim shop/ledger in default on in-cluster # REASON\n" in text

    write_files(clone, {"shop/web.yaml": deployment("web:2")})
    again = push()
    assert (plan(again), plan(stopped), list(comments())) == (3, 3, [only])
    assert all(each in comments()[only] for each in (STOPPED, "`web:2`", again))

    cli("plan", clone, "--url", REPO, "--no-fetch", *GATE, "--accept", "It has moved to RDS.")
    accepted = push()
    assert (plan(accepted), list(comments())) == (0, [only])
    text = comments()[only]
    assert f"{accepted} into `main`. The gate passes." in text and "**Accepted:** It has moved to RDS." in text

    once_ready("pulls/1/merge", Do="squash")
    merged = gitea.api("GET", f"{api}/pulls/1")["merge_commit_sha"]
    start_job({}, "push")
    git(clone, "fetch", "-q", gitea.signed_in(url), "main:refs/remotes/origin/main")
    monkeypatch.chdir(clone)
    for revision, code, words in ((base, 4, "1 not yet noticed"), (merged, 0, "has rolled out")):
        load(deploying("shop", KEPT, status={"sync": {"status": "Synced", "revision": revision}}))
        ran = cli("rollout", merged[:10], "--url", REPO, "--no-fetch", "--wait", "--timeout", "1s", "--comment")
        plan_part, rollout_part = comments()[only].split("\n\n<!-- argoview rollout -->\n\n---\n\n")
        assert (ran.code, plan_part, words in rollout_part) == (code, text, True), ran

    comment_on_rollout(merged[:10], "### Healthy")
    assert plan(accepted) == 0
    assert comments() == {only: f"{text}\n\n<!-- argoview rollout -->\n\n---\n\n### Healthy"}


class Job:
    """Runs the jobs of request 7."""

    def __init__(self, kind, forges, cli, setenv, folders):
        self.kind, self.forges, self._cli, self._setenv, self._folders = kind, forges, cli, setenv, folders
        self.pull = forges.repositories[0].pulls[0]
        self.start()

    def start(self, head="", event=None, name="pull_request", source=""):
        head, url, self.folder = head or self.pull.sha, self.forges.url, self._folders.mktemp("job")
        if self.kind == "gitlab":
            self._setenv(**gitlab_variables(url, FLEET, 7, head, self.pull.target), GITLAB_TOKEN=TOKEN)
        else:
            event = pull_request_event(FLEET, 7, head, self.pull.target, source) if event is None else event
            self._setenv(**actions_variables(self.folder, url, f"{url}/api/v3", FLEET, event, name), GITHUB_TOKEN=TOKEN)

    def push(self):
        self.pull.sha = sha_of(self.pull.sha)
        self.start()

    def plan(self, after, *flags):
        return run_plan(self._cli, self._folders.mktemp("plan"), SHOP, after, *GATE, "--comment", *flags)

    @property
    def texts(self):
        return [each.body for each in self.pull.comments]

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text()


@pytest.fixture
def job(request, cli, load, setenv, tmp_path_factory):
    load(deploying("shop", SHOP))
    with closing(Forges([Repository(FLEET, pulls=[Pull(7, "change")])])) as forges:
        yield Job(getattr(request, "param", "github"), forges, cli, setenv, tmp_path_factory)


@pytest.fixture
def clone(job, tmp_path):
    """Its branch `change` deletes the claim, and is the request's."""
    folder = write_files(tmp_path / "clone", SHOP)
    git(folder, "init", "-qb", "main")
    git(folder, "remote", "add", "origin", f"git@git.example.com:{FLEET}.git")
    commit_all(folder)
    git(folder, "switch", "-qc", "change")
    (folder / "shop/ledger.yaml").unlink()
    commit_all(folder)
    job.pull.sha = git(folder, "rev-parse", "HEAD")
    return folder


def is_adding(call):
    return call.command == "POST" and "graphql" not in call.route


@on_both
def test_its_own_comment_is_found_among_others_and_follows_each_push(job):
    assert (job.plan(README).code, job.texts) == (0, [])
    assert job.plan(KEPT).code == 3
    others = [job.pull.comments.pop().body, "Looks good", "Ship it"]
    for text in others:
        job.forges.comment(job.pull, text, author=5)
    job.plan(KEPT)
    assert job.texts == [*others, others[0]] and STOPPED in others[0]

    job.push()
    job.plan(README)

    assert job.texts[:-1] == others
    assert "✅ Merging this changes nothing" in job.texts[-1] and job.pull.sha in job.texts[-1]


@on_both
def test_a_job_for_what_the_request_once_was_leaves_the_comment(job):
    job.plan(KEPT)
    texts, once = job.texts, dict(vars(job.pull))

    for change in ({"sha": sha_of("forced")}, {"target": "release"}, {"is_open": False}):
        vars(job.pull).update(once | change)
        assert ("The comment is left as it is" in job.plan(NEW_IMAGE).err, job.texts) == (True, texts)


@pytest.mark.parametrize(("job", "is_newer"), [("github", False), ("gitlab", True)], indirect=["job"])
def test_two_jobs_that_add_at_once_leave_one_comment_with_the_newer_plan(job, is_newer):
    job.plan(NEW_IMAGE)
    other = job.pull.comments.pop().body

    def other_job_is_first(call):
        if is_adding(call):
            job.forges.comment(job.pull, other)
            job.pull.sha = sha_of("newer") if is_newer else job.pull.sha

    job.forges.intercept = other_job_is_first
    job.plan(KEPT)

    [text] = job.texts
    assert (FINE if is_newer else STOPPED) in text


def test_a_write_whose_reply_is_lost_is_not_doubled_and_a_rate_limit_is_waited_for(job):
    def intercept(call):
        if len(job.forges.calls) == 1:
            return call.reply(403, {}, Retry_After=0)
        return is_adding(call) and job.forges.comment(job.pull, call.body["body"]) and call.reply(502, {})

    job.forges.intercept = intercept

    assert ("has this plan" in job.plan(KEPT).err, len(job.texts)) == (True, 1)


def test_jobs_for_other_instances_or_with_other_names_have_their_own_comments(job, load, setenv):
    job.plan(KEPT)
    load(deploying("shop", SHOP), instance="prod")
    for _ in range(2):
        job.plan(NEW_IMAGE)  # the same options, but other instances are stored
        job.plan(NEW_IMAGE, "--instance", "prod")
    setenv(ARGOVIEW_COMMENT_NAME="eu")
    job.plan(NEW_IMAGE, "--instance", "prod")

    assert [STOPPED in each for each in job.texts] == [True, False, False, False]
    assert "for `prod`." in job.texts[2] and "for `eu`, `prod`." in job.texts[3]


def test_a_green_comment_does_not_outlast_a_commit_that_cannot_be_planned(job):
    job.plan(NEW_IMAGE)
    job.push()

    assert job.plan(KEPT | {".argoview-accept": "nonsense"}).code == 2
    [text] = job.texts
    assert "could not be planned" in text and job.pull.sha in text and "✅" not in text
    assert "could not be planned" in job.summary

    job.plan(NEW_IMAGE)
    assert [FINE in each for each in job.texts] == [True]


def test_a_fork_gets_the_summary_and_the_gate_still_decides(job):
    job.start(source="stranger/fleet")
    job.forges.intercept = lambda call: is_adding(call) and call.reply(403, {"message": TOKEN})

    ran = job.plan(KEPT)

    assert (ran.code, job.texts, STOPPED in job.summary) == (3, [], True)
    assert "answers 403; a fork's job" in ran.err and "`pull-requests: write`" in ran.err and TOKEN not in ran.err


@pytest.mark.parametrize(
    ("job", "variables", "said"),
    [
        ("gitlab", {"GITLAB_TOKEN": ""}, "`CI_JOB_TOKEN` cannot write notes"),
        ("gitlab", {"CI_MERGE_REQUEST_EVENT_TYPE": "merge_train"}, "This job is a merge queue's"),
        ("gitlab", {"CI_MERGE_REQUEST_IID": ""}, "works only in the job of a pull or merge request"),
        ("github", {"GITHUB_EVENT_PATH": ""}, "works only in the job of a pull or merge request"),
        ("github", {"GITHUB_API_URL": ""}, "pass GITHUB_API_URL"),
        ("github", {"ARGOVIEW_COMMENT_TOKEN": "expired"}, "answers 401; set ARGOVIEW_COMMENT_TOKEN to"),
    ],
    indirect=["job"],
)
def test_where_it_cannot_comment_it_says_why_and_passes(job, setenv, variables, said):
    setenv(**variables)

    ran = job.plan(NEW_IMAGE)

    assert (ran.code, job.texts) == (0, [])
    assert said in ran.err


@pytest.mark.parametrize("job", ["gitlab"], indirect=True)
def test_a_merged_results_pipeline_of_a_fork_names_the_requests_own_commit(job, setenv):
    setenv(CI_COMMIT_SHA=sha_of("merge"), CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=job.pull.sha, CI_PROJECT_PATH="ana/fleet")

    job.plan(KEPT)

    assert f"/-/jobs/9001) of {job.pull.sha} into `main`" in job.texts[0]


def test_the_branch_is_the_requests_target_in_the_jobs_own_repository(job, cli, clone):
    """No app follows `release`, so a merge into it deletes nothing."""
    git(clone, "branch", "release", "main")
    job.pull.target = "release"

    def code(*flags):
        return cli("plan", clone, "--url", REPO, "--no-fetch", *GATE, *flags).code

    job.start()
    assert (code() != 3, code("--branch", "main")) == (True, 3)
    job.start(event={"merge_group": {"base_ref": "refs/heads/release", "head_sha": job.pull.sha}}, name="merge_group")
    assert (code("--comment") != 3, job.forges.calls) == (True, [])
    git(clone, "remote", "set-url", "origin", REPO)
    assert code() == 3


def test_a_checkout_without_the_requests_commit_is_not_taken_for_it(job, cli, clone):
    words = "plan", clone, "--url", REPO, "--no-fetch", *GATE, "--comment"
    job.start(name="pull_request_target")
    assert cli(*words).code == 3
    git(clone, "switch", "-q", "main")

    ran = cli(*words)
    assert (ran.code, "checks out the base" in ran.err) == (2, True)
    job.start()
    assert "lacks the request's commit" in cli(*words).err
    assert ["could not be planned" in each for each in job.texts] == [True]


@pytest.mark.parametrize("job", ["gitlab"], indirect=True)
def test_text_from_git_stays_text(job):
    lines = "\n/merge\r/close\n@ana\n\n<!-- argoview rollout -->\n\n```\n"
    job.plan(SHOP | {"shop/flags.yaml": plain("ConfigMap", "flags", data={"a": "b", lines: lines})})
    [plan] = job.texts
    job.pull.merged_as = sha_of("merged")

    comment_on_rollout(job.pull.merged_as, "Failed:\n/approve")

    [text] = job.texts
    assert text.startswith(plan) and text.endswith("\n /approve")
    live = [
        each for each in plan.splitlines()[1:] if any(word in each for word in ("/merge", "/close", "@ana", "<!--"))
    ]
    assert live and all(each.startswith("  +") for each in live)


def test_a_large_plan_and_rollout_are_cut_to_each_limit_with_a_link(job, setenv):
    def large(at):
        return plain("ConfigMap", f"m{at}", data={f"k{line}": f"{at} {'漢' * 280}" for line in range(10)})

    setenv(ARGOVIEW_PLAN_URL="https://ci.example.com/plan (1).html")
    (job.folder / "summary.md").write_text("x" * 900_000)
    job.plan(KEPT | {f"shop/m{at}.yaml": large(at) for at in range(25)})
    [plan] = job.texts
    job.pull.merged_as = sha_of("merged")
    comment_on_rollout(job.pull.merged_as, "- an app is healthy\n" * 5000)

    assert STOPPED in plan and "See [the whole plan](https://ci.example.com/plan%20%281%29.html)." in plan
    assert STOPPED in job.summary and 1_000_000 < len(job.summary.encode()) <= 1024 * 1024
    [text] = job.texts
    assert text.startswith(plan) and text.endswith("healthy") and 65_000 < len(text) <= 65_536
    assert f"cut off.** See [the job]({job.forges.url}/{FLEET}/actions/runs/9001)" in text


@on_both
def test_a_rollout_adds_a_comment_only_to_a_merged_request_that_has_none(job, capsys):
    comment_on_rollout(job.pull.sha, "Too early")
    assert (job.texts, "No merged request" in capsys.readouterr().err) == ([], True)
    job.pull.merged_as = sha_of("merged")

    for state in ("Syncing", "Healthy"):
        comment_on_rollout(job.pull.merged_as, state)
    job.forges.intercept = lambda call: call.reply(500, {})
    comment_on_rollout(job.pull.merged_as, "Lost")

    assert [each.partition("rollout -->")[2] for each in job.texts] == ["\n\nHealthy"]
    assert "warning: the comment was not written" in capsys.readouterr().err


def test_one_run_gives_the_log_the_comment_and_the_artifacts(job, tmp_path):
    files = [tmp_path / "out" / name for name in ("plan.json", "plan.html", "plan.md")]

    ran = job.plan(KEPT, "-o", "json", *(f"--save={each}" for each in files))

    as_json, as_html, as_markdown = (each.read_text() for each in files)
    assert (ran.code, json.loads(ran.out)["resources"][0]["name"], as_json) == (3, "ledger", ran.out)
    assert as_html.lower().startswith("<!doctype html") and "shop/ledger" in as_html
    assert STOPPED in as_markdown and as_markdown.strip() in job.texts[0]


@pytest.mark.parametrize(("flag", "said"), [("--save=plan.txt", "must end in .json"), ("--accept=Meant", "not both")])
def test_options_that_cannot_work_are_refused(job, flag, said):
    ran = job.plan(KEPT, flag)

    assert (ran.code, ran.out, said in ran.err) == (2, "", True)
