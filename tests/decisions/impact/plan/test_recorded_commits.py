"""Plans against what a real Argo CD then deleted and created."""

import json
from pathlib import Path

import pytest

from inventory.argocd.versions import VERSION_LABEL
from tests.support.manifests import manifest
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
    # Only the version tells whether an app's own `Prune=false` counts.
    load(*case["hub"], manifest("v1", "ConfigMap", "argocd-cm", labels={VERSION_LABEL: "v3.6.0"}))
    # A hook that only runs again is routine, and a plan leaves it out.
    routine = {*case["deleted"]} & {*case["created"]} if case["name"] == "hook-runs-again" else set()

    reply = plan_of(cli, tmp_path, case["before"], case["after"], url=case["url"])

    assert {action: at_once(reply, action) for action in ("delete", "create")} == {
        "delete": sorted({*case["deleted"]} - routine),
        "create": sorted({*case["created"]} - routine),
    }
    if "updated_config_maps" in case:
        assert [key for key in at_once(reply, "update") if "/ConfigMap/" in key] == case["updated_config_maps"]
    assert reply["unknown"] == []
