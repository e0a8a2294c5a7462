"""Restores the releases' databases, runs the probe, and compares results so that additions pass."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg

from tests.release import fleet
from tests.support.installation import Installation

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"
# Each format of the stored data, and the commit that released it.
FORMATS = {1: "213be44", 2: "4020b62"}

TEXT, TIME = "<text>", "<time>"
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
# Written for people, so the wording is free. They stay text.
_PROSE = {"message", "fix", "reason", "reasons", "note", "summary", "error", "errors", "detail", "argoview/warning"}
# These may gain items anywhere. Other lists keep their length and order.
_GROWING = {"warnings", "X-Argoview-Warnings", "findings", "events", "samples"}
_GROWING |= {"columns", "parameters", "body_keys", "choices"}
# The rows of these steps may gain items too, so their number is not recorded.
_GROWING_STEPS = ("get /api/v1/findings/", "get /api/v1/search/", "run doctor")


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


def installation(folder, code=HERE.parents[1], database_url=""):
    """An installation of the code in that folder, beside the fleet's files."""
    made = Installation(folder)
    made.env |= {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "argoview.settings"}
    made.env |= {"DATABASE_URL": database_url, "ARGOVIEW_HISTORY_DAYS": "36500"}
    (folder / "home").mkdir(exist_ok=True)
    fleet.write_files(folder)
    return made


def python(argoview, *words, stdin="", **env):
    """Run Python in the installation, and read the JSON that it prints."""
    command = [sys.executable, "-P", *map(str, words)]
    options = {"env": argoview.env | env, "cwd": argoview.folder, "capture_output": True, "text": True, "timeout": 300}
    done = subprocess.run(command, input=stdin, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def probe(argoview, steps, **env):
    results = python(argoview, HERE / "probe.py", stdin=json.dumps(list(steps.values())), **env)
    return dict(zip(steps, results, strict=True))


def sqlite_file(argoview):
    return argoview.folder / "home" / "argoview.sqlite3"


def execute(argoview, script):
    if url := argoview.env["DATABASE_URL"]:
        with psycopg.connect(url) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(sqlite_file(argoview))) as connection:
            connection.executescript(script)


def query(argoview, statement):
    url = argoview.env["DATABASE_URL"]
    with closing(psycopg.connect(url) if url else sqlite3.connect(sqlite_file(argoview))) as connection:
        return connection.execute(statement).fetchall()


def load_dump(argoview, name):
    execute(argoview, gzip.decompress((RECORDED / f"{name}.sql.gz").read_bytes()).decode())


def restore(argoview, version, database):
    """Load the dump, and set its clocks so that on any day production is fresh, staging stale and the token valid."""
    load_dump(argoview, f"fleet-{version}-{database}")

    def moment(days):
        when = datetime.now(UTC) + timedelta(days=days)
        return f"'{when:%Y-%m-%d %H:%M:%S}{'+00' if database == 'postgresql' else ''}'"

    execute(
        argoview,
        f"""
        UPDATE inventory_instance SET synced_at = {moment(0)} WHERE name = 'production';
        UPDATE inventory_instance SET synced_at = {moment(-2)} WHERE name = 'staging';
        UPDATE signin_credential SET expires_at = {moment(30)};
        """,
    )


def stored_times(results):
    """The times that a database holds and `restore` leaves alone."""
    return {
        "history": [row["at"] for row in results["get /api/v1/history/"]["body"]["results"]],
        "timeline": [
            [row["started_at"], row["ended_at"]] for row in results["get /api/v1/timeline/"]["body"]["results"]
        ],
        "token": [row["created_at"] for row in results["run token list -o json"]["body"]],
    }


def pinned(step, result):
    """What is promised of a result: all but its wording, its times, and the number of rows that may grow."""
    dropped = {"printed", "said"} | ({"count", "X-Total-Count", "rows"} if step.startswith(_GROWING_STEPS) else set())

    def masked(value, key=""):
        if isinstance(value, dict):
            return {name: masked(each, name) for name, each in value.items() if name not in dropped}
        if isinstance(value, list):
            return [masked(each, key) for each in value]
        if isinstance(value, str) and key in _PROSE:
            return TEXT
        return TIME if isinstance(value, str) and _TIMESTAMP.fullmatch(value) else value

    return masked(result)


def differences(step, released, now, path=()):
    """Yield a line for each part of the released result that today's has lost or changed."""
    where = f"{step}: {'.'.join(map(str, path))}"
    if isinstance(released, dict) and isinstance(now, dict):
        for name, value in released.items():
            if name in now:
                yield from differences(step, value, now[name], (*path, name))
            else:
                yield f"{where} has lost `{name}`"
    elif isinstance(released, list) and isinstance(now, list):
        yield from _list_differences(step, released, now, path, where)
    elif released in (TEXT, TIME):
        if not isinstance(now, str) or (released == TIME and not _TIMESTAMP.fullmatch(now)):
            yield f"{where} was {released} and is {now!r}"
    elif type(released) is not type(now) or released != now:
        yield f"{where} was {released!r} and is {now!r}"


def _list_differences(step, released, now, path, where):
    key = path[-1]
    if key == "required":
        yield from (f"{where} has gained `{each}`" for each in now if each not in released)
    elif key in _GROWING or (key in ("results", "body") and step.startswith(_GROWING_STEPS)):
        for item in released:
            if all(any(differences(step, item, each, (*path, "item"))) for each in now):
                yield f"{where} has lost {item!r}"
    elif released and all(each == TEXT for each in released):
        if not now or not all(isinstance(each, str) for each in now):
            yield f"{where} was a list of sentences and is {now!r}"
    elif len(released) != len(now):
        yield f"{where} had {len(released)} items and has {len(now)}: {now!r}"
    else:
        for position, pair in enumerate(zip(released, now, strict=True)):
            yield from differences(step, *pair, (*path, position))


def assert_kept(released, results, *prefixes):
    """Compare the steps whose names start with one of the prefixes."""
    steps = [step for step in released if step.startswith(prefixes)]
    assert steps, f"no step starts with {prefixes}"
    lines = [line for step in steps for line in differences(step, released[step], results[step])]
    assert not lines, "\n".join(lines)
