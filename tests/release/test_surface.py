"""Routes, flags and settings. Each may gain something, and none may lose anything."""

from importlib.metadata import entry_points

import pytest

from tests.release import harness, steps

RELEASED = harness.recorded("surface")
# Each variable, a value for it, and what the setting of that name then is.
VARIABLES = {
    "ARGOVIEW_CONFIG": ("instances.yaml", "instances.yaml"),
    "ARGOVIEW_AUTH": ("oidc", "oidc"),
    "ARGOVIEW_URL": ("https://argoview.example.com/fleet/", "https://argoview.example.com/fleet"),
    "ARGOVIEW_TRUSTED_PROXIES": ("10.0.3.0/24", "10.0.3.0/24"),
    "ARGOVIEW_OIDC_ISSUER": ("https://id.example.com", "https://id.example.com"),
    "ARGOVIEW_OIDC_CLIENT_ID": ("argoview", "argoview"),
    "ARGOVIEW_OIDC_CLIENT_SECRET": ("made-up", "made-up"),
    "ARGOVIEW_OIDC_SCOPES": ("email groups", "email groups"),
    "ARGOVIEW_OIDC_USERINFO": ("false", "false"),
    "ARGOVIEW_SIGN_IN_HOURS": ("3", 3),
    "ARGOVIEW_TRUST_RESERVED_NAMES": ("true", True),
    "ARGOVIEW_HISTORY_DAYS": ("7", 7),
    "REDIS_URL": ("redis://redis.example.com/1", "redis://redis.example.com/1"),
}
PRINT_SETTINGS = """
import json
from argoview import settings
print(json.dumps({name: value for name, value in vars(settings).items() if name.isupper()}, default=str))
"""
PRINT_DEPLOYMENT = """
import json, django
from celery.app.utils import find_app
from django.apps import apps
app = find_app("argoview")  # as `celery -A argoview` finds it
django.setup()
print(json.dumps({
    "arguments": {name: app.tasks[name].__header__(*given) for name, given in
                  {"argoview.dispatch": [], "argoview.sync": ["production"]}.items()},
    "queue": app.conf.task_default_queue,
    "scheduled": [each["task"] for each in app.conf.beat_schedule.values()],
    "labels": [each.label for each in apps.get_app_configs()],
}))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return harness.probe(harness.installation(tmp_path_factory.mktemp("surface")), steps.surface())


@pytest.fixture
def installed(tmp_path):
    return harness.installation(tmp_path)


def test_every_route_keeps_its_parameters_and_body_keys(results):
    harness.assert_kept(RELEASED, results, "operations", "route")


def test_every_command_keeps_its_flags(results):
    harness.assert_kept(RELEASED, results, "flags")


def test_the_command_starts_at_the_released_entry_point():
    assert entry_points(group="console_scripts")["argoview"].value == "argoview.cli:main"


def test_every_environment_variable_reaches_its_setting(installed):
    env = {name: given for name, (given, _) in VARIABLES.items()}
    env |= {"ARGOVIEW_SECRET_KEY": "made-up", "DATABASE_URL": "postgres://ana@db.example.com/fleet"}

    settings = harness.python(installed, "-c", PRINT_SETTINGS, **env)

    assert {name: settings[name] for name in VARIABLES} == {name: read for name, (_, read) in VARIABLES.items()}
    assert settings["SECRET_KEY"] == "made-up"
    assert settings["DATABASES"]["default"]["HOST"] == "db.example.com"


def test_settings_keep_their_defaults_and_their_files_in_the_home_folder(installed):
    (installed.folder / "home" / "secret-key").write_text("kept")
    defaults = {"AUTH": "local", "OIDC_USERINFO": "auto", "SIGN_IN_HOURS": 12, "HISTORY_DAYS": 90}
    defaults |= {"TRUST_RESERVED_NAMES": False, "HOME": str(installed.folder / "home")}

    settings = harness.python(installed, "-c", PRINT_SETTINGS, ARGOVIEW_HISTORY_DAYS="")

    assert {name: settings[f"ARGOVIEW_{name}"] for name in defaults} == defaults
    assert settings["SECRET_KEY"] == "kept"
    assert settings["DATABASES"]["default"]["NAME"] == str(harness.sqlite_file(installed))


def test_celery_keeps_its_tasks_and_queue_and_django_its_app_labels(installed):
    found = harness.python(installed, "-c", PRINT_DEPLOYMENT)

    assert found["arguments"].keys() == {"argoview.dispatch", "argoview.sync"}
    assert found["queue"] == "argoview"
    assert "argoview.dispatch" in found["scheduled"]
    assert {"inventory", "decisions", "signin"} <= set(found["labels"])


def test_the_instances_file_keeps_its_keys(installed):
    """The kubeconfig is absent, and `forget` only reads the file, so nothing is contacted."""
    hub = {"name": "hub", "kubeconfig": "absent.kubeconfig", "context": "hub", "namespace": "gitops", "interval": 30}
    hub |= {"url": "https://argocd.example.com", "params": {"application.namespaces": "team-*"}}
    installed.configure(hub, repositories=[{"url": "https://git.example.com/fleet.git"}])
    synced = harness.probe(installed, {"sync": ["run", "sync"], "rows": ["run", "instances -o json"]})
    installed.configure({"name": "here", "inCluster": True})

    installed.run("forget", "hub")

    [row] = synced["rows"]["body"]
    assert synced["sync"]["exit"] == 1, synced["sync"]["said"]
    assert [row[key] for key in ("name", "namespace", "url", "state")] == ["hub", "gitops", hub["url"], "failed"]
