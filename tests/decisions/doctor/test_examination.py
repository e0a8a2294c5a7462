import json
import random
import shlex
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml

from decisions import ocm
from decisions.base.snapshot import Snapshot
from decisions.doctor import permissions
from decisions.doctor.examination import Examination
from inventory.kube.objects import SECRET, group_kind, object_name
from tests.support import chains
from tests.support.chains import ACCOUNT, BREAKS, HEALTHY, OCM, RBAC, manifest
from tests.support.hubs import NOW, changed, snapshot_of

healthy = snapshot_of(*HEALTHY)
forbidden = changed(healthy, [chains.role("shardings")])


def diagnose(snapshot, now):
    examination = Examination(snapshot, now)
    return [each.finding for each in examination.diagnoses] + examination.unexplained_errors(())


def codes(snapshot):
    return [finding.code for finding in diagnose(snapshot, NOW)]


def test_a_healthy_chain_has_no_findings():
    assert codes(healthy) == []


@pytest.mark.parametrize("fault", BREAKS.values(), ids=BREAKS)
def test_one_break_gives_one_finding_with_a_fix(fault):
    broken = changed(healthy, fault.put, fault.remove)

    [finding] = diagnose(broken, NOW)

    assert finding.code == fault.code
    assert fault.says in finding.message
    assert finding.fix
    if fault.pasting_the_fix_clears_it:
        assert codes(changed(broken, yaml.safe_load_all(finding.fix))) == []


def test_the_toleration_patch_keeps_the_other_tolerations_and_clears_the_finding():
    gpu = {"key": "gpu", "operator": "Exists"}
    [finding] = diagnose(changed(healthy, [chains.placement(tolerations=[gpu])]), NOW)

    tolerations = json.loads(shlex.split(finding.fix)[-1])["spec"]["tolerations"]

    assert gpu in tolerations
    assert codes(changed(healthy, [chains.placement(tolerations=tolerations)])) == []


def test_two_breaks_are_both_named_so_that_fixing_one_does_not_delete_apps():
    found = diagnose(changed(healthy, [chains.config_map(kind="PlacementDecision", matchKey="name")]), NOW)

    assert [each.code for each in found] == ["decision-kind-not-resource", "decision-match-key"]
    assert "Once the generator's other error is fixed, Argo CD deletes" in found[1].message


def test_cel_that_we_cannot_judge_is_misconfigured_while_the_controller_says_so_of_that_very_expression():
    said = "compilation failed: ERROR: <input>:1:5: found no matching overload for 'isIP' applied to '(int)'"
    refusal = {"type": "PlacementMisconfigured", "status": "True", "message": f"{said}\n | isIP(1)\n | ....^"}

    def codes_with(expression):
        placement = chains.placement(predicates=chains.predicate(celSelector={"celExpressions": [expression]}))
        return codes(changed(healthy, [placement | {"status": {"conditions": [refusal]}}]))

    assert codes_with("isIP(1)") == ["placement-misconfigured"]
    assert codes_with("isIP('1')") == []


def test_a_policy_that_keeps_apps_is_not_said_to_delete_them():
    keeper = chains.appset()
    keeper["spec"]["syncPolicy"] = {"applicationsSync": "create-update"}

    [finding] = diagnose(changed(healthy, [keeper, chains.decision(), chains.placement(tolerations=[])]), NOW)

    assert "deletes" not in finding.message


def test_generators_inside_a_matrix_are_checked_unless_templated():
    nested = chains.appset()
    generators = [{"clusterDecisionResource": {"configMapRef": name, "name": "x"}} for name in ("gone", "{{cm}}")]
    nested["spec"]["generators"] = [{"matrix": {"generators": generators}}]

    assert codes(changed(healthy, [nested])) == ["decision-configmap-missing"]


@pytest.mark.parametrize("kind", [permissions.ROLE, permissions.CLUSTER_ROLE_BINDING])
def test_roles_that_cannot_be_read_are_not_called_missing(kind):
    assert codes(replace(forbidden, unreadable={kind: "forbidden"})) == []


def test_the_controllers_own_refusal_counts_where_no_role_is_known():
    message = f'User "system:serviceaccount:argocd:x" cannot list resource "placementdecisions" in API group "{OCM}"'
    snapshot = changed(healthy, [chains.appset(status=chains.error_status(message))], [chains.role_binding()])

    assert codes(snapshot) == ["decision-forbidden"]


@pytest.mark.parametrize(
    "subject",
    [
        {"kind": "Group", "name": "system:serviceaccounts:argocd"},
        {"kind": "User", "name": f"system:serviceaccount:argocd:{ACCOUNT}"},
    ],
)
def test_an_aggregated_cluster_role_grants_the_list(subject):
    rules = [{"apiGroups": [OCM], "resources": ["*"], "verbs": ["*"]}]
    grant = [
        manifest(f"{RBAC}/v1", "ClusterRole", "part", "", {"to": "all"}, rules=rules),
        manifest(
            f"{RBAC}/v1",
            "ClusterRole",
            "all",
            "",
            aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"to": "all"}}]},
        ),
        manifest(
            f"{RBAC}/v1",
            "ClusterRoleBinding",
            "b",
            "",
            roleRef={"kind": "ClusterRole", "name": "all"},
            subjects=[subject],
        ),
    ]

    assert codes(changed(forbidden, grant)) == []


@pytest.mark.parametrize(
    ("kind", "gone"),
    [
        (SECRET, chains.secret("us-1")),
        (ocm.PLACEMENT_DECISION, chains.decision()),
        (ocm.CLUSTER_SET_BINDING, chains.binding()),
    ],
)
def test_what_cannot_be_read_is_not_called_missing(kind, gone):
    assert codes(replace(changed(healthy, remove=[gone]), unreadable={kind: "forbidden"})) == []


def test_files_that_leave_the_bindings_out_do_not_make_a_decided_placement_unbound():
    assert codes(replace(changed(healthy, remove=[chains.binding()]), imported=True)) == []


def test_the_guarded_wording_names_no_cluster():
    [finding] = diagnose(changed(healthy, remove=[chains.secret("us-1")]), NOW)

    assert finding.guarded_message
    assert "us-1" not in finding.guarded_message + finding.guarded_fix


def test_a_name_stays_one_argument_in_a_command():
    hostile = "x; touch 'pwned'\n$(id)"
    snapshot = replace(healthy, api_resources={**healthy.api_resources, f"{hostile}/v1": {}})

    [finding] = diagnose(changed(snapshot, [chains.shard_map(apiVersion=f"{hostile}/v1")]), NOW)

    assert shlex.split(finding.fix, comments=True) == ["kubectl", "api-resources", f"--api-group={hostile}"]


def test_an_examination_that_takes_over_from_an_earlier_one_finds_the_same():
    rng, names, now = random.Random(0), ("web", "db"), datetime(2026, 1, 1, tzinfo=UTC)
    pick = rng.choice

    def any_object():
        name, cluster = pick(names), chains.cluster(pick(["east", "west"]), region=pick("ab"))
        cluster["spec"]["managedClusterClientConfigs"] = [{"url": f"https://{pick('ab')}.example.com"}]
        decided = pick([["east"], ["east"], ["east"], ["west"], []])
        decision = chains.decision(*decided, of=name, number=pick([1, 2]), namespace=pick(["argocd"] * 4 + ["other"]))
        selection = pick(
            [{"name": f"{name}-decision-1"}, {"labelSelector": {"matchLabels": {f"{chains.OCM}/placement": name}}}]
        )
        return pick([cluster, decision, decision, chains.appset(pick(names), **selection)])

    hub = [
        chains.cluster_set(),
        chains.binding(),
        chains.config_map(),
        chains.secret("east"),
        *map(chains.placement, names),
    ]
    kept, codes = Examination(Snapshot(imported=True).changed(hub), now), set()
    for step in range(500):
        obj = any_object()
        change = {"put": [obj]} if rng.random() < 0.7 else {"remove": [(group_kind(obj), object_name(obj))]}
        kept = Examination(kept.snapshot.changed(**change), now, kept)
        assert kept.diagnoses == Examination(kept.snapshot, now).diagnoses, step
        codes |= {each.finding.code for each in kept.diagnoses}

    assert codes >= {"decision-split", "decision-empty", "decision-cluster-unknown", "decision-namespace"}
