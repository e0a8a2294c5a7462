"""`.argoview-accept` lets through what a change's author means, and nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisions.plan.accept_file import ACCEPT_FILE, Acceptance, LineSubject, parse_line, with_lines
from tests.support.manifests import cluster_secret
from tests.support.plans import PRUNING, claim, deploying, deployment, plain, plan_of, run_plan

KEPT = {"shop/web.yaml": deployment()}
SHOP = KEPT | {"shop/ledger.yaml": claim(), "shop/orders.yaml": claim("orders")}
NO_LEDGER = {path: each for path, each in SHOP.items() if "ledger" not in path}
LINE = "delete PersistentVolumeClaim shop/ledger in default on east west # Moved to RDS."
GATE = ("--fail-on", "data-loss")


@pytest.fixture
def plan(cli, load, tmp_path_factory):
    for name in ("east", "west"):
        load(cluster_secret(name), deploying(f"shop-{name}", SHOP, cluster=name))

    def run(after, *flags, before=SHOP):
        run.folder = tmp_path_factory.mktemp("plan")
        return run_plan(cli, run.folder, before, after, *flags)

    return run


def test_a_stopped_plan_prints_the_line_that_lets_it_through(plan):
    stopped = plan(NO_LEDGER, *GATE, "-o", "markdown")
    line = LINE.replace("Moved to RDS.", "REASON")

    assert (stopped.code, line in stopped.err.splitlines(), line in stopped.out.splitlines()) == (3, True, True)


def test_accept_writes_the_line_and_the_row_stays_on_top(plan):
    ran = plan(NO_LEDGER, *GATE, "--accept", "Moved to\nRDS.")

    assert (plan.folder / "after" / ACCEPT_FILE).read_text().splitlines()[1:] == [LINE]
    assert ran.code == 0
    assert ran.out.startswith(
        "Merging this deletes PersistentVolumeClaim shop/ledger on east and west, at once, as acc"
    )
    assert "Data at stake:" in ran.out and "    Accepted: Moved to RDS.\n" in ran.out


@pytest.mark.parametrize("saved", [LINE, f"\ufeff{LINE}\r\n", f"# Why\n\n\t{LINE.replace(' ', '  ')}  \n"])
def test_a_line_counts_as_people_save_it(plan, saved):
    ran = plan(NO_LEDGER | {ACCEPT_FILE: saved}, *GATE, "-o", "json")

    assert (ran.code, {row["accepted"] for row in json.loads(ran.out)["resources"]}) == (0, {"Moved to RDS."})


@pytest.mark.parametrize(
    ("old", "new", "after"),
    [
        (LINE, LINE, NO_LEDGER),
        (LINE, f"# Moved\n{LINE.replace('east west', 'west  east')}\r\n", NO_LEDGER),
        ("", LINE.replace(" west", ""), NO_LEDGER),
        ("", LINE.replace("default", "staging"), NO_LEDGER),
        ("", LINE.replace("Claim", "Claim.example.com"), NO_LEDGER),
        ("", LINE, KEPT),
    ],
)
def test_the_gate_stays_shut_for_an_old_line_and_for_more_than_a_line_names(plan, old, new, after):
    assert plan(after | {ACCEPT_FILE: new}, *GATE, before=SHOP | {ACCEPT_FILE: old}).code == 3


def test_the_same_loss_can_be_accepted_a_second_time(plan):
    assert plan(NO_LEDGER | {ACCEPT_FILE: f"{LINE}\n{LINE}"}, *GATE, before=SHOP | {ACCEPT_FILE: LINE}).code == 0


@pytest.mark.parametrize(
    ("beside", "code"), [({"shop/web.yaml": deployment(replicas=-1)}, 1), ({"other/a.yaml": claim("b")}, 4)]
)
def test_an_accepted_deletion_hides_no_error_and_no_unknown(plan, beside, code):
    before = SHOP | {"other/a.yaml": claim("a")}

    assert plan(before | beside | {"shop/ledger.yaml": "", ACCEPT_FILE: LINE}, *GATE, before=before).code == code


def test_an_accepted_unknown_is_that_one_alone(plan, load):
    def with_plugin(name):
        app = deploying(name, SHOP, cluster="east")
        app["spec"]["source"]["plugin"] = {"name": "vault"}
        load(app)

    edited = SHOP | {"shop/web.yaml": deployment("web:2")}
    with_plugin("vault")
    assert plan(edited, *GATE, "--accept", "Checked by hand.").code == 0
    edited[ACCEPT_FILE] = (plan.folder / "after" / ACCEPT_FILE).read_text()

    reply = json.loads(plan(edited, *GATE, "-o", "json").out)
    assert (reply["complete"], reply["unknown"][0]["reason"].endswith("Accepted: Checked by hand")) == (False, True)
    assert plan(edited | {"shop/orders.yaml": claim("orders", a="b")}, *GATE).code == 4
    with_plugin("another")
    assert plan(edited, *GATE).code == 4


def test_a_child_app_takes_one_line_and_its_objects_their_own(cli, load, tmp_path):
    child = deploying("shop", SHOP, cluster="east")
    child["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    written = {key: child[key] for key in ("apiVersion", "kind", "metadata", "spec")}
    after = SHOP | {"apps/keep.yaml": plain("ConfigMap", "keep")}
    before = after | {"apps/shop.yaml": written}
    load(
        cluster_secret("east"),
        child,
        deploying("root", before, "apps", PRUNING, cluster="https://kubernetes.default.svc"),
    )

    ran = run_plan(cli, tmp_path, before, after, "--fail-on", "delete", "--accept", "Retired.")

    assert (ran.code, (tmp_path / "after" / ACCEPT_FILE).read_text().splitlines()[1:3]) == (
        0,
        [
            "delete Application.argoproj.io argocd/shop in default on east # Retired.",
            "delete Deployment.apps shop/web in default on east # Retired.",
        ],
    )


def test_a_line_for_nothing_is_mentioned(cli, load, tmp_path):
    load(deploying("shop", SHOP))

    assert [each["code"] for each in plan_of(cli, tmp_path, SHOP, SHOP | {ACCEPT_FILE: LINE})["warnings"]] == [
        "accepted-in-vain"
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE.partition("#")[0], "gives no reason"),
        ("delete everything # ok", "a line must be"),
        ('unknown "a', "not closed"),
    ],
)
def test_a_malformed_line_is_refused_only_where_it_is_added(plan, line, cause):
    files = SHOP | {ACCEPT_FILE: f"# Why\n{line}"}
    refused = plan(files)

    assert (refused.code, f"{ACCEPT_FILE}, line 2" in refused.err, cause in refused.err) == (2, True, True)
    assert plan(files, before=files).code == 0


def test_two_changes_put_their_lines_in_different_places():
    lines = [parse_line(LINE.replace("ledger", name)) for name in "abc"]

    assert with_lines(f"{lines[1]}\r\n", [lines[2], lines[0]]) == "".join(f"{each}\r\n" for each in lines)


@given(st.text(), st.text(), st.text(), st.sets(st.text(), min_size=1))
def test_any_name_is_read_back_as_it_was_written(kind, name, instance, places):
    line = Acceptance(LineSubject(kind, name, instance), tuple(sorted(places)), 'a "reason" # too')

    assert [parse_line(each) for each in str(line).splitlines()] == [line]
