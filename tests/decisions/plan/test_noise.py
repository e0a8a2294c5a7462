"""What every writer folds, and what it leads with."""

import json
import random

import pytest

from argoview.cli.output.formats import as_html
from argoview.cli.output.markdown import MAX_CHARACTERS, as_markdown
from decisions.plan.diff_text import _signed, diff_lines
from decisions.plan.gate import FailOn, exit_status
from decisions.plan.present import present
from decisions.plan.reply import reply_of
from inventory.kube.rbac import added_rights
from tests.support.plans import deploying, deployment, plain, plan_of

RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def plan(cli, load, tmp_path):
    def run(old, new):
        before, after = ({f"shop/{at}.yaml": each for at, each in enumerate(side)} for side in (old, new))
        load(deploying("shop", before))
        return plan_of(cli, tmp_path, before, after)

    return run


def lines(reply):
    shown = present(reply)
    return {each.title: each.lines for each in (*shown.losses, *shown.others)}


def release(name, version, **container):
    made, labels = deployment(label=name), {"helm.sh/chart": f"shop-{version}"}
    made["metadata"] = {"name": name, "labels": labels}
    made["spec"]["template"]["metadata"]["annotations"] = {"checksum/config": f"{name}{version}"}
    made["spec"]["template"]["spec"]["containers"] = [{"name": name, "image": "web:1", **container}]
    return made


def test_a_release_is_one_diff_and_one_line_of_labels(plan):
    names = ["cart", "mail", "pay", "web"]
    new = [release(each, 2, env=[{"name": "SERVICE", "value": each}]) for each in names]

    reply = plan([release(each, 1) for each in [*names, "idle"]], [*new, release("idle", 2)])

    same, churn = lines(reply)["Changed"]
    assert same.what == "The same change in 4 Deployments (`shop/cart`, `shop/mail`, `shop/pay` and 1 more)"
    assert same.diff == ("  spec.template.spec.containers.<name>.env:", "+   - name: SERVICE", "+     value: <name>")
    assert (churn.what, churn.diff) == ("Labels and checksums of 5 objects", ())
    assert churn.note.startswith("New values of `checksum/config`, `helm.sh/chart`. That replaces the Pods of `cart`")
    assert "shop/pay, shop/web" in as_html(reply)
    assert "metadata.labels.helm.sh/chart" in json.dumps(reply)


def test_a_label_that_may_select_is_not_folded(plan):
    old, new = (plain("ConfigMap", "a") | {"metadata": {"name": "a", "labels": {"tier": each}}} for each in "xz")

    assert lines(plan([old], [new]))["Changed"][0].diff == ("- metadata.labels.tier: x", "+ metadata.labels.tier: z")


def test_a_new_hash_is_one_diff_and_still_a_deletion(plan):
    def generated(suffix, value):
        secret = plain("Secret", f"db-{suffix}", stringData={"password": f"hunter-{value}"})
        return [plain("ConfigMap", f"flags-{suffix}", data={"a": value, "b": "same"}), secret]

    reply = plan(generated("7g2bk9m4tc", "one"), generated("h5d8f6cc2b", "two"))

    assert {title: [(each.what, each.diff) for each in found] for title, found in lines(reply).items()} == {
        "Changed": [
            ("ConfigMap `shop/flags-7g2bk9m4tc` → `flags-h5d8f6cc2b`", ("- data.a: one", "+ data.a: two")),
            (
                "Secret `shop/db-7g2bk9m4tc` → `db-h5d8f6cc2b`",
                ("- data.password: (hidden)", "+ data.password: (hidden, changed)"),
            ),
        ]
    }
    assert present(reply)[:2] == ("plain", "Merging this deletes only 2 objects that a new hash replaces")
    assert [each["action"] for each in reply["resources"]] == ["delete", "delete", "create", "create"]
    assert (exit_status(reply, FailOn.DELETE)[0], exit_status(reply, FailOn.DATA_LOSS)[0]) == (3, 0)
    assert "hunter" not in json.dumps(reply)


def test_a_predecessor_that_counts_as_data_stays_at_stake(plan):
    reply = plan(*([plain("ConfigMap", f"flags-{each}")] for each in ("7g2bk9m4tc", "h5d8f6cc2b")))
    reply["resources"][0]["data"] = True

    assert next(iter(lines(reply))) == "Data at stake"
    assert present(reply).tone == "bad"


def service(name, *ports):
    return plain("Service", name, spec={"ports": [{"port": each} for each in ports]})


def ingress(*paths):
    rules = [{"host": "shop.example.com", "http": {"paths": [{"path": each} for each in paths]}}]
    return plain("Ingress", "web", api_version="networking.k8s.io/v1", spec={"rules": rules})


def test_lost_traffic_comes_before_other_deletions(plan):
    old = [service("gone", 80), service("web", 80, 443), service("sorted", 1, 2), ingress("/", "/api")]

    reply = plan([*old, plain("ConfigMap", "a")], [service("web", 443), service("sorted", 2, 1), ingress("/")])

    assert list(lines(reply)) == ["Traffic at stake", "Deleted", "Changed"]
    assert [(each.what, each.note) for each in lines(reply)["Traffic at stake"]] == [
        ("Service `shop/gone`", "It is deleted."),
        ("Ingress `shop/web`", "It no longer serves `shop.example.com/api`."),
        ("Service `shop/web`", "It no longer serves `port 80`."),
    ]
    assert present(reply).headline.startswith("Merging this deletes Service `shop/gone`")


def test_a_lost_port_makes_the_headline(plan):
    shown = present(plan([service("web", 80, 443)], [service("web", 443)]))

    assert shown.tone == "warn"
    assert shown.headline.startswith("Merging this takes a port, host or path from Service `shop/web`")


def allowing(verbs, resources="secrets", **more):
    return {"apiGroups": [""], "resources": resources.split(), "verbs": verbs.split(), **more}


def test_wider_access_makes_the_headline(plan):
    old, new = (plain("Role", "app", api_version=RBAC, rules=[allowing(each)]) for each in ("get", "get list"))
    role, subjects = {"kind": "ClusterRole", "name": "admin"}, [{"kind": "Group", "name": "all"}]

    reply = plan([old], [new, plain("RoleBinding", "all", api_version=RBAC, roleRef=role, subjects=subjects)])

    assert [each.note for each in lines(reply)["Wider access"]] == [
        "It newly allows `list` on `secrets`.",
        "It gives ClusterRole `admin` to Group `all`.",
    ]
    assert present(reply).headline.startswith("Merging this widens access through Role `shop/app`")


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ([allowing("get"), allowing("list", "pods")], [allowing("list", "pods"), allowing("get")], []),
        ([allowing("*", "*")], [allowing("get", resourceNames=["a"])], []),
        ([allowing("get", resourceNames=["a"])], [allowing("get")], ["`get` on `secrets`"]),
        ([allowing("get", "pods")], [allowing("*", "pods pods/exec")], ["`*` on `pods`", "`*` on `pods/exec`"]),
        ([{"verbs": ["get"], "nonResourceURLs": ["/a*"]}], [{"verbs": ["get"], "nonResourceURLs": ["/ab"]}], []),
        ("broken", [7, {"verbs": 1}], []),
    ],
)
def test_only_what_no_old_rule_allowed_is_wider(old, new, added):
    assert added_rights({"rules": old}, {"rules": new}) == added


def reply_with(claims, diffs, errors=()):
    row = dict.fromkeys(("instance", "group", "via", "note", "accepted", "reason", "risk", "renamed_to"), "")
    row |= {"when": "automatic", "after_seconds": 0}
    row |= {"cluster": "east", "app": "shop", "app_namespace": "argocd", "namespace": "shop", "evidence": "git"}
    lost = row | {"kind": "PersistentVolumeClaim", "action": "delete", "data": True, "diff": []}
    changed = row | {"kind": "ConfigMap", "action": "update", "data": False}
    rows = [lost | {"name": f"data-{at}"} for at in range(claims)] + [
        changed | {"name": f"map-{at}", "diff": [{"field": "data.a", "old": None, "new": text}]}
        for at, text in enumerate(diffs)
    ]
    parts = [{"resources": rows, "errors": list(errors)}]
    return reply_of({"kind": "plan", "instances": [], "has_several_instances": False, "parts": parts})


def test_a_comment_has_all_the_data_and_fills_up_with_diffs():
    text = as_markdown(reply_with(200, [f"{at} {'x' * 200}\n" * 3 for at in range(102)]))

    assert text.count("- PersistentVolumeClaim") == 200
    assert MAX_CHARACTERS - 3000 < len(text) <= MAX_CHARACTERS
    assert "comment:** the diffs of" in text


def test_a_comment_that_cuts_data_has_its_errors_and_no_diff():
    text = as_markdown(reply_with(1000, ["a\nb\n"], ["it fails"]))

    assert len(text) <= MAX_CHARACTERS
    assert ("it fails" in text, "```" in text, "of 1,000 under Data at stake" in text) == (True, False, True)


def test_a_wide_diff_leaves_room_for_those_after_it():
    text = as_markdown(reply_with(0, [f"{'x' * 400}\n" * 500, "small\nchange\n"]))

    assert ("+   small" in text, "461 more lines" in text) == (True, True)


@pytest.mark.parametrize("kinds", [20_000, 7])
def test_a_long_text_keeps_its_equal_lines(kinds):
    old = [f"line {at % kinds}" for at in range(20_000)]
    new = [each if at % 2 else f"other {at}" for at, each in enumerate(old)]

    found = list(diff_lines([{"field": "", "old": "\n".join(old), "new": "\n".join(new)}]))

    assert sum(each.startswith("+") for each in found) == 10_000


def test_stretches_of_repeated_lines_get_their_shortest_diff():
    old = [f"part {at}" if at % 140 == 0 else "a" for at in range(20_000)]
    new = ["b" if at % 2 else each for at, each in enumerate(old)]

    assert sum(sign == " " for sign, _ in _signed(old, new)) == 10_000


def test_a_line_diff_gives_back_both_texts():
    rng = random.Random(1)
    for kinds in (2, 30, 400, 5000) * 3:
        old = [str(rng.randrange(kinds)) for _ in range(400)]
        new = [each for line in old for each in rng.choices([[line], [], [line, rng.choice(old)]], [20, 1, 1])[0]]

        signed = list(_signed(old, new))

        assert [[line for sign, line in signed if sign != other] for other in "+-"] == [old, new]
