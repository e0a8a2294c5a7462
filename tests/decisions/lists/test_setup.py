"""The first run: what works, what does not, and that each line mends what it says."""

import pytest
import yaml

from inventory.models import Instance
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sources.connect import connect
from inventory.sync.full import sync_instance
from inventory.wording import capitalized
from tests.support.manifests import application, cluster_secret, config_map, policy
from tests.support.plans import commit_all, git, write_files
from tests.support.processes import free_port

POLICY = policy("g, admins, role:readonly")


def checks(api, state):
    return {row["check"]: row for row in api.results("setup/", state=state)}


def test_an_import_of_applications_alone_lacks_what_its_lines_then_bring(load, api):
    load(application("shop"))
    before = checks(api, "missing")

    load(POLICY, cluster_secret("east"), config_map("argocd-cmd-params-cm", {}))

    assert before.keys() == {"clusters", "settings", "version"}
    assert before["settings"]["fix"] == (
        "kubectl get configmap argocd-cmd-params-cm -n argocd -o json | argoview import - --instance default"
    )
    assert checks(api, "missing").keys() == {"version"}
    assert checks(api, "works").keys() == {"sync", "policy", "clusters", "settings"}


def test_through_the_api_the_policy_is_missing_only_where_people_sign_in(argocd, api):
    sync_instance(InstanceConfig("hosted", api=ApiConfig(argocd.url)), connect)
    without_sign_in = checks(api, "off")

    fix = checks(api.as_user("ana", "admins"), "missing")["policy"]["fix"]

    assert "policy" in without_sign_in
    assert yaml.safe_load(fix) == {"inCluster": True, "fromKubernetes": {"configMaps": ["argocd-rbac-cm"]}}


def test_whoever_signs_in_gets_the_missing_rule_and_no_other_text_of_the_error(load, api):
    load(application("shop"))
    rule = '{apiGroups: [""], resources: ["secrets"], verbs: ["list", "watch"]}'
    error = f"listing secrets is forbidden; grant it with this rule in a Role in the namespace argocd: {rule}"
    Instance.objects.update(state="partial", error=f"{error}\nhidden-app")

    rows = api.as_user("ana").results("setup/")

    assert [yaml.safe_load(row["fix"]) for row in rows if row["check"] == "rights"] == [[yaml.safe_load(rule)]]
    assert "hidden-app" not in str(rows)


def test_each_listed_repository_is_tried_and_the_others_are_named(load, api, settings, tmp_path):
    readable = write_files(tmp_path / "fleet", {"a": "a"})
    git(readable, "init", "-q")
    commit_all(readable)
    closed = f"http://127.0.0.1:{free_port()}"
    urls = [f"file://{readable}", f"{closed}/gone.git", f"{closed}/charts", "https://git.example.com/other.git"]
    sources = [{"repoURL": url} | ({"chart": "a", "targetRevision": "1.0.0"} if url == urls[2] else {}) for url in urls]
    load(*(application(f"app-{at}", spec={"source": each}) for at, each in enumerate(sources)), POLICY)
    settings.ARGOVIEW_CONFIG = str(tmp_path / "instances.yaml")
    (tmp_path / "instances.yaml").write_text(yaml.safe_dump({"repositories": [{"url": each} for each in urls[:3]]}))

    rows = [row for row in api.results("setup/") if row["check"].startswith("repositor")]

    assert [(row["state"], row["message"].split()[0]) for row in rows] == [
        ("missing", urls[2]),
        ("missing", urls[1]),
        ("off", "Applications"),
        ("works", urls[0]),
    ]
    assert yaml.safe_load(rows[2]["fix"]) == {"repositories": [{"url": urls[3]}]}
    assert [row for row in api.as_user("ana").results("setup/") if row["check"].startswith("repositor")] == []


def test_doctor_says_what_is_missing_and_keeps_its_exit_code(load, cli):
    load(application("shop"), cluster_secret("east"))

    filtered, setup, whole = cli("doctor", "--code", "shared-resource"), cli("setup"), cli("doctor")

    assert ("settings" in filtered.err, setup.code, whole.code) == (False, 1, 0)
    assert "missing  default  settings: " in whole.err and "kubectl get configmap argocd-cmd-params-cm" in whole.err
    assert "Set up and working: sync, clusters." in whole.err


@pytest.mark.parametrize("text", ["https://a.example.com is down", "argocd-rbac-cm is bad", "argoview lacks it", "`a`"])
def test_a_name_keeps_its_spelling_at_the_start_of_a_sentence(text):
    assert (capitalized(text), capitalized(f"its {text}")) == (text, f"Its {text}")
