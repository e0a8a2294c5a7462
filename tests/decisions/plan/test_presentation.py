import base64

import pytest

from tests.support.manifests import cluster_secret
from tests.support.plans import claim, deploying, deployment, plain, run_plan

FORMATS = ("table", "markdown", "json", "html")


def test_a_diff_that_is_the_same_on_many_clusters_is_shown_once(cli, load, tmp_path):
    before = {
        "shop/web.yaml": deployment(),
        "shop/ledger.yaml": claim(),
        "shop/flags.yaml": plain("ConfigMap", "flags"),
    }
    clusters = [f"edge-{number:03}" for number in range(200)]
    load(*map(cluster_secret, clusters), *(deploying(f"shop-{each}", before, cluster=each) for each in clusters))

    text = run_plan(cli, tmp_path, before, {"shop/web.yaml": deployment("web:2", 3)}, "-o", "markdown").out

    assert text.count("+ spec.replicas: 3") == 1
    assert "edge-004 and 195 more" in text
    order = ["Data at stake", "#### Deleted", "image `web:1` → `web:2`", "replicas `1` → `3`", "```diff"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize("output", FORMATS)
def test_no_format_shows_a_secrets_value(cli, load, tmp_path, output):
    def secret(name, value):
        return plain(
            "Secret", name, stringData={"password": value}, data={"key": base64.b64encode(value.encode()).decode()}
        )

    before = {"shop/old.yaml": secret("old", "hunter-one"), "shop/db.yaml": secret("db", "hunter-two")}
    wrapped = plain("Policy", "copy", api_version="example.com/v1", spec={"objects": [secret("inner", "hunter-five")]})
    after = {
        "shop/new.yaml": secret("new", "hunter-three"),
        "shop/db.yaml": secret("db", "hunter-four"),
        "shop/copy.yaml": wrapped,
    }
    load(deploying("shop", before))

    ran = run_plan(cli, tmp_path, before, after, "-o", output)

    assert "hidden, changed" in ran.out
    assert not any(text in ran.out + ran.err for text in ("hunter", base64.b64encode(b"hunter").decode()))


def test_markdown_fits_a_comment_and_says_what_it_cut(cli, load, tmp_path):
    def maps(text):
        return {
            f"shop/{at}.yaml": plain("ConfigMap", f"flags-{at}", data={"text": f"{text} {at} " * 40})
            for at in range(300)
        }

    load(deploying("shop", maps("old")))

    text = run_plan(cli, tmp_path, maps("old"), maps("new"), "-o", "markdown").out

    assert len(text) < 65_536
    assert "of 300 under Changed" in text


def test_text_from_a_repository_stays_text(cli, load, tmp_path):
    before = {"shop/flags.yaml": plain("ConfigMap", "flags", data={"text": "calm"})}
    after = {
        "shop/flags.yaml": plain("ConfigMap", "flags", data={"text": "```\n<script>alert(1)</script>\n\x1b[2J@team"})
    }
    load(deploying("shop", before))

    table, markdown, html = (
        run_plan(cli, tmp_path, before, after, "-o", each).out for each in ("table", "markdown", "html")
    )

    assert "\x1b" not in table
    assert "````diff" in markdown
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert "href=" not in html
