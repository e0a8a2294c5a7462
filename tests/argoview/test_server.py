"""What every request passes through, the metrics and the log."""

import logging
import subprocess
import sys

import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from argoview.logs import SafeFormatter
from tests.support.manifests import small_fleet


def test_a_foreign_host_gets_only_the_probes(db):
    client = Client(headers={"host": "rebound.example.com"})
    paths = ("/", "/api/v1/resources/", "/healthz", "/readyz")
    assert [client.get(path).status_code for path in paths] == [400, 400, 200, 200]


@pytest.mark.parametrize("path", ["/", "/api/v1/resources/", "/api/v1/docs/", "/nothing/"])
def test_every_reply_has_a_strict_policy(api, path):
    policy = api.get(path)["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("headers", "content_type", "status"),
    [
        ({}, "application/json", 400),
        ({"origin": "https://elsewhere.example.com"}, "application/json", 403),
        ({"cookie": "a=b"}, "application/json", 403),
        ({}, "text/plain", 403),
    ],
)
def test_only_a_plain_json_post_needs_no_csrf_token(db, headers, content_type, status):
    client = Client(enforce_csrf_checks=True, headers={"host": "localhost", **headers})
    assert client.post("/api/v1/preview/", "{}", content_type=content_type).status_code == status


def test_metrics_count_without_naming(load, api):
    load(*small_fleet())
    text = api.page("/metrics")

    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    values = {(each.name, *each.labels.values()): each.value for each in samples}
    assert values["argoview_applications", "default"] == 5
    assert values["argoview_resources", "default"] == 11
    assert values["argoview_instance_state", "default", "ok"] == 1
    assert values["argoview_sync_failures_total", "default"] == 0
    assert values["argoview_sync_age_seconds", "default"] < 3600
    assert not any(name in text for name in ("checkout", "east", "shop", "monitoring", "example.com"))


@pytest.mark.parametrize("token", ["", "s3cret"])
@pytest.mark.parametrize("mode", ["proxy", "oidc"])
def test_with_sign_in_only_the_metrics_token_opens_the_metrics(load, api, cli, settings, mode, token):
    load(*small_fleet())
    user = api.as_user("ana")
    settings.ARGOVIEW_AUTH, settings.ARGOVIEW_METRICS_TOKEN = mode, token
    settings.ARGOVIEW_OIDC_ISSUER, settings.ARGOVIEW_OIDC_CLIENT_ID = "https://id.invalid", "argoview"
    users_token = cli("token", "create", "--user", "ana").out.strip()

    def scrape(authorization):
        return api.client.get("/metrics", headers={"authorization": authorization})

    refused = [api.get("/metrics"), api.get("/metrics/"), user.get("/metrics")]
    refused += map(scrape, ("Bearer ", "Bearer s3cre", "Bearer é", "Basic s3cret", f"Bearer {users_token}"))
    assert [each.status_code for each in refused] == [401] * 8
    assert ('argoview_applications{argocd_instance="default"} 5.0' in scrape("Bearer s3cret").text) == bool(token)


def test_a_log_line_holds_no_credential_and_stays_one_entry():
    message = (
        "postgres://me:hunter2@db/x failed; Authorization: Bearer abcdefghijklmnopqrstuvwxyz\nERROR forged \x1b[2J"
    )
    line = SafeFormatter().format(logging.makeLogRecord({"msg": message}))

    assert line == "postgres://***@db/x failed; Authorization: Bearer ***\n    ERROR forged \\x1b[2J"


def test_any_wsgi_server_can_run_it(tmp_path):
    script = (
        "from wsgiref.util import setup_testing_defaults; from argoview.wsgi import application;"
        "request = {'PATH_INFO': '/healthz'}; setup_testing_defaults(request);"
        "print(b''.join(application(request, lambda status, headers: print(status))).decode())"
    )
    environment = {"ARGOVIEW_HOME": str(tmp_path)}

    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)

    assert ran.stdout.split() == ["200", "OK", "ok"]
