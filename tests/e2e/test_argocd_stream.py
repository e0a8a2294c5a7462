"""A running server that follows Argo CD's stream, alone and beside Kubernetes."""

from copy import deepcopy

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
