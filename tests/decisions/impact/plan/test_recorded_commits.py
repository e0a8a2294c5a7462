"""Plans against what a real Argo CD then deleted and created."""

import json
from pathlib import Path

import pytest

from tests.support.plans import plan_of

CASES = [case for file in sorted(Path(__file__).parent.glob("*commits.json")) for case in json.loads(file.read_text())]


def at_once(reply, action):
    """In the recording's terms: the objects, and the Applications that ApplicationSets make."""
    rows = [each for each in reply["resources"] if (each["action"], each["when"]) == (action, "automatic")]
    apps = [each for each in reply["changes"] if (each["action"], each["when"]) == (action, "automatic")]
    return sorted(
        {"/".join(row[key] for key in ("group", "kind", "namespace", "name")) for row in rows}
        | {f"argoproj.io/Application/{each['app_namespace']}/{each['app']}" for each in apps}
    )


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_a_plan_gives_what_argo_cd_did(cli, load, programs, tmp_path, case):
    load(*case["hub"])

    reply = plan_of(cli, tmp_path, case["before"], case["after"], url=case["url"])

    assert {action: at_once(reply, action) for action in ("delete", "create")} == {
        "delete": sorted(case["deleted"]),
        "create": sorted(case["created"]),
    }
    if "updated_config_maps" in case:
        assert [key for key in at_once(reply, "update") if "/ConfigMap/" in key] == case["updated_config_maps"]
    assert reply["unknown"] == []
