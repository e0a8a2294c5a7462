"""A running server that follows Argo CD's stream, alone and beside Kubernetes."""

import threading
from copy import deepcopy

import pytest

from argoview.background.scheduler import Scheduler
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sync import api_sync, stream
from tests.support.argocd import TOKEN
from tests.support.manifests import ARGO
from tests.support.processes import eventually

NO_SYNC_IS_DUE = 3600


def health_of_web(site):
    return site.column("health", "resources/", app="shop", kind="Deployment")


def degraded(application):
    changed = deepcopy(application)
    next(each for each in changed["status"]["resources"] if each["kind"] == "Deployment")["health"] = {
        "status": "Degraded"
    }
    return changed


def test_changes_arrive_by_the_stream_and_a_list_makes_up_for_a_cut(argoview, argocd):
    argoview.configure({"name": "hosted", "argocd": argocd.url, "interval": NO_SYNC_IS_DUE})
    site = argoview.serve(ARGOCD_AUTH_TOKEN=TOKEN)
    eventually(lambda: len(argocd.streams) == 2)  # that of the first sync, and the one that stays
    assert health_of_web(site) == ["Progressing"]

    argocd.send("MODIFIED", degraded(argocd.streamed("shop")))
    argocd.send("DELETED", argocd.streamed("by-hand"))
    eventually(lambda: site.column("name", "applications/") == ["flags-east", "shop"])
    assert health_of_web(site) == ["Degraded"]
    assert argocd.calls.count("/api/v1/applications") == 1

    argocd.drop("applications", "by-hand")
    argocd.drop("applications", "shop")
    argocd.cut_streams()
    eventually(lambda: site.column("name", "applications/") == ["flags-east"])
    assert not [path for path in argoview.folder.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


@pytest.fixture
def following(transactional_db, argocd, api, monkeypatch):
    """A scheduler in the test's own process, which has little patience with a stream."""
    monkeypatch.setattr("argoview.background.scheduler._LONGEST_TICK_SECONDS", 0.1)
    monkeypatch.setattr(stream, "SILENCE_SECONDS", 1)
    monkeypatch.setattr(api_sync, "QUIET_SECONDS", 1)
    argocd.keep_alive_seconds = 0.05
    config = InstanceConfig("hosted", interval=NO_SYNC_IS_DUE, api=ApiConfig(argocd.url))
    scheduler = Scheduler(lambda: [config])
    thread = threading.Thread(target=scheduler.run)
    thread.start()
    eventually(lambda: len(argocd.streams) >= 2 and api.column("state", "instances/") == ["ok"])
    yield
    scheduler.stop()
    thread.join()
    argocd.cut_streams()
    eventually(lambda: not any(each.name.startswith(("watch ", "argoview.sync")) for each in threading.enumerate()))


@pytest.mark.parametrize("keep_alive_seconds", [None, 0.05], ids=["silent", "keep-alives"])
@pytest.mark.parametrize("given", [0, 1], ids=["no app", "some apps"])
def test_a_stream_that_stalls_between_full_syncs_ends_ok(following, argocd, api, keep_alive_seconds, given):
    argocd.keep_alive_seconds, argocd.first_events = keep_alive_seconds, argocd.first_events[:given]

    eventually(lambda: api.column("state", "instances/") == ["partial"])
    assert f"did not give {3 - given} Applications" in api.results("instances/")[0]["error"]


def test_an_idle_stream_is_opened_anew_and_brings_what_it_missed(following, argocd, api):
    argocd.streamed("shop").update(degraded(argocd.streamed("shop")))

    eventually(lambda: health_of_web(api) == ["Degraded"])
    assert (api.column("state", "instances/"), argocd.calls.count("/api/v1/applications")) == (["ok"], 1)


def test_the_flag_syncs_one_instance(argoview, argocd):
    assert "ok: 3 Applications" in argoview.run("sync", "--argocd", argocd.url, ARGOCD_AUTH_TOKEN=TOKEN).stderr
    assert (
        "ARGOCD_AUTH_TOKEN holds no token"
        in argoview.run("sync", "--argocd", argocd.url, code=1, ARGOCD_AUTH_TOKEN="").stderr
    )


def test_beside_kubernetes_the_api_gives_only_health(argoview, argocd, hub, apiserver):
    def apply(**labels):
        """Applies the recorded app, and gives the stream's copy the identity that Kubernetes gave it."""
        app = next(
            each for each in argocd.kubernetes if (each["kind"], each["metadata"]["name"]) == ("Application", "shop")
        )
        app = {**app, "apiVersion": ARGO, "metadata": {"name": "shop", "namespace": hub.namespace, "labels": labels}}
        hub.apply(app)
        argocd.streamed("shop")["metadata"] = apiserver.http.get(apiserver.address(app)).json()["metadata"]

    apply()
    argoview.configure(hub.instance(argocd=argocd.url, interval=NO_SYNC_IS_DUE))
    site = argoview.serve(ARGOCD_AUTH_TOKEN=TOKEN)
    eventually(lambda: len(argocd.streams) == 2)
    assert (health_of_web(site), site.column("name", "applications/")) == (["Progressing"], ["shop"])

    apply(round="2")
    eventually(lambda: site.column("labels", "applications/") == [{"round": "2"}])
    assert health_of_web(site) == ["Progressing"]

    argocd.send("DELETED", argocd.streamed("shop"))
    argocd.send("MODIFIED", degraded(argocd.streamed("shop")))
    eventually(lambda: health_of_web(site) == ["Degraded"])
    assert "/api/v1/applications" not in argocd.calls
