import contextlib
import functools
import gc
import os
from pathlib import Path

import pytest
from django.test import override_settings
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect
from xdist.scheduler import LoadFileScheduling

from decisions.render.confinement import confinement_gap, handling_gaps
from tests.support import clients
from tests.support.argocd import TOKEN, RecordedArgoCd
from tests.support.chromium import chromium, complaints_of
from tests.support.databases import Postgres, Redis
from tests.support.gitea import Gitea
from tests.support.installation import Installation
from tests.support.kubernetes import KubeApiServer

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")
# Playwright keeps an event loop running, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
# Commands that run from an unpacked wheel would each compile it anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# There are more workers than cores, so a page can take longer than the default 5 s.
expect.set_options(timeout=20_000)

# Each worker that runs one of these builds a wheel and starts a demo of its own.
_USE_THE_DEMO = {
    f"tests/e2e/test_{name}.py"
    for name in ("decision_pages", "demo", "every_page", "navigation", "page_state", "ways_on")
}


def _unit_of(test_id):
    """Names the tests that one worker runs together: a file, or all the files that share the demo."""
    file = test_id.partition("::")[0]
    return "demo" if file in _USE_THE_DEMO else file


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    if config.getvalue("dist") != "loadfile":
        return None
    scheduler = LoadFileScheduling(config, log)
    scheduler._split_scope = _unit_of
    return scheduler


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Marks what starts real servers as slow. Slow files run first, so that no worker is left alone with one."""
    for item in items:
        if item.path.parent.name in ("e2e", "release"):
            item.add_marker("slow")
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    for item in items:
        if {"argoview", "apiserver", "gitea", "postgres", "redis", "browser"} & set(item.fixturenames):
            item.add_marker("slow")
    yield
    # After pytest-django's sorting, which puts every test that uses the database first.
    items.sort(key=lambda item: (_unit_of(item.nodeid) != "demo", item.path not in slow_files, item.path))


def pytest_collection_finish():
    """As the command does. Each collection would otherwise search all of pytest's own objects."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _render_where_nothing_can_be_confined():
    """The tests' repositories are their own."""
    with contextlib.ExitStack() as allowed:
        if confinement_gap():
            allowed.enter_context(handling_gaps(lambda gap: None))
            allowed.enter_context(override_settings(ARGOVIEW_RENDER_UNCONFINED=True))
        yield


@pytest.fixture
def load(db):
    return clients.load


@pytest.fixture
def api(db, settings):
    return clients.Api(settings)


@pytest.fixture
def cli(db, capsys, monkeypatch):
    """Runs a command in this process, on the test's database."""
    return functools.partial(clients.run_command, capsys, monkeypatch)


@pytest.fixture
def corpus():
    folder = Path(__file__).parents[2] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("Argo CD's and OCM's sample files are not in ../shared/corpus")
    return folder


@pytest.fixture(scope="session")
def apiserver(tmp_path_factory):
    server = KubeApiServer(tmp_path_factory.mktemp("kubernetes"))
    yield server
    server.close()


@pytest.fixture
def argocd(monkeypatch):
    monkeypatch.setenv("ARGOCD_AUTH_TOKEN", TOKEN)
    with contextlib.closing(RecordedArgoCd()) as server:
        yield server


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with contextlib.closing(Gitea(tmp_path_factory.mktemp("gitea"))) as server:
        yield server


@pytest.fixture
def hub(apiserver):
    return apiserver.hub()


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def argoview(tmp_path):
    installation = Installation(tmp_path)
    yield installation
    installation.close()


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content security policy or a request to another host."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        opened = context.new_page()
        opened.complaints = complaints_of(opened)
        yield opened
    assert not opened.complaints
