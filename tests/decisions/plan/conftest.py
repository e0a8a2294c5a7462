from pathlib import Path

import pytest

from tests.support.processes import program


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path):
    settings.ARGOVIEW_HOME = tmp_path / "home"


@pytest.fixture
def programs(monkeypatch):
    for name in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(Path(program(name)).parent), prepend=":")
