"""The messages are those of Argo CD's duck_type.go and of Kubernetes' authorizer."""

import pytest

from tests.support import chains
from tests.support.manifests import application


def forbidden(resource, account=chains.ACCOUNT):
    return (
        f'failed to get dynamic resources: {resource}.{chains.OCM} is forbidden: User "system:serviceaccount:argocd:'
        f'{account}" cannot list resource "{resource}" in API group "{chains.OCM}" in the namespace "argocd"'
    )


@pytest.fixture
def report(load):
    def load_with(message, **more):
        status = chains.error_status(message)
        status["conditions"][0] |= more
        load(*chains.HEALTHY, application("web-eu-1", cluster="eu-1", appset="web"))
        load(chains.appset(status=status))

    return load_with


@pytest.mark.parametrize(
    ("message", "sign"),
    [
        (forbidden("PlacementDecision"), "no generator asks for that resource any more"),
        (forbidden("placementdecisions"), "a role now lets the controller list that resource"),
        ('error reading configMapRef: ConfigMap "ocm" not found', "that ConfigMap now exists"),
        ("no clusterDecisionResources found", "each generator now finds its decision"),
    ],
)
def test_an_error_whose_cause_is_gone_does_not_break_the_chain(report, api, message, sign):
    report(message)

    [finding] = api.results("findings/", object="ApplicationSet/web")

    assert (finding["code"], finding["severity"]) == ("appset-error-outdated", "warning")
    assert sign in finding["message"]
    assert "its age is unknown" in finding["message"]
    assert "mended, not yet confirmed" in api.page("/decisions/", appset="web")
    assert api.json("explain/", appset="web", cluster="eu-1")["state"] == "deployed"


@pytest.mark.parametrize("message", ["it broke", forbidden("placementdecisions", "another-account")])
def test_any_other_error_stands_and_has_its_age(report, api, message):
    report(message, lastTransitionTime="2024-05-01T10:00:00Z")

    [finding] = api.results("findings/", object="ApplicationSet/web")

    assert finding["code"] == "appset-error"
    assert "first reported on 2024-05-01 at 10:00 UTC" in finding["message"]
    assert "first reported its error <time" in api.page("/decisions/", appset="web")
    assert api.json("explain/", appset="web", cluster="eu-1")["state"] == "frozen"


def test_an_error_about_some_applications_does_not_freeze_the_others(report, api):
    report("application destination spec is invalid", reason="ApplicationValidationError")

    assert api.json("explain/", appset="web", cluster="eu-1")["state"] == "deployed"
