"""The product as tests meet it inside their own process: load objects, ask the API, run a command."""

import json
import sys
from typing import NamedTuple

import pytest
from django.test import Client

from inventory.sources.files import objects_in_bytes
from inventory.sources.recognition import Skipped
from inventory.sync.importing import import_objects


def load(*objects, instance="default", prune=False):
    """As `argoview import` does."""
    skipped = Skipped()
    found = objects_in_bytes(json.dumps(objects).encode(), "test", skipped)
    result = import_objects(found, instance, prune=prune, skipped=skipped)
    assert not result.malformed, result.malformed
    return result


class Api:
    """Paths are under /api/v1/ unless they start with a slash. A list as a value repeats the parameter."""

    def __init__(self, settings, headers=None):
        self._settings = settings
        self.client = Client(headers={"host": "localhost", **(headers or {})})

    def metrics(self):
        """As Prometheus reads them, with sign-in on or off."""
        self._settings.ARGOVIEW_METRICS_TOKEN = "scraper"
        return Api(self._settings, {"authorization": "Bearer scraper"}).page("/metrics")

    def as_user(self, user, *groups):
        """Turns `proxy` mode on for the rest of the test."""
        self._settings.ARGOVIEW_AUTH = "proxy"
        self._settings.ARGOVIEW_TRUSTED_PROXIES = "127.0.0.1/32"
        return Api(self._settings, {"x-forwarded-user": user, "x-forwarded-groups": ",".join(groups)})

    def get(self, path, **params):
        return self.client.get(path if path.startswith("/") else f"/api/v1/{path}", params or None)

    def post(self, path, body):
        return self.client.post(f"/api/v1/{path}", body, content_type="application/json")

    def json(self, path, **params):
        response = self.get(path, **params)
        assert response.status_code == 200, response.content
        return response.json()

    def results(self, path, **params):
        return self.json(path, **params)["results"]

    def column(self, key, path, **params):
        return [row[key] for row in self.results(path, **params)]

    def warnings(self, path, **params):
        return [each["code"] for each in self.json(path, **params)["warnings"]]

    def page(self, path, **params):
        response = self.get(path, **params)
        assert response.status_code == 200, response.content
        return response.content.decode()


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def run_command(capsys, monkeypatch, *words):
    from argoview.cli import main

    capsys.readouterr()
    monkeypatch.setattr(sys, "argv", ["argoview", *map(str, words)])
    with pytest.raises(SystemExit) as exit_:
        main()
    return Ran(exit_.value.code or 0, *capsys.readouterr())
