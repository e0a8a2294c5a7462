"""Secrets in an instance's stored objects, and what previews and what-ifs make of their stand-ins."""

import json

import pytest

from inventory.models import Application, StoredObject
from tests.support import planted
from tests.support.manifests import app_project, application_set
from tests.support.plans import write_files
from tests.support.planted import marker, markers_in


def stored():
    return markers_in(str([list(model.objects.values()) for model in (Application, StoredObject)]))


def preview(api, appset):
    return api.post("preview/", {"instance": "default", "manifest": json.dumps(appset)}).json()


def templated(name, password="{{ .password }}", **element):
    made = application_set("web", [{"list": {"elements": [{"server": "x", "password": marker("One"), **element}]}}])
    made["spec"]["goTemplate"] = True
    made["spec"]["template"]["metadata"]["name"] = name
    made["spec"]["template"]["spec"]["destination"]["server"] = "https://kubernetes.default.svc"
    made["spec"]["template"]["spec"]["source"]["helm"] = {"values": f"db:\n  password: {password}\n"}
    return made


@pytest.fixture
def configure(settings, tmp_path):
    def write(*names):
        settings.ARGOVIEW_CONFIG = str(write_files(tmp_path, {"i.yaml": {"secretNames": list(names)}}) / "i.yaml")

    return write


def test_generated_applications_equal_the_live_ones_although_both_have_stand_ins(load, api):
    load(*planted.fleet())

    reply = preview(api, planted.appset(1))

    assert [(each["app"], each["action"]) for each in reply["changes"]] == [("mail-east", "unchanged")]
    assert reply["unknown"] == []


def test_an_application_set_that_comes_later_shows_which_stored_values_are_secrets(load):
    load(*(each for each in planted.fleet() if each["kind"] != "ApplicationSet"))
    assert stored() == {marker("PlainlyNamedAnnotation1")}

    load(planted.appset(1))

    assert stored() == set()


def test_a_password_that_the_template_encodes_cannot_be_compared(load, api):
    live = planted.app("web", "web", helm={"values": "db:\n  password: WnE3UGxhbnRlZE9uZQ==\n"})
    live["spec"] = templated("web")["spec"]["template"]["spec"] | {"source": live["spec"]["source"]}
    live["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    load(app_project("default"), live)

    [change] = preview(api, templated("web", "{{ .password | b64enc }}"))["changes"]

    assert change["diff"][0]["new"] == "db:\n  password: (hidden, may have changed)\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("web-{{ .password }}", "is made from a secret"),
        ('web{{ if hasPrefix "a" .password }}-a{{ end }}', "looks at the content of `password`"),
    ],
)
def test_applications_that_depend_on_a_secrets_content_are_unknown(load, api, name, cause):
    load(app_project("default"))

    reply = preview(api, templated(name))

    assert cause in reply["unknown"][0]["reason"]
    assert reply["applications"] == []


def test_an_operators_name_counts_at_once_in_answers_and_from_the_next_import_at_rest(cli, tmp_path, configure):
    def app(version):
        made = planted.app("shop", "shop", helm={"parameters": planted.parameters(smtp__relay=marker(version))})
        return write_files(tmp_path, {"app.json": json.dumps(made), "other.json": json.dumps(app_project("a"))})

    cli("import", app("Old") / "app.json")
    configure("smtp.relay")

    ran = cli("whatif", app("New") / "app.json", "--instance", "default")
    assert "(hidden, changed)" in ran.out
    assert not markers_in(ran.out)
    cli("import", tmp_path / "other.json")
    assert stored() == set()


@pytest.mark.parametrize(
    ("name", "error"), [("*", "must be a name"), ("*name", "would hide the names"), (3, "must be")]
)
def test_a_name_that_would_hide_too_much_is_refused(cli, configure, name, error):
    configure(name)

    ran = cli("sync")

    assert ran.code == 2
    assert f"`secretNames[0]` {error}" in ran.err
