import json
from datetime import timedelta

import pytest
import yaml
from django.db import connection
from django.utils import timezone

from inventory.models import Instance, StoredObject
from tests.support.manifests import application, application_set, cluster_secret, config_map, manifest, server_of


@pytest.fixture
def imports(cli, tmp_path):
    def run(*objects, flags=(), text=None):
        path = tmp_path / "dump.yaml"
        path.write_text(yaml.safe_dump_all(objects) if text is None else text)
        return cli("import", path, *flags)

    return run


def names(api):
    return api.column("name", "applications/")


def without(obj, *path):
    (obj[path[0]] if len(path) > 1 else obj).pop(path[-1])
    return obj


def test_other_objects_are_skipped_and_counted(imports, api):
    ran = imports(application("a"), manifest("apps/v1", "Deployment", "x"), manifest("v1", "Service", "x"))

    assert (ran.code, ran.out, names(api)) == (0, "", ["a"])
    assert "imported 1 Application" in ran.err
    assert "skipped 2 other objects" in ran.err


def test_an_admin_export_has_no_namespaces_or_owners_and_its_secrets_stay_out(imports, api):
    objects = [
        config_map("argocd-cm", {"url": "https://argocd.example.com", "dex.config": "clientSecret: hunter2"}),
        manifest("v1", "Secret", "argocd-secret", stringData={"admin.password": "hunter2"}),
        manifest(
            "v1",
            "Secret",
            "repo",
            labels={"argocd.argoproj.io/secret-type": "repository"},
            stringData={"password": "hunter2"},
        ),
        cluster_secret("east"),
        application("web-east", ["Service"], cluster=server_of("east"), status={"controllerNamespace": "gitops"}),
        application_set("web", status={"resources": [{"name": "web-east"}]}),
    ]
    assert imports(*(without(each, "metadata", "namespace") for each in objects)).code == 0

    (row,) = api.results("applications/")
    assert (row["namespace"], row["cluster"], row["appset"]) == ("gitops", "east", "web")
    assert row["argocd_url"] == "https://argocd.example.com/applications/gitops/web-east"
    assert "hunter2" not in "".join(connection.connection.iterdump())


def test_string_data_counts_as_data_does(imports, api):
    secret = without(cluster_secret("east"), "data") | {"stringData": {"name": "east", "server": server_of("east")}}
    imports(secret)
    assert api.column("server", "clusters/", cluster="east") == [server_of("east")]


def test_an_import_adds_and_prune_removes_only_the_kinds_in_the_input(imports, api):
    imports(application("a"), cluster_secret("east"))
    imports(application("b"))
    assert names(api) == ["a", "b"]

    imports(application("b"), flags=["--prune"])
    assert (names(api), api.column("name", "clusters/")) == (["b"], ["east", "in-cluster"])


def test_a_manifest_without_status_keeps_the_stored_one(imports, api):
    imports(application("a", ["Service"]))
    imports(without(application("a", project="shop"), "status"))

    assert [(row["kind"], row["project"]) for row in api.results("resources/")] == [("Service", "shop")]


def test_an_older_copy_does_not_replace_a_newer_one(imports, api):
    for version, kind in (("10", "Service"), ("9", "Job")):
        app = application("a", [kind])
        app["metadata"] |= {"uid": "same", "resourceVersion": version}
        ran = imports(app)

    assert api.column("kind", "resources/") == ["Service"]
    assert "1 older than what is stored" in ran.err


def test_a_malformed_application_is_reported_spared_and_stops_no_other(imports, api):
    imports(application("odd", ["Service"]))
    ran = imports(application("odd", status={"resources": "none"}), application("fine"), flags=["--prune"])

    assert (ran.code, names(api)) == (0, ["fine", "odd"])
    assert "dump.yaml, line 1: Application argocd/odd: `status.resources` must be a list" in ran.err
    assert api.warnings("resources/") == ["instance-not-ok"]

    imports(cluster_secret("east"))
    assert api.column("state", "instances/") == ["partial"]
    imports(application("odd", ["Job"]))
    assert api.column("state", "instances/") == ["ok"]


def test_other_objects_do_not_make_old_applications_fresh(imports, api):
    imports(application("a"))
    Instance.objects.update(synced_at=timezone.now() - timedelta(hours=2))
    imports(cluster_secret("east"))

    assert api.column("state", "instances/") == ["stale"]


def test_pruning_with_an_export_keeps_the_controllers_parameters(imports):
    imports(
        config_map("argocd-cmd-params-cm", {"applicationsetcontroller.policy": "sync"}),
        config_map("argocd-rbac-cm", {}),
    )
    ran = imports(config_map("argocd-cm", {}), flags=["--prune"])

    assert set(StoredObject.objects.values_list("name", flat=True)) == {"argocd-cm", "argocd-cmd-params-cm"}
    assert "argocd-cmd-params-cm is kept" in ran.err


def test_two_argo_cds_in_one_dump_are_pointed_out(imports):
    ran = imports(config_map("argocd-cm", {}), application("a", status={"controllerNamespace": "second"}))
    assert "of the Argo CD in second" in ran.err


@pytest.mark.parametrize(
    "text",
    [
        "",
        "just words",
        "a: 1",
        "<html></html>",
        yaml.safe_dump(application("b")) + "---\nkind: [",
        json.dumps([application("b")])[:-1],
    ],
    ids=["empty", "prose", "no object", "html", "broken later", "cut off"],
)
def test_bad_input_gets_one_line_and_changes_nothing(imports, api, text):
    imports(application("a"))
    ran = imports(text=text, flags=["--prune"])

    assert (ran.code, ran.out, names(api)) == (2, "", ["a"])
    (line,) = ran.err.splitlines()
    assert "dump.yaml" in line


def test_forget_removes_one_instance(imports, cli, api):
    imports(application("a"), flags=["--instance", "old"])
    imports(application("b"))

    assert (cli("forget", "old").code, names(api), cli("forget", "old").code) == (0, ["b"], 2)


def test_argo_cds_own_samples_import(corpus, cli, api):
    paths = [corpus / "argocd/controller/testdata", corpus / "argocd/docs/operator-manual/application.yaml"]
    documents = (each for path in (*paths[0].glob("*.yaml"), paths[1]) for each in yaml.safe_load_all(path.read_text()))
    expected = {each["metadata"]["name"] for each in documents if each and each.get("kind") == "Application"}

    ran = cli("import", *paths)

    assert (ran.code, "malformed" in ran.err) == (0, False)
    assert expected
    assert expected <= set(names(api))
