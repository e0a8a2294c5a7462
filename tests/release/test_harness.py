"""The comparison itself: it must let additions through, and nothing else."""

import pytest

from tests.release.harness import differences, pinned

ROW = {"name": "shop", "apps": 1, "at": "2026-01-05T08:00:00.000000Z"}
WARNING = {"code": "instance-not-ok", "message": "It is old."}
REPLY = {"results": [ROW], "warnings": [WARNING], "errors": [], "required": ["name"]}


def is_kept(change):
    return not any(differences("step", pinned("step", REPLY), REPLY | change))


@pytest.mark.parametrize(
    "change",
    [
        {"new": 1},
        {"results": [ROW | {"new": 1}]},
        {"warnings": [{"code": "new", "message": ""}, WARNING]},
        {"warnings": [WARNING | {"message": "It is stale."}]},
        {"required": []},
    ],
)
def test_additions_and_new_wording_pass(change):
    assert is_kept(change)


@pytest.mark.parametrize(
    "change",
    [
        {"results": []},
        {"results": [ROW, ROW]},
        {"results": [{"name": "shop"}]},
        {"results": [ROW | {"apps": True}]},
        {"results": [ROW | {"at": "yesterday"}]},
        {"warnings": [WARNING | {"code": "renamed"}]},
        {"warnings": [{"code": "instance-not-ok"}]},
        {"errors": ["Argo CD would refuse it."]},
        {"required": ["name", "new"]},
    ],
)
def test_losses_and_changed_values_fail(change):
    assert not is_kept(change)
