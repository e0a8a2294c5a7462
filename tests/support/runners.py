"""Runs the shell steps of action.yml and of the GitLab template, with real git, as those services would.

Python, pip and argoview are replaced by a program that records how it was called.
"""

import os
import re
import subprocess
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support.plans import git

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TEMPLATE = yaml.safe_load((ROOT / "deploy/gitlab-ci.yml").read_text())
_RECORDER = """#!/usr/bin/env bash
case ${0##*/} in
  python3) [[ $3 != venv ]] || { mkdir -p "$5/bin"; ln -sf "$0" "$5/bin/pip"; ln -sf "$0" "$5/bin/argoview"; } ;;
  argoview)
    printf '%s\\t' "$@" >>"$RECORDS/calls"; echo >>"$RECORDS/calls"; env -0 >"$RECORDS/env"
    [[ $1 == tools ]] && exit "${TOOLS_STATUS:-0}" || exit "${STATUS:-0}" ;;
esac
"""


class Job(NamedTuple):
    code: int
    log: str
    calls: list[list[str]]  # of argoview
    env: dict[str, str]  # of the last call


def evaluated(text, contexts):
    """Knows only expressions such as `${{ inputs.path }}`. What is not there is empty."""

    def value(found):
        return reduce(lambda inner, key: (inner or {}).get(key), found[1].split("."), contexts) or ""

    return re.sub(r"\$\{\{ ([\w.-]+) \}\}", value, text)


class Runner:
    def __init__(self, folder):
        self.checkout, self.temp = folder / "checkout", folder / "temp"
        self.temp.mkdir()
        (self.temp / "python3").write_text(_RECORDER)
        (self.temp / "python3").chmod(0o755)
        self.env = {"PATH": f"{self.temp}:{os.environ['PATH']}", "RECORDS": str(self.temp), "TMPDIR": str(self.temp)}

    def check_out(self, origin, ref, depth=1):
        """At a detached HEAD. A depth of 0 gives all history and all branches."""
        git(self.temp, "init", "-q", str(self.checkout))
        git(self.checkout, "remote", "add", "origin", origin.as_uri())
        if not depth:
            git(self.checkout, "fetch", "-q", "origin")
        git(self.checkout, "fetch", "-q", *([f"--depth={depth}"] if depth else []), "origin", ref)
        git(self.checkout, "checkout", "-q", "FETCH_HEAD")

    def _run(self, scripts):
        for script, env in scripts:
            options = {"cwd": self.checkout, "env": self.env | env, "capture_output": True, "text": True}
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], **options)
            if done.returncode:
                break
        calls, env = (self._take(name) for name in ("calls", "env"))
        return Job(
            done.returncode,
            done.stdout + done.stderr,
            [line.split("\t")[:-1] for line in calls.splitlines()],
            dict(each.split("=", 1) for each in env.split("\0") if each),
        )

    def _take(self, name):
        (file := self.temp / name).touch()
        text = file.read_text()
        file.unlink()
        return text

    def action(self, inputs, event, **github):
        """`github` is that context, such as `event_name`, which is also given as variables."""
        github = {"repository": "acme/fleet", "server_url": "https://github.com", "run_id": "9"} | github
        contexts = {"github": github | {"event": event, "token": "own"}, "runner": {"temp": str(self.temp)}}
        defaults = {name: evaluated(each.get("default", ""), contexts) for name, each in ACTION["inputs"].items()}
        contexts["inputs"] = defaults | inputs
        env = {f"GITHUB_{name.upper()}": value for name, value in github.items()}
        env |= {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(self.temp)}
        env["GITHUB_OUTPUT"] = str(self.temp / "output")
        return self._run(
            (step["run"], env | {name: evaluated(text, contexts) for name, text in step.get("env", {}).items()})
            for step in ACTION["runs"]["steps"]
            if "run" in step
        )

    def template(self, **variables):
        job = TEMPLATE[".argoview"]
        return self._run([("\n".join(job["script"]), job["variables"] | variables)])
