"""Repositories, backups, pastes and partial copies are read, or refused with their real cause."""

import base64
import io
import json
import tarfile

import pytest
import yaml

from inventory.models import Application, Instance, StoredObject, TimelineEvent
from tests.support.manifests import (
    ARGO,
    app_project,
    application,
    application_set,
    cluster_secret,
    config_map,
    manifest,
    server_of,
)

FINALIZER = "resources-finalizer.argocd.argoproj.io"
WEB = application_set("web", [{"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}])
IN_CLUSTER = {"server": "https://kubernetes.default.svc", "name": "in-cluster", "config": {}}
CLUSTER_LIST = [{"server": server_of("oak"), "name": "oak", "config": {}, "labels": {"env": "prod"}}, IN_CLUSTER]
CHART = {"chart/Chart.yaml": "apiVersion: v2\nname: web\n"}
DEPLOYMENT_TEMPLATE = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {{ .Release.Name }}\n"
APPSET_TEMPLATE = f"apiVersion: {ARGO}\nkind: ApplicationSet\nmetadata:\n  name: {{{{ .Values.name }}}}\n"


def with_metadata(obj, **fields):
    return {**obj, "metadata": obj["metadata"] | fields}


def oak(env="prod"):
    return with_metadata(cluster_secret("oak", {"env": env}), name="oak-secret")


def web_oak(**metadata):
    source = WEB["spec"]["template"]["spec"]["source"]
    app = application(
        "web-oak", ["PersistentVolumeClaim"], cluster=server_of("oak"), appset="web", spec={"source": source}
    )
    return with_metadata(app, **{"finalizers": [FINALIZER]} | metadata)


def live():
    return [app_project("default"), config_map("argocd-cm", {}), config_map("argocd-cmd-params-cm", {}), WEB, web_oak()]


def stored_secrets():
    return list(StoredObject.objects.filter(kind="Secret").values_list("name", flat=True))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file, or a folder from a map of paths. A list is objects."""
    monkeypatch.chdir(tmp_path)

    def to(name, content):
        if isinstance(content, dict):
            for path, each in content.items():
                to(f"{name}/{path}", each)
        else:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(content))
        return name

    return to


@pytest.fixture
def whatif(cli):
    return lambda *words: cli("whatif", *words, "--instance", "default", "--fail-on", "delete")


def test_a_repository_is_read_without_its_templates_and_patches(cli, write):
    repo = CHART | {
        "web.yaml": [WEB],
        "cm.yaml": [config_map("argocd-cm", {"url": "https://argocd.example.com"})],
        "chart/templates/deployment.yaml": DEPLOYMENT_TEMPLATE,
        "roles/pool.yaml": "kind: Pool\nspec:\n  {% for each in blocks %}\n",
        "overlay/kustomization.yaml": "patches:\n- path: cm.yaml\n",
        "overlay/cm.yaml": [config_map("argocd-cm", {})],
    }
    ran = cli("import", write("repo", repo))

    assert ran.code == 0
    assert all(f"passed over 1 {what} file" in ran.err for what in ("Helm template", "template", "kustomize patch"))
    assert "argocd.example.com" in StoredObject.objects.get(name="argocd-cm").body
    assert cli("preview", "repo").code == 0
    assert "it is a Helm template" in cli("preview", "repo/chart/templates/deployment.yaml").err


def test_an_unquoted_tag_in_an_applicationset_is_still_refused(cli, write):
    ran = cli("import", write("repo", {"web.yaml": "kind: ApplicationSet\nname: {{name}}\n"}))
    assert (ran.code, "quote a value" in ran.err) == (2, True)


@pytest.mark.parametrize("template", [APPSET_TEMPLATE, "{{ toYaml .Values.extra }}"])
def test_a_template_that_may_matter_is_neither_a_removal_nor_no_change(cli, load, write, whatif, template):
    load(*live(), oak())
    write("base", {"web.yaml": [WEB], "oak.yaml": [oak()]})
    write("new", CHART | {"chart/templates/web.yaml": template, "oak.yaml": [oak()]})

    ran = whatif("new", "--before", "base")
    assert (ran.code, "files-passed-over" in ran.err) == (4, True)
    assert whatif("new").code == 4
    assert cli("import", "new", "--prune").code == 2


def test_only_an_unchanged_chart_leaves_the_gate_open(load, write, whatif):
    load(*live(), oak())
    for side in ("base", "new"):
        write(side, CHART | {"chart/templates/web.yaml": APPSET_TEMPLATE, "oak.yaml": [oak()]})

    ran = whatif("new", "--before", "base", "-o", "markdown")
    assert (ran.code, "✅" in ran.out) == (0, False)
    write("new/chart/values.yaml", "name: other")
    assert whatif("new", "--before", "base").code == 4


def test_deleting_a_folders_last_object_is_a_removal(load, write, whatif):
    load(*live(), oak())
    new, base = write("new", {"kustomization.yaml": "resources: []"}), write("base", {"web.yaml": [WEB]})
    assert whatif(new, "--before", base).code == 3


@pytest.mark.parametrize("spec", [{}, {"description": "nothing allowed"}])
def test_a_listed_project_may_permit_nothing(cli, write, spec):
    listed = [{"metadata": {"name": "locked"}, "spec": spec, "status": {}}]
    assert "imported 1 AppProject" in cli("import", write("projects.yaml", [listed])).err


@pytest.mark.parametrize("prompt", ["$", "ana@box:~/ops$", "[ana@box ops]$", "PS C:\\ops>"])
@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_a_paste_from_a_terminal_is_read(cli, write, prompt, dump):
    text = dump(web_oak()).replace("kind", "\x1b[34;1mkind\x1b[0m")
    assert "imported 1 Application" in cli("import", write("paste", f"{prompt} kubectl get app\n{text}\n{prompt} ")).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NAME      SYNC STATUS\nweb-oak   Synced\n", "line 1: this is a table"),
        ("// exported\n" + json.dumps(WEB, indent=2), "line 1: neither YAML nor JSON has such comments"),
        ('{\n"kind": "A",\n// why\n"a": 1}', "line 3: not valid JSON: JSON has no comments"),
        (json.dumps(web_oak() | {"kind": "APPLICATION"}), "did you mean Application in"),
        (json.dumps(application("a", status={"controllerNamespace": "\ud800"})), "controllerNamespace` holds"),
        (json.dumps(manifest("a.example.com/v1", "\ud800", "a")), "`kind` holds"),
        (
            json.dumps(
                manifest(
                    "apiextensions.k8s.io/v1",
                    "CustomResourceDefinition",
                    "a",
                    spec={"names": {"plural": "\ud800"}, "versions": [{"name": "v1"}]},
                )
            ),
            "plural or kind holds",
        ),
    ],
)
def test_a_slip_is_named(cli, load, write, text, message):
    load(WEB)
    assert message in cli("import", write("dump", text)).err


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_velero_backup_gives_each_object_once_unless_it_is_cut_off(cli, tmp_path, mode):
    path, data = tmp_path / "nightly", json.dumps(web_oak()).encode()
    with tarfile.open(path, mode) as archive:
        for folder in ("", "v1alpha1-preferredversion/"):
            member = tarfile.TarInfo(f"resources/applications.argoproj.io/{folder}namespaces/argocd/web-oak.json")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        end = archive.offset
    assert cli("import", path).err == "default: imported 1 Application (1 written, 0 unchanged, 0 removed)\n"

    path.write_bytes(path.read_bytes()[: end if mode == "w" else -4])
    ran = cli("import", path)
    assert (ran.code, "cut off" in ran.err) == (2, True)


@pytest.mark.parametrize(
    "patch",
    [
        manifest(ARGO, "ApplicationSet", "web", spec={"goTemplate": True}),
        manifest(ARGO, "Application", "web-oak", spec={"syncPolicy": {}}),
        {key: value for key, value in oak().items() if key != "data"},
    ],
    ids=lambda patch: patch["kind"],
)
def test_a_patch_does_not_replace_the_real_object(cli, load, write, patch):
    load(*live(), oak())
    ran = cli("import", write("patch.yaml", [patch]))

    assert "at most a patch" in ran.err
    assert Instance.objects.get().unreadable.keys() == {patch["kind"] + ".argoproj.io" * (patch["kind"] != "Secret")}
    assert load(*live(), oak()).tally.written == 0
    assert Instance.objects.get().unreadable == {}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [True, False])
def test_a_listed_cluster_and_its_secret_are_one(load, order, together):
    first, second = [CLUSTER_LIST, [oak()]][::order]
    for objects in [first + second] if together else [first, second]:
        load(*objects)

    assert stored_secrets() == ["oak-secret"]
    assert not TimelineEvent.objects.exists()


def test_a_whatif_finds_a_listed_cluster_by_its_server(load, write, whatif):
    load(*live(), *CLUSTER_LIST)

    assert stored_secrets() == ["cluster-oak"]
    assert whatif(write("same.yaml", [oak()])).code == 0
    assert whatif(write("relabel.yaml", [oak("prd")])).code == 3
    assert whatif(write("unlabel.yaml", [with_metadata(oak(), labels={})])).code == 3
    assert whatif("--before", "same.yaml").code == 3
    assert whatif("--remove", "Secret/oak").code == 3


def test_a_whatif_finds_a_secret_by_a_listed_clusters_server(load, write, whatif):
    load(*live(), oak())
    assert whatif(write("list.json", json.dumps([CLUSTER_LIST[0] | {"labels": {}}]))).code == 3


@pytest.mark.parametrize(
    "hidden",
    [base64.b64encode(b"28 bytes long").decode(), "++++++++", "***HIDDEN***", "ENC[AES256_GCM,data:YQ==,type:str]"],
)
@pytest.mark.parametrize("remedy", [[oak()], CLUSTER_LIST])
def test_redacted_secrets_are_not_read_and_spare_the_stored_ones(cli, load, api, write, hidden, remedy):
    load(*live(), oak())
    redacted = oak() | {"data": dict.fromkeys(("name", "server", "config"), hidden)}

    assert "redacted" in cli("import", write("secrets.yaml", [redacted]), "--prune").err
    assert "oak" in api.column("name", "clusters/")
    assert "redacted" in Instance.objects.get().unreadable["Secret"]
    load(*remedy)
    assert (Instance.objects.get().unreadable, Instance.objects.get().state) == ({}, "ok")


@pytest.mark.parametrize("together", [True, False])
def test_a_tidied_copy_keeps_what_only_the_live_one_has(load, together):
    real = web_oak(uid="u", resourceVersion="5", labels={"app.kubernetes.io/instance": "root", "team": "a"})
    tidied = manifest(ARGO, "Application", "web-oak", spec=real["spec"])
    for objects in [[real, tidied]] if together else [[real], [tidied]]:
        result = load(*objects)

    row = Application.objects.get()
    metadata = json.loads(row.manifest)["metadata"]
    assert (row.uid, metadata["finalizers"], json.loads(row.outline)["appset"]) == ("u", [FINALIZER], "web")
    assert metadata["labels"] == {"app.kubernetes.io/instance": "root"}
    assert "ownerReferences, finalizers, labels, status" in result.notes[-1]


def test_a_live_copy_that_has_lost_its_finalizer_wins(load):
    load(web_oak(uid="u", resourceVersion="5"))
    load(web_oak(uid="u", resourceVersion="6", finalizers=[]))
    assert FINALIZER not in Application.objects.get().manifest


ARGOCD_SECRET = manifest("v1", "Secret", "argocd-secret", data={"server.secretkey": "YQ=="})
EXPORT = [with_metadata(each, namespace=None) for each in (config_map("argocd-cm", {}), ARGOCD_SECRET)]


@pytest.mark.parametrize(
    ("objects", "kinds"),
    [
        ([{"apiVersion": "v1", "kind": "SecretList", "items": []}], {"Secret"}),
        ([{"apiVersion": ARGO, "kind": "ApplicationSetList", "items": None}], {"ApplicationSet"}),
        ([IN_CLUSTER], {"Secret"}),
        ([ARGOCD_SECRET], {"Secret"}),
        (EXPORT, {"ConfigMap", "Secret", "Application", "ApplicationSet", "AppProject"}),
        ([manifest("v1", "Secret", "argocd-secret")], set()),
        ([{"apiVersion": "v1", "kind": "SecretList", "items": [manifest("v1", "Secret", "a", "shop")]}], set()),
    ],
)
def test_an_input_can_say_that_there_are_none(cli, write, objects, kinds):
    assert cli("import", write("dump.yaml", objects)).code == 0
    assert {kind.partition(".")[0] for row in Instance.objects.all() for kind in row.baseline_kinds} == kinds


def test_the_first_objects_after_none_are_not_history(load):
    load(*EXPORT)
    load(*live(), oak())
    assert not TimelineEvent.objects.exists()
    load(application("later"))
    assert TimelineEvent.objects.count() == 1


def test_an_import_counts_the_stored_apps_that_it_lacks(load):
    load(application("a"), application("b"))
    assert load(application("a")).notes == [
        "the input lacks 1 stored Application (b); --prune removes what an input lacks"
    ]


def test_a_version_that_changed_nothing_still_outranks_an_older_one(load, api):
    for version, kind in (("10", "Service"), ("30", "Service"), ("20", "Job")):
        load(with_metadata(application("a", [kind]), uid="u", resourceVersion=version))
    assert api.column("kind", "resources/") == ["Service"]
