"""Syncs through Argo CD's API, from a stand-in that serves the fleet as Argo CD 3 does: health only in the stream."""

import json
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from bench.fleet import Fleet
from bench.measuring import cost_of, installation, print_table
from tests.support.argocd import TOKEN, RecordedArgoCd


def _write_replies(fleet: Fleet, is_heavy: bool, listed: Path, streamed: Path) -> None:
    with listed.open("w") as items, streamed.open("w") as events:
        items.write('{"metadata":{"resourceVersion":"1"},"items":[')
        for number, app in enumerate(fleet.applications(is_heavy)):
            app["status"]["resourceHealthSource"] = "appTree"
            events.write(f"data: {json.dumps({'result': {'type': 'ADDED', 'application': app}})}\n\n")
            for entry in app["status"]["resources"]:
                entry.pop("health", None)
            items.write(("," if number else "") + json.dumps(app, separators=(",", ":")))
        items.write("]}")


def _send(path: Path, call: Any) -> None:
    call.send_response(200)
    call.end_headers()
    with path.open("rb") as file:
        shutil.copyfileobj(file, call.wfile)


def run(fleet: Fleet, folder: Path, databases: list[str]) -> None:
    rows, listed, streamed = [], folder / "list.json", folder / "stream.txt"
    for weight in ("lean", "heavy"):
        _write_replies(fleet, weight == "heavy", listed, streamed)
        first, again = [], []
        with closing(RecordedArgoCd()) as argocd:
            argocd.intercepts["/api/v1/applications"] = partial(_send, listed)
            argocd.intercepts["/api/v1/stream/applications"] = partial(_send, streamed)
            for database in databases:
                with installation(database) as argoview:
                    command, env = (
                        ["argoview", "sync", "--argocd", argocd.url],
                        argoview.env | {"ARGOCD_AUTH_TOKEN": TOKEN},
                    )
                    first.append(cost_of(command, env))
                    again.append(cost_of(command, env))
                    assert "ok: " in again[-1].output and " 0 written" in again[-1].output
        peer = cost_of(["jq", ".items | length", listed])
        rows += [[f"{weight}, {listed.stat().st_size / 1e6:.0f} MB: first sync", *first, peer]]
        rows += [[f"{weight}: with no change", *again, ""]]
    listed.unlink()
    streamed.unlink()
    print_table(
        f"Syncs of {fleet.apps:,} Applications through the API", ["", *databases, "jq, only reading the list"], rows
    )
