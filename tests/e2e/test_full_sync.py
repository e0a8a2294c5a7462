"""Full syncs of a real API server, in the test's own process."""

import base64
import json
import sys

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inventory.models import Instance
from inventory.sources import apiserver as transport
from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.support.answers import check_api
from tests.support.manifests import application, cluster_secret, config_map, manifest, small_fleet
from tests.support.processes import eventually, free_port
from tests.support.relay import is_second_page
from tests.support.trickles import TRICKLES, trickle

pytestmark = pytest.mark.django_db
ALL = ["checkout", "ledger", "monitoring-east", "monitoring-lab", "search"]


def sync(hub, kubeconfig=None, **settings):
    return sync_instance(InstanceConfig(**hub.instance(kubeconfig=kubeconfig, **settings)), connect)


def names(api):
    return api.column("name", "applications/")


@pytest.fixture
def synced(hub, monkeypatch):
    """Every further sync reads in pages of two."""
    hub.apply(*small_fleet())
    assert sync(hub).error == ""
    monkeypatch.setattr(transport, "FIRST_PAGE_SIZE", 2)
    monkeypatch.setattr(transport, "MAX_PAGE_SIZE", 2)
    return hub


def test_paged_lists_give_the_right_answers(synced, api):
    Instance.objects.all().delete()

    assert sync(synced).error == ""
    check_api(api)


def test_deletions_follow(synced, api):
    synced.delete(application("search"), cluster_secret("west"))
    sync(synced)

    assert names(api) == ALL[:-1]
    assert api.column("name", "clusters/", cluster_label="env=prod") == ["east"]


def test_a_sync_without_changes_writes_only_the_instances_state(synced):
    ledger = next(each for each in small_fleet() if each["metadata"]["name"] == "ledger")
    synced.apply({**ledger, "status": ledger["status"] | {"reconciledAt": "2026-01-01T00:00:00Z"}})

    with CaptureQueriesContext(connection) as queries:
        sync(synced)

    writes = {query["sql"].partition(" SET ")[0] for query in queries if not query["sql"].startswith("SELECT")}
    assert writes == {'UPDATE "inventory_instance"'}


def test_no_credential_is_stored(hub):
    secret = cluster_secret("east")
    secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
    hub.apply(
        secret,
        manifest("v1", "Secret", "argocd-secret", stringData={"server.secretkey": "hunter2"}),
        config_map("argocd-cm", {"url": "https://argocd.example.com", "oidc.config": "clientSecret: hunter2"}),
        application("a", spec={"source": {"repoURL": "https://bot:hunter2@git.example.com/a.git"}}),
    )
    sync(hub)

    stored = "\n".join(connection.connection.iterdump())
    assert "east.example.com" in stored
    for credential in (
        "hunter2",
        secret["data"]["config"],
        base64.b64encode(b"hunter2").decode(),
        *hub.server.tokens.values(),
    ):
        assert credential not in stored


def test_apps_are_read_in_the_namespaces_that_the_instance_serves(hub, api):
    served, other = f"team-{hub.namespace}", f"other-{hub.namespace}"
    hub.apply(*(manifest("v1", "Namespace", name, "") for name in (served, other)))
    hub.apply(*(application("web", namespace=name) for name in ("argocd", served, other)))
    sync(hub)
    assert api.column("namespace", "applications/") == [hub.namespace]

    hub.apply(config_map("argocd-cmd-params-cm", {"application.namespaces": f"t*-{hub.namespace}"}))
    sync(hub)
    assert api.column("namespace", "applications/") == [hub.namespace, served]

    sync(hub, params={"application.namespaces": other})
    assert api.column("namespace", "applications/") == [hub.namespace, other]


def test_a_forbidden_kind_is_partial_and_the_named_rule_cures_it(hub, api):
    rules = [
        {"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]},
    ]
    hub.apply(*small_fleet())
    hub.grant(*rules)
    reader = hub.server.kubeconfig("reader")

    eventually(lambda: sync(hub, reader).error.count("forbidden") == 1)
    (instance,) = api.results("instances/")
    assert (instance["state"], names(api)) == ("partial", ALL)
    assert api.warnings("resources/") == ["instance-not-ok"]
    assert api.results("findings/") == []

    hub.grant(*rules, yaml.safe_load(instance["error"][instance["error"].index("{") :]))
    eventually(lambda: sync(hub, reader).state == "ok")
    check_api(api)


def test_a_malformed_application_is_reported_and_stops_no_other(synced, api):
    synced.apply(application("odd", [{"name": "no-kind"}]))

    result = sync(synced)

    assert (result.state, names(api)) == ("partial", ALL)
    assert f"{synced.namespace}/odd: `status.resources[0]` has no `kind`" in result.error


def listing(items, **metadata):
    return lambda call: call.reply(200, {"metadata": {"resourceVersion": "1", **metadata}, "items": items})


FAULTS = {
    "an error": (lambda call: call.refuse(500), "HTTP 500"),
    "a dropped connection": (lambda call: True, "cannot be reached"),
    "an error that claims success": (lambda call: call.reply(200, {"kind": "Status"}), "not a list"),
    "null for items": (listing(None), "it has no `items`"),
    "a null item": (listing([None]), "an item has no name"),
    "an empty item": (listing([{}]), "an item has no name"),
    "a list with no version": (listing([], resourceVersion=""), "it has no `resourceVersion`"),
    "a list that ends early": (listing([], remainingItemCount=3), "it has no `continue`"),
    "silence": (lambda call: call.server.relay.released.wait(), "timeout"),
    "a token that keeps expiring": (lambda call: call.refuse(410), "HTTP 410"),
    "endless throttling": (lambda call: call.refuse(429, Retry_After=0), "HTTP 429"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_second_page_deletes_nothing(synced, relay, api, fault, monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 2 if fault == "silence" else 15)
    relay.intercept = lambda call: is_second_page(call) and FAULTS[fault][0](call)

    result = sync(synced, relay.kubeconfig)

    assert (result.state, names(api), api.results("history/")) == ("failed", ALL, [])
    assert FAULTS[fault][1] in result.error
    assert api.warnings("resources/", kind="Nothing") == ["instance-not-ok"]


@pytest.mark.parametrize("start", TRICKLES.values(), ids=TRICKLES)
def test_a_page_that_trickles_is_given_up(synced, relay, api, monkeypatch, start):
    monkeypatch.setattr(transport, "PAGE_SECONDS", 2)
    relay.intercept = lambda call: is_second_page(call) and trickle(call, start)

    result = sync(synced, relay.kubeconfig)

    assert (result.state, result.error, names(api)) == ("failed", f"{relay.url} did not answer in time (timeout)", ALL)


def test_a_list_whose_pages_never_end_is_given_up(synced, relay, api, monkeypatch):
    monkeypatch.setattr(transport, "LIST_SECONDS", 1)
    relay.intercept = lambda call: is_second_page(call) and listing([], **{"continue": "more"})(call)

    result = sync(synced, relay.kubeconfig)

    assert (result.state, result.error, names(api)) == ("failed", f"{relay.url} did not answer in time (timeout)", ALL)


@pytest.mark.parametrize("status", [200, 404])
def test_an_odd_reply_to_discovery_does_not_uninstall_a_kind(synced, relay, api, status):
    before = api.results("applicationsets/")
    relay.intercept = lambda call: call.path == "/apis/argoproj.io/v1alpha1" and call.reply(status, {})

    assert sync(synced, relay.kubeconfig).state == "ok"
    assert api.results("applicationsets/") == before != []


@pytest.mark.parametrize(("status", "headers", "waits"), [(410, {}, []), (429, {"Retry_After": 7}, [7])])
def test_a_list_goes_on_after_an_expired_token_or_throttling(synced, relay, api, monkeypatch, status, headers, waits):
    slept, once = [], iter([True])
    monkeypatch.setattr(transport, "sleep", slept.append)
    relay.intercept = lambda call: is_second_page(call) and next(once, False) and call.refuse(status, **headers)
    synced.delete(application("search"))

    assert (sync(synced, relay.kubeconfig).state, names(api), slept) == ("ok", ALL[:-1], waits)


def exec_plugin(script):
    return {
        "exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    }


def test_an_exec_plugin_gives_the_token(hub):
    reply = json.dumps({"kind": "ExecCredential", "status": {"token": hub.server.tokens["admin"]}})
    hub.apply(application("a"))

    result = sync(hub, hub.server.kubeconfig(credentials=exec_plugin(f"print({reply!r})")))

    assert (result.state, result.applications) == ("ok", 1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"server": f"https://127.0.0.1:{free_port()}"}, "cannot be reached: Connection refused"),
        ({"certificate-authority": ""}, "has a certificate that the kubeconfig does not trust"),
        ({"credentials": {"token": "wrong"}}, "does not accept the credentials"),
        ({"credentials": exec_plugin("exit('please log in')")}, "exited with 1: please log in"),
    ],
    ids=["dead server", "wrong certificate", "wrong token", "failing plugin"],
)
def test_an_unusable_server_gets_one_line_and_changes_nothing(synced, api, changes, cause):
    result = sync(synced, synced.server.kubeconfig(**changes))

    assert (result.state, names(api)) == ("failed", ALL)
    assert cause in result.error
    assert "\n" not in result.error


def test_a_mistyped_namespace_is_no_empty_fleet(hub):
    result = sync(hub, namespace="argo-cd")

    assert (result.state, result.error) == ("failed", "the namespace `argo-cd` does not exist; name Argo CD's own")
