"""Hubs that an operator runs, or that serve an older API of OCM."""

import pytest

from decisions import ocm
from inventory.sources.config import InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from tests.support.kubernetes import ARGO_CRDS, KubeApiServer, crd
from tests.support.manifests import (
    ARGO,
    app_project,
    application,
    application_set,
    cluster_secret,
    config_map,
    manifest,
)

LISTING = {"apiGroups": ["", "argoproj.io"], "resources": ["*"], "verbs": ["list", "watch"]}


def sync(hub, **options):
    return sync_instance(InstanceConfig(**hub.instance(**options)), connect)


@pytest.fixture
def operated(hub):
    """Gives the namespace of a team, which only a flag of the controller names."""
    team, other = f"team-{hub.namespace}", f"other-{hub.namespace}"
    params = config_map("argocd-cmd-params-cm", {})
    params["metadata"]["ownerReferences"] = [{"apiVersion": ARGO, "kind": "ArgoCD", "name": "argocd", "uid": "1"}]
    hub.apply(params, app_project("default", sourceNamespaces=[team]))
    for namespace, controller in ((team, hub.namespace), (other, "another-argocd")):
        appset = application_set("set", [{"list": {"elements": []}}])
        appset["metadata"]["namespace"] = namespace
        app = application("shop", namespace=namespace, status={"controllerNamespace": controller})
        hub.apply(manifest("v1", "Namespace", namespace, ""), app, appset)
    return team


def test_under_an_operator_apps_in_other_namespaces_are_found(api, hub, operated):
    assert sync(hub).state == "ok"

    assert api.column("namespace", "applications/") == api.column("namespace", "applicationsets/") == [operated]


def test_under_an_operator_a_sync_that_cannot_look_there_is_partial(db, hub, operated):
    hub.grant(LISTING)
    reader = hub.server.kubeconfig("reader")

    result = sync(hub, kubeconfig=reader)

    assert result.state == "partial"
    assert "as `application.namespaces` in `params`" in result.error
    known = {"application.namespaces": "", "applicationsetcontroller.namespaces": ""}
    assert "listing application" not in sync(hub, kubeconfig=reader, params=known).error


def test_a_decision_is_read_in_the_version_that_the_hub_serves(api, tmp_path):
    server = KubeApiServer(
        tmp_path, [*ARGO_CRDS, crd(ocm.GROUP, "PlacementDecision", "placementdecisions", "v1alpha1")]
    )
    try:
        hub, version = server.hub(), f"{ocm.GROUP}/v1alpha1"
        duck = {
            "apiVersion": version,
            "kind": "placementdecisions",
            "statusListKey": "decisions",
            "matchKey": "clusterName",
        }
        hub.apply(
            manifest(version, "PlacementDecision", "edge", status={"decisions": [{"clusterName": "east"}]}),
            config_map("ocm", duck),
            cluster_secret("east"),
            application_set("web", [{"clusterDecisionResource": {"configMapRef": "ocm", "name": "edge"}}]),
        )
        assert sync(hub).state == "ok"
    finally:
        server.close()

    assert api.column("cluster", "decisions/") == ["east"]
    assert "decision-resource-missing" not in api.column("code", "findings/")
