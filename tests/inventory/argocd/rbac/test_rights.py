"""The recorded answers are from Argo CD's server-side enforcer with EnforceClaims (37ee009).

Each is one string per person, with a 1 for each ask that was granted, or "invalid" where the policy did not load.
"""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.policy import Policy
from inventory.argocd.rbac.rights import Rights, app_object

RECORDED = json.loads(Path(__file__).with_name("recorded_answers.json").read_text())


def rights(text, user="ana", groups=(), **options):
    return Rights(Policy.read({"policy.csv": text}), Identity(user, tuple(groups)), **options)


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["name"])
def test_answers_equal_argo_cds(case):
    policy = Policy.read(case["data"], case["projects"])
    people = [Rights(policy, Identity.from_claims(claims), trust_reserved_names=True) for claims in RECORDED["people"]]

    answers = ["".join(str(int(person.may_get(*ask))) for ask in RECORDED["asks"]) for person in people]
    explained = ["".join(str(int(person.explain(*ask).allowed)) for ask in RECORDED["asks"]) for person in people]

    assert explained == answers
    if case["answers"] == "invalid":
        assert policy.error
        assert set("".join(answers)) == {"0"}
    else:
        assert answers == case["answers"]


@pytest.mark.parametrize(
    ("user", "groups"), [("admin", []), ("x", ["admin"]), ("role:admin", []), ("x", ["role:admin"])]
)
def test_reserved_names_get_built_in_rights_only_when_trusted(user, groups):
    assert not rights("", user, groups).may_get("applications", "shop/cart")
    assert rights("", user, groups, trust_reserved_names=True).may_get("applications", "shop/cart")


def test_someone_called_admin_keeps_what_the_policy_itself_says():
    admin = rights("p, admin, applications, get, */*, allow\np, role:admin, applications, get, infra/*, deny", "admin")

    assert admin.may_get("applications", "shop/cart")
    assert not admin.may_get("applications", "infra/vault")


def test_a_link_to_admin_written_in_the_policy_counts():
    assert rights("g, ana, admin").may_get("applications", "shop/cart")


def test_braces_that_we_cannot_predict_deny_and_never_allow():
    doubtful = 'p, ana, applications, get, "{*t,?}*"'

    assert not rights(f"{doubtful}, allow").may_get("applications", "shop/cart")
    assert not rights(f"{doubtful}, deny\ng, ana, role:readonly").may_get("applications", "shop/cart")


def test_an_invalid_policy_is_located_without_quoting_it():
    error = Policy.read({"policy.csv": "g, a, b", "policy.team.csv": "\np, secret-team, applications"}).error

    assert "policy.team.csv, line 2" in error
    assert "secret-team" not in error


def test_the_explanation_has_the_lines_and_the_links_that_lead_to_them():
    text = "g, dev, role:a\ng, role:a, role:b\np, role:b, applications, get, shop/*, allow\ng, other, role:b"

    group = rights(text, groups=["dev"]).explain("applications", "shop/cart").attempts[-1]

    assert (group.subject, group.passes) == ("dev", True)
    assert [line.number for line in group.links] == [1, 2]
    assert [line.number for line in group.allows] == [3]


def test_an_app_outside_argo_cds_namespace_has_it_in_its_name():
    assert app_object("argocd", "shop", "argocd", "cart") == "shop/cart"
    assert app_object("argocd", "shop", "team", "cart") == "shop/team/cart"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text('pg,"# \n*/ana{[\\', max_size=40))
def test_no_appended_text_grants_a_stranger_anything(text):
    assert not rights(f"g, ana, role:admin\n{text}", "stranger").may_get("applications", "shop/cart")
