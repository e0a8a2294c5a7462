"""Expected values follow `SyncWindows` in Argo CD's types, and its cron library."""

from datetime import UTC, datetime

import pytest

from inventory.argocd.sync_windows import window_verdict

FRIDAY_NOON = datetime(2026, 1, 2, 12, 30, tzinfo=UTC)
APP = {"metadata": {"name": "shop"}, "spec": {"destination": {"name": "east", "namespace": "shop"}}}


def window(kind, schedule, duration="1h", **more):
    return {"kind": kind, "schedule": schedule, "duration": duration, "applications": ["*"], **more}


@pytest.mark.parametrize(
    ("windows", "permits"),
    [
        ([], "any"),
        ([window("deny", "0 12 * * *")], "none"),
        ([window("deny", "0 12 * * *", "30m")], "any"),
        ([window("deny", "0 11 * * *", "1h31m")], "none"),
        ([window("deny", "0 12 ? * FRI", manualSync=True)], "manual"),
        ([window("deny", "0 12 * * *", manualSync=True), window("deny", "* * * * *")], "none"),
        ([window("deny", "0 12 * * *", timeZone="Asia/Tokyo")], "any"),
        ([window("deny", "0 21 * * *", timeZone="Asia/Tokyo")], "none"),
        ([window("deny", "0 12 * * *", timeZone="Nowhere")], "none"),
        ([window("deny", "0 12 15 * 5")], "none"),
        ([window("deny", "0 12 */2 * 5")], "none"),
        ([window("allow", "0 22 * * *")], "none"),
        ([window("allow", "0 22 * * *"), window("allow", "0 12 * * *")], "any"),
        ([window("allow", "0 12 * * *"), window("deny", "0 12 * * *")], "none"),
        ([window("deny", "* * * * *", applications=["cart"], clusters=["e*"])], "none"),
        ([window("deny", "* * * * *", applications=["cart"], clusters=["e*"], andOperator=True)], "any"),
        ([window("deny", "* * * * *", applications=[])], "any"),
        ([window("deny", "0 0 * * 7")], "none"),
        ([window("deny", "0 0 * * *", "1d")], "none"),
    ],
)
def test_windows_permit_what_argo_cd_does(windows, permits):
    assert window_verdict({"syncWindows": windows}, APP, FRIDAY_NOON).permits == permits
