"""The bound on clones, and what a killed git leaves in one."""

import gc
import os
import signal

import pytest

from decisions.git import clone_cache
from decisions.git.remotes import Remotes
from tests.support.installation import Installation
from tests.support.plans import commit_all, git, write_files
from tests.support.processes import NeverEnding


def repository(folder):
    write_files(folder, {"a.txt": folder.name})
    git(folder, "init", "-qb", "main")
    commit_all(folder)
    return folder.as_uri()


def test_the_clone_that_was_used_longest_ago_goes_unless_it_is_in_use(tmp_path, monkeypatch):
    cache, trees, clones = tmp_path / "cache", {}, {}
    for age, name in enumerate("abc"):
        url = repository(tmp_path / name)
        trees[name] = Remotes([url], cache).tree(url, "main")
        [clones[name]] = set(cache.iterdir()) - set(clones.values())
        os.utime(clones[name], (age, age))
    del trees["b"], trees["c"]
    gc.collect()
    monkeypatch.setattr(clone_cache, "MAX_BYTES", 2.5 * clone_cache._size(clones["a"]))

    Remotes([url], cache).tree(url, "main")

    assert set(cache.iterdir()) == {clones["a"], clones["c"]}
    assert trees["a"].read("a.txt") == b"a"


def test_a_fetch_clears_what_a_killed_one_left(tmp_path):
    url = repository(tmp_path / "a")
    Remotes([url], tmp_path / "cache").tree(url, "main")
    [clone] = (tmp_path / "cache").iterdir()
    left = [clone / "shallow.lock", clone / "objects/pack/tmp_pack_1"]
    for each in left:
        each.touch()
    write_files(tmp_path / "a", {"a.txt": "new"})
    commit_all(tmp_path / "a")

    assert Remotes([url], tmp_path / "cache").tree(url, "main").read("a.txt") == b"new"
    assert not any(each.exists() for each in left)


@pytest.mark.skipif(signal.getsignal(signal.SIGINT) == signal.SIG_IGN, reason="Ctrl-C is ignored in a background job")
def test_ctrl_c_ends_a_plan_and_its_git(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "bin").mkdir()
    argoview, program = Installation(tmp_path), NeverEnding(tmp_path / "bin/git")
    plan = argoview.start("argoview", "plan", "--base", "HEAD", PATH=f"{tmp_path}/bin:{argoview.env['PATH']}")
    program.wait_for_start()

    plan.signal(signal.SIGINT)

    assert program.has_ended()
    assert (plan.popen.wait(60), "Traceback" in plan.output) == (130, False)
