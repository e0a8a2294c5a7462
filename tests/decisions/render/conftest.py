from pathlib import Path

import pytest

from tests.support.processes import program
from tests.support.rendering import Checkout, web_server


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(Path(program(name)).parent), prepend=":")
    return Checkout(tmp_path)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web_server() as started:
        yield started
