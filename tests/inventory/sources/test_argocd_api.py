"""Argo CD's API as a source, on the replies of a real Argo CD."""

import hashlib
import json
from contextlib import closing
from copy import deepcopy

import pytest

from inventory.argocd.validator import Validator
from inventory.index.instances import load_instance
from inventory.kube.objects import APP_PROJECT
from inventory.models import Application, Instance, StoredObject
from inventory.secrets.credentials import SecretPlace
from inventory.sources import argocd_client
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sources.connect import connect
from inventory.sync import api_sync
from inventory.sync.full import sync_instance
from tests.support.argocd import TOKEN, RecordedArgoCd
from tests.support.manifests import app_project, application_set, cluster_secret, policy, resource
from tests.support.plans import claim, deployment, fates, plain, plan_of
from tests.support.trickles import TRICKLES, trickle

pytestmark = pytest.mark.slow

HEALTH = {
    ("shop", "Deployment"): "Progressing",
    ("shop", "PersistentVolumeClaim"): "Progressing",
    ("shop", "Service"): "Healthy",
}


def sync(argocd, url="", **options):
    return sync_instance(InstanceConfig("hub", api=ApiConfig(url or argocd.url, **options)), connect)


def health(api):
    return {(row["app"], row["kind"]): row["health"] for row in api.results("resources/", app="shop")}


def stored():
    return [list(model.objects.order_by("pk").values()) for model in (Application, StoredObject)]


@pytest.mark.parametrize(
    "route", ["applications/", "resources/", "clusters/", "projects/", "applicationsets/", "findings/"]
)
def test_the_api_gives_the_rows_that_kubernetes_does(api, load, argocd, route):
    """But for the health of resources, which Kubernetes lacks, and the links, which need an address."""
    assert sync(argocd).state == "ok"
    load(*argocd.kubernetes, instance="dump")

    def rows(instance):
        found = api.results(route, instance=instance)
        left_out = {"instance", "cluster_id", "argocd_url", *(["health"] if route == "resources/" else [])}
        return [
            {key: value for key, value in row.items() if key not in left_out}
            for row in found
            if row.get("code") != "two-owners"
        ]

    assert rows("hub") == rows("dump")
    assert rows("hub") or route == "findings/"


def test_the_settings_give_the_ignored_differences(db, argocd):
    sync(argocd)

    stored_rules = StoredObject.objects.filter(name="argocd-cm").values()
    assert "/status" in str(list(stored_rules))


def test_health_comes_from_the_stream_and_a_later_list_keeps_it(api, argocd):
    sync(argocd)
    assert health(api) == HEALTH
    assert api.warnings("resources/", health="Degraded") == []
    assert sync(argocd).tally.written == 0

    argocd.intercepts["/api/v1/stream/applications"] = lambda call: call.reply(502, b"")
    next(each for each in argocd.items("applications") if each["metadata"]["name"] == "shop")["metadata"]["labels"] = {}
    result = sync(argocd)

    assert (result.state, result.tally.written, health(api)) == ("partial", 1, HEALTH)
    assert "health of resources may be old" in result.error


@pytest.mark.parametrize("earlier_syncs", [0, 1])
def test_health_that_argo_cds_cache_has_lost_is_not_reported(api, argocd, earlier_syncs):
    for _ in range(earlier_syncs):
        sync(argocd)
    for entry in argocd.streamed("shop")["status"]["resources"]:
        del entry["health"]

    sync(argocd)

    assert api.warnings("resources/", health="Degraded") == ["health-not-reported"]
    assert not any(health(api).values())
    assert sync(argocd).tally.written == 0


@pytest.mark.parametrize("keep_alive_seconds", [None, 0.02], ids=["silent", "keep-alives"])
@pytest.mark.parametrize(("given", "missing"), [([], "3 Applications"), (["by-hand", "flags-east"], "1 Application")])
def test_a_stream_that_stalls_is_partial(api, argocd, monkeypatch, keep_alive_seconds, given, missing):
    sync(argocd)
    monkeypatch.setattr(api_sync, "QUIET_SECONDS", 0.3)
    argocd.keep_alive_seconds = keep_alive_seconds
    argocd.first_events = [{"result": {"type": "ADDED", "application": argocd.streamed(name)}} for name in given]

    result = sync(argocd)

    assert (result.state, health(api)) == ("partial", HEALTH)
    assert (
        f"health of resources may be old or missing: the stream of {argocd.url} did not give {missing}" in result.error
    )


def test_a_stream_that_gives_only_old_copies_is_partial(db, argocd, monkeypatch):
    monkeypatch.setattr(api_sync, "QUIET_SECONDS", 0.3)
    argocd.streamed("shop")["metadata"]["resourceVersion"] = "1"

    assert "did not give 1 Application;" in sync(argocd).error


def test_an_app_deleted_between_the_list_and_the_stream_is_no_stall(db, argocd, monkeypatch):
    monkeypatch.setattr(api_sync, "QUIET_SECONDS", 0.3)
    listed = deepcopy(argocd.replies["/api/v1/applications"])
    argocd.intercepts["/api/v1/applications"] = lambda call: call.reply(200, listed)
    argocd.drop("applications", "shop")

    assert sync(argocd).state == "ok"


@pytest.mark.parametrize("start", TRICKLES.values(), ids=TRICKLES)
@pytest.mark.parametrize("route", ["/api/v1/applications", "/api/v1/settings"])
def test_a_reply_that_trickles_is_given_up(db, argocd, monkeypatch, route, start):
    sync(argocd)
    before = stored()
    monkeypatch.setattr(argocd_client, "LIST_SECONDS", 1)
    monkeypatch.setattr(argocd_client, "REPLY_SECONDS", 1)
    argocd.intercepts[route] = lambda call: trickle(call, start)

    result = sync(argocd)

    assert (result.state, result.error) == ("failed", f"{argocd.url} did not answer in time (timeout)")
    assert stored() == before


@pytest.mark.parametrize("route", ["/api/v1/settings", "/api/version"])
def test_empty_settings_blank_nothing(db, argocd, route):
    sync(argocd)
    before = stored()
    argocd.replies[route] = {}

    assert (sync(argocd).state, stored()) == ("failed", before)


def test_the_namespace_and_the_version_are_argo_cds_own(api, argocd):
    argocd.replies = json.loads(json.dumps(argocd.replies).replace('amespace": "argocd"', 'amespace": "gitops"'))
    argocd.first_events = json.loads(
        json.dumps(argocd.first_events).replace('amespace": "argocd"', 'amespace": "gitops"')
    )
    argocd.replies["/api/version"]["Version"] = "v3.1.8+becb020"

    sync(argocd)

    (row,) = api.results("instances/")
    assert (row["namespace"], row["argocd_version"], row["url"], row["state"]) == ("gitops", "3.1.8", argocd.url, "ok")
    assert api.results("findings/") == []


@pytest.mark.parametrize(
    ("version", "words"),
    [("v1.25.3-eks-1", "is gone now"), ("1.24", "gone with its next upgrade"), ("v1.22.0", "3 more upgrades")],
)
def test_a_removed_api_is_judged_by_the_clusters_version(api, argocd, version, words):
    for cluster in argocd.items("clusters"):
        cluster["info"]["serverVersion"] = version
    argocd.items("applications")[0]["status"]["resources"].append(
        resource("CronJob", "old", group="batch", version="v1beta1")
    )

    sync(argocd)

    (finding,) = api.results("findings/", code="deprecated-api")
    assert words in finding["message"]


def test_a_what_if_and_a_plan_work_on_it(api, cli, argocd, tmp_path):
    sync(argocd)
    east = next(each for each in argocd.items("clusters") if each["name"] == "east")
    relabelled = cluster_secret("east", {"env": "lab"}, east["server"])
    relabelled["metadata"]["name"] = "a-name-that-the-api-does-not-give"
    files = {"shop/web.yaml": deployment(), "shop/service.yaml": plain("Service", "web")}

    what_if = api.post("whatif/", {"instance": "hub", "manifest": json.dumps(relabelled)}).json()
    plan = plan_of(cli, tmp_path, files | {"shop/claim.yaml": claim()}, files)

    assert ([(each["action"], each["app"]) for each in what_if["changes"]], what_if["unknown"]) == (
        [("delete", "flags-east")],
        [],
    )
    assert (fates(plan)["shop", "PersistentVolumeClaim", "ledger"], plan["unknown"]) == (("delete", "automatic"), [])


def test_a_decision_resource_is_unknown_and_not_missing(api, argocd):
    appset = application_set("placed", [{"clusterDecisionResource": {"configMapRef": "ocm", "name": "edge"}}])
    argocd.items("applicationsets").append(appset)

    assert sync(argocd).state == "ok"

    reply = api.post("preview/", {"instance": "hub", "manifest": json.dumps(appset)}).json()
    assert reply["errors"] == []
    assert "Argo CD's API does not give the ConfigMap `ocm`" in reply["unknown"][0]["reason"]
    assert [row["code"] for row in api.results("findings/") if row["severity"] == "error"] == []
    assert api.warnings("placements/") == api.warnings("clustersets/") == ["ocm-not-read"]


def test_with_sign_in_nothing_is_shown_until_the_policy_is_given(api, argocd, tmp_path):
    sync(argocd)
    admin = api.as_user("admin")
    reply = admin.json("applications/")
    assert reply["results"] == []
    assert "argocd-rbac-cm was not found by the instance's `fromKubernetes`" in reply["warnings"][0]["message"]

    (tmp_path / "rbac.json").write_text(json.dumps(policy("p, ada, applications, get, team/*, allow")))
    sync(argocd, objects=(str(tmp_path / "rbac.json"),))

    assert api.as_user("ada").column("name", "applications/") == ["flags-east"]


def test_what_is_deleted_is_history(api, argocd):
    sync(argocd)
    argocd.drop("applications", "shop")

    assert sync(argocd).state == "ok"

    assert api.column("name", "applications/") == ["by-hand", "flags-east"]
    assert set(api.column("event", "history/")) == {"removed"}


def half_a_list(call):
    whole = json.dumps(call.server.argocd.replies["/api/v1/applications"]).encode()
    call.reply(200, whole[: len(whole) // 2], Content_Length=len(whole))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (
            lambda call: call.reply(401, {"message": "token is expired"}),
            "(HTTP 401: token is expired); put a new one in ARGOCD_AUTH_TOKEN",
        ),
        (lambda call: call.reply(503, b"<html>\nbusy"), "fails (HTTP 503)"),
        (lambda call: call.reply(500, {"message": call.headers["Authorization"]}), "fails (HTTP 500: Bearer ***)"),
        (lambda call: call.reply(403, b"<html>"), "a proxy's sign-in page may be in the way"),
        (lambda call: call.reply(200, b"<html>Sign in", Content_Type="text/html"), "answers with a web page"),
        (lambda call: call.reply(200, b"<html>Sign in"), "a proxy's sign-in page may be in the way"),
        (lambda call: call.reply(200, {"error": "busy"}), "does not answer with a list of applications"),
        (lambda call: call.reply(200, {}), "does not answer with a list of applications"),
        (lambda call: call.reply(200, []), "does not answer with a list of applications"),
        (lambda call: call.reply(200, b""), "does not answer with a list of applications"),
        (lambda call: call.reply(200, {"items": [None]}), "does not answer with a list of applications"),
        (lambda call: call.reply(200, {"items": [{}]}), "does not answer with a list of applications"),
        (lambda call: call.reply(200, b'{"items": [{"metadata": {"name": "a"}}'), "was cut off"),
        (lambda call: call.reply(302, b"", Location=call.path), "redirects again and again"),
        (half_a_list, "the connection broke"),
    ],
)
def test_a_bad_reply_gives_one_clear_line_and_loses_nothing(db, argocd, answer, cause):
    sync(argocd)
    before = stored()
    argocd.intercepts["/api/v1/applications"] = answer

    result = sync(argocd)

    assert (result.state, stored()) == ("failed", before)
    assert cause in result.error
    assert "\n" not in result.error
    assert TOKEN not in str(list(Instance.objects.values()))


def test_the_token_follows_no_redirect_to_another_server(db, argocd):
    with closing(RecordedArgoCd()) as other:
        argocd.intercepts["/api/v1/clusters"] = lambda call: call.reply(307, b"", Location=other.url + call.path)

        assert f"redirects to {other.url}, where the token is not sent" in sync(argocd).error
        assert other.calls == []


def test_a_sub_path_and_a_private_ca(db, argocd, tmp_path):
    with closing(RecordedArgoCd("/argo", certificate_in=tmp_path)) as private:
        ca_file = str(private.certificate)

        assert "give its CA with `caFile`" in sync(private).error
        assert "may lack Argo CD's sub-path" in sync(private, private.url.removesuffix("/argo"), ca_file=ca_file).error
        assert sync(private, ca_file=ca_file).state == "ok"


def test_the_token_file_is_read_anew_and_as_people_save_it(db, argocd, tmp_path):
    path = tmp_path / "token"
    assert "cannot be read: No such file" in sync(argocd, token=SecretPlace(file=str(path))).error
    path.write_text(f"{TOKEN}\nsecond line")
    assert sync(argocd, token=SecretPlace(file=str(path))).error.startswith(f"{path} holds more than a token;")

    for token in ("first", "second"):
        argocd.token = token
        path.write_text(f"\ufeff{token}\r\n")
        assert sync(argocd, token=SecretPlace(file=str(path))).state == "ok"


def test_two_clusters_of_one_name_stay_two(api, argocd):
    east = next(each for each in argocd.items("clusters") if each["name"] == "east")
    argocd.items("clusters").append(deepcopy(east) | {"server": "https://second.example.com"})

    sync(argocd)

    assert {"https://second.example.com", east["server"]} <= set(api.column("server", "clusters/"))


def project_rules(name):
    contents = load_instance(Instance.objects.get().pk).contents
    projects = {each["metadata"]["name"]: each for each in contents.all_own(APP_PROJECT)}
    return Validator(contents.argo, projects, None, True, False, bool, bool, True).rules(name)


@pytest.mark.django_db
def test_a_project_has_the_rules_of_its_global_projects(argocd):
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]}
    shared = app_project("shared", {"tier": "tenant"})
    shared["spec"] = {"syncWindows": [window]}
    argocd.items("projects")[:] = [shared, *(app_project(f"team-{n}", {"tier": "tenant"}) for n in range(5))]
    argocd.intercepts["*/team-*/globalprojects"] = lambda call: call.reply(200, {"items": [shared]})

    sync(argocd)

    assert [project_rules(name).spec["syncWindows"] for name in ("team-4", "shared")] == [[window], [window]]
    assert sum(each.endswith("/globalprojects") for each in argocd.calls) == 2
    assert argocd.calls.count("/api/v1/projects") == 1


@pytest.mark.django_db
@pytest.mark.parametrize("reply", [(403, {"message": "permission denied"}), (500, {}), (200, {"other": 1})])
def test_rules_are_unknown_where_the_global_projects_cannot_be_read(argocd, reply):
    argocd.intercepts["*/globalprojects"] = lambda call: call.reply(*reply)

    assert sync(argocd).state == "ok"
    assert project_rules("default") is None


@pytest.mark.django_db
def test_it_keeps_how_objects_are_tracked_and_where_the_token_belongs(argocd):
    argocd.replies["/api/v1/settings"] |= {"trackingMethod": "label", "appLabelKey": "example.com/app"}

    sync(argocd)

    argo = load_instance(Instance.objects.get().pk).contents.argo
    assert argo.settings["application.resourceTrackingMethod"] == "label"
    assert argo.settings["application.instanceLabelKey"] == "example.com/app"
    assert (argo.api.address, argo.api.token_digest) == (argocd.url, hashlib.sha256(TOKEN.encode()).hexdigest())
