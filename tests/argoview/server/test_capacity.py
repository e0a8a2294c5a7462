import pytest
from django.urls import resolve, reverse

from argoview.server.capacity import default_workers
from argoview.server.turns import is_heavy

PLAN = "plans/00000000-0000-0000-0000-000000000000/"


@pytest.mark.parametrize(
    ("cores", "files", "workers"),
    [
        (1, {}, 1),
        (64, {"cpu.max": "max 100000", "memory.max": "max"}, 2),
        (64, {"cpu.max": "50000 100000"}, 1),
        (64, {"cpu.max": "200000 100000", "memory.max": 2**30}, 2),
        (64, {"memory.max": 2**28}, 1),
        (64, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 2),
        (64, {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000}, 1),
    ],
)
def test_workers_follow_the_limits_of_the_container(tmp_path, cores, files, workers):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")

    assert default_workers(cores, tmp_path) == workers


def test_the_heavy_paths_are_real_routes():
    both = ("preview/", "whatif/", "explain/", PLAN)
    api = (*both, "projects/suggestion/", "plan/state/", "plan/resources/")
    for path in (*(f"/api/v1/{each}" for each in api), *(f"/{each}" for each in both), "/projects/a/b/suggestion/"):
        assert resolve(path)
        assert is_heavy(path, is_fragment=False)
    assert not is_heavy(f"/{PLAN}", is_fragment=True)
    assert not is_heavy("/projects/a/suggestion/", is_fragment=False)
    assert is_heavy(reverse("decisions"), is_fragment=False, query="appset=web&cluster=east")
    assert not is_heavy(reverse("decisions"), is_fragment=False, query="appset=cluster")
