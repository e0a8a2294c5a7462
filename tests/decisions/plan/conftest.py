import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.argocd import TOKEN, RecordedArgoCd
from tests.support.processes import program


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path):
    settings.ARGOVIEW_HOME = tmp_path / "home"


@pytest.fixture(scope="module")
def _argocd():
    with closing(RecordedArgoCd()) as argocd:
        yield argocd


@pytest.fixture
def give_api(_argocd, settings, tmp_path, monkeypatch):
    """Gives a function that lets the stored instance's API answer with these replies about its apps."""

    def give(replies, instance="default", options=None, **more):
        _argocd.live, _argocd.calls, _argocd.intercepts = replies, [], {}
        settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
        config = {"instances": [{"name": instance, "argocd": _argocd.url, **(options or {})}], **more}
        Path(settings.ARGOVIEW_CONFIG).write_text(json.dumps(config))
        monkeypatch.setenv("ARGOCD_AUTH_TOKEN", TOKEN)
        return _argocd

    return give


@pytest.fixture
def programs(monkeypatch):
    for name in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(Path(program(name)).parent), prepend=":")
