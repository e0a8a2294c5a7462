import os
import resource
import sys
from pathlib import Path

import pytest

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.render import cache, programs
from decisions.render.confinement import confinement_gap
from decisions.render.fetching import FetchPolicy
from decisions.render.programs import Program, run_program
from decisions.render.renderer import SourceRenderer
from tests.support.processes import eventually
from tests.support.rendering import chart, config_map, names

SHELL = Program("sh", "/bin/sh", "")


def test_a_job_that_fails_leaves_the_others_and_all_are_counted(repo):
    repo.write(chart(at="good/") | chart(at="bad/", data='{{ fail "no" }}'))
    sources = [{"path": "good"}, {"path": "bad"}, {"path": "good"}, {"plugin": {}}, {"path": "good", "helm": 1}]
    steps = []

    with SourceRenderer(repo.cache, FetchPolicy()) as renderer:
        outcomes = renderer.render_all([repo.job(each) for each in sources], lambda *step: steps.append(step))

    assert [type(each).__name__ for each, _ in outcomes] == [
        "Rendered",
        "ArgoError",
        "Rendered",
        "NeedsPlugin",
        "ArgoError",
    ]
    assert steps == [(done, 5) for done in range(1, 6)]


def test_a_missing_program_is_unknown(repo, monkeypatch):
    repo.write(chart())
    monkeypatch.setenv("PATH", str(repo.root))

    found = repo.render({"path": "."})

    assert isinstance(found, Unknown) and "helm program is not on PATH" in found.reason


def test_the_cache_is_private_follows_the_content_and_survives_damage(repo):
    repo.write({"a.yaml": config_map("a")})
    repo.render({"path": "."})
    [entry] = (repo.cache / "renders").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b'"a"', b'"x"'))

    assert (names(repo.render({"path": "."})), entry.parent.stat().st_mode & 0o777) == (["a"], 0o700)
    repo.write({"a.yaml": config_map("b")})
    assert names(repo.render({"path": "."})) == ["b"]


def test_the_cache_keeps_to_its_size(repo, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 150)
    for name in "abc":
        repo.write({"a.yaml": config_map(name)})
        repo.render({"path": "."})

    assert len(list((repo.cache / "renders").iterdir())) == 1


def test_a_failed_write_to_the_cache_leaves_nothing(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        cache.DiskCache(tmp_path).put("key", bytes(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert list(tmp_path.iterdir()) == []


def test_the_draft_of_a_killed_write_goes_and_that_of_a_running_one_stays(tmp_path):
    for name in ("killed", "running"):
        (tmp_path / f".draft-{name}").touch()
    os.utime(tmp_path / ".draft-killed", (0, 0))
    entries = cache.DiskCache(tmp_path)

    entries.put("key", b"")
    entries.trim()

    assert {each.name for each in tmp_path.iterdir()} == {"key", ".draft-running"}


def test_a_program_gets_none_of_our_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")

    assert b"hunter2" not in run_program(SHELL, ["-c", "set"], tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_time_limit_ends_what_the_program_started(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "LIMITS", programs.LIMITS._replace(seconds=0.5))

    with pytest.raises(LimitExceeded, match="took more than"):
        run_program(SHELL, ["-c", "/bin/sleep 30 & echo $! > pid; wait"], tmp_path)

    def has_ended():
        command = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline")
        assert not command.exists() or not command.read_bytes()

    eventually(has_ended, seconds=5)


def test_a_crash_of_gos_runtime_is_no_error_of_the_source(tmp_path):
    with pytest.raises(LimitExceeded, match="crashed"):
        run_program(SHELL, ["-c", "echo 'SIGSEGV: segmentation violation' >&2; exit 2"], tmp_path)


@pytest.mark.parametrize(("limit", "why"), [("output_bytes", "writes more"), ("memory_bytes", "of memory")])
def test_a_chart_that_grows_too_large_is_unknown(repo, monkeypatch, limit, why):
    if limit == "memory_bytes" and sys.platform != "linux":
        pytest.skip("only Linux limits memory")
    size, most = (2**21, 2**20) if limit == "output_bytes" else (2**29, 2**28)
    monkeypatch.setattr(programs, "LIMITS", programs.LIMITS._replace(**{limit: most}))
    repo.write(chart(data=f'{{a: {{{{ repeat {size} "a" }}}} }}'))

    found = repo.render({"path": "."})

    assert isinstance(found, LimitExceeded) and why in found.reason


@pytest.mark.skipif(bool(confinement_gap()), reason="this machine cannot confine a program")
def test_the_kernel_keeps_a_program_from_other_files_and_the_network(tmp_path, server):
    (tmp_path / "build").mkdir()
    (tmp_path / "outside").write_text("a")

    for script in (f"read a < {tmp_path}/outside", f": < /dev/tcp/127.0.0.1/{server.server_port}"):
        with pytest.raises(ArgoError, match="Permission denied"):
            run_program(Program("bash", "/bin/bash", ""), ["-c", script], tmp_path / "build")
