"""Runs the commands of docs/tutorial.md and the example of docs/plan.md, and expects the output that the pages show."""

import doctest
import re
import subprocess

from tests.inventory.sources.record import FILES
from tests.support.manifests import REPO
from tests.support.plans import commit_all, git, write_files
from tests.support.processes import eventually
from tests.test_docs import ROOT, code_blocks, section


def run(script, folder, env):
    """Gives what a terminal would show: each line of the script, followed by its output."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
    return subprocess.run(["bash", "-v"], input=script, cwd=folder, env=env | {"PYTHONUNBUFFERED": "1"}, **options)


def replay(text, folder, env):
    """In the text's `console` block, `...` stands for any output."""
    (session,) = code_blocks(text, "console")
    shown = re.sub(r"(?m)^\$ ", "", session)

    printed = run("".join(re.findall(r"(?m)^\$ (.*\n)", session)), folder, env).stdout

    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed


def start_server(argoview, text):
    """Starts the server that the text's `sh` block ends with, on a free port."""
    _, command, *words = code_blocks(text, "sh")[0].splitlines()[-1].split()
    return argoview.serve(*words, command=command)


def test_the_demo_answers_as_shown(argoview, tmp_path):
    argoview.env["TMPDIR"] = str(tmp_path)
    text = section("tutorial.md", "Try the demo")

    site = start_server(argoview, text)

    replay(text.replace("http://127.0.0.1:8000", site.url), tmp_path, argoview.env)


def test_a_token_leads_to_a_gated_change(argocd, argoview, tmp_path):
    """`argocd` is what a real one answered while it deployed `FILES`. test_ci.py runs the last section."""

    def here(text):
        instance = argocd.url.removeprefix("http://").replace(":", "-")
        return text.replace("https://argocd.example.com", argocd.url).replace("argocd.example.com", instance)

    argocd.drop("applications", "by-hand")
    clone = write_files(tmp_path / "fleet", FILES)
    git(clone, "init", "-q", "-b", "main")
    git(clone, "remote", "add", "-m", "main", "origin", REPO)
    commit_all(clone)
    git(clone, "update-ref", "refs/remotes/origin/main", "main")
    connect = here(section("tutorial.md", "Connect your Argo CD"))

    site = start_server(argoview, connect)
    eventually(lambda: site.column("state", "instances/") == ["ok"])
    replay(connect, tmp_path, argoview.env)
    replay(here(section("tutorial.md", "Plan a change")), clone, argoview.env)


def test_the_example_of_a_preview_is_real(argoview):
    replay(section("plan.md", "What to run"), ROOT, argoview.env)
