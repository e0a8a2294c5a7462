import json
from pathlib import Path

from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.kube.objects import GroupKind
from tests.support.manifests import app_project

# Each is a spec, a question, and what the methods of Argo CD's own AppProject type answered.
RECORDED = json.loads(Path(__file__).with_name("recorded_project_rules.json").read_text())
SECRET = GroupKind("", "Secret")


def permits(spec, what, *about):
    rules = ProjectRules("p", spec)
    if what == "repo":
        return not rules.refuses_repo(*about)
    if what == "kind":
        return not rules.refuses_kind(GroupKind(*about[:2]), about[2], bool(about[3]))
    return not rules.refuses_destination(RegisteredCluster(*about[:2]), about[2], [])


def test_rules_answer_as_argo_cd_does():
    assert [(spec, ask) for spec, ask, answer in RECORDED if permits(spec, *ask) != answer] == []


def test_a_global_project_adds_its_lists_to_those_that_match():
    projects = {"base": app_project("base", namespaceResourceBlacklist=[{"group": "", "kind": "Secret"}])}
    settings = {"globalProjects": "- projectName: base\n  labelSelector: {matchLabels: {tier: tenant}}"}

    def refusal(**labels):
        return ProjectRules.of(app_project("shop", labels), projects, settings).refuses_kind(SECRET, "x", True)

    assert refusal(tier="tenant") == "Secret is denied by `namespaceResourceBlacklist` of project shop"
    assert refusal(tier="platform") == ""


def test_a_project_can_be_held_to_its_own_clusters():
    rules = ProjectRules("shop", app_project("shop", permitOnlyProjectScopedClusters=True)["spec"])
    own, other = RegisteredCluster("a", "https://a", project="shop"), RegisteredCluster("b", "https://b")

    assert rules.refuses_destination(own, "x", [own, other]) == ""
    assert "only its own clusters" in rules.refuses_destination(other, "x", [own, other])


def test_a_cluster_secret_that_names_the_project_permits_its_cluster():
    rules = ProjectRules("shop", {"destinations": []})
    own, other = RegisteredCluster("a", "https://a", project="shop"), RegisteredCluster("b", "https://b")

    assert rules.refuses_destination(own, "x", [own, other]) == ""
    assert "is not in `destinations`" in rules.refuses_destination(other, "x", [own, other])
