"""Each writer's whole output, for a reviewer to read. `UPDATE_GOLDEN=1` rewrites the files."""

import os
import re
from pathlib import Path

import pytest

from tests.decisions.plan.scenarios import EAST, EAST_AS_DEV, WEST, listing, templated, web
from tests.support.manifests import app_project, resource
from tests.support.plans import claim, deploying, deployment, plain, run_plan, write_files
from tests.support.previews import web_app

GOLDEN = Path(__file__).with_name("golden")
SUFFIXES = {"table": "txt", "markdown": "md", "html": "html"}


def commit(cli, load, tmp_path, *flags):
    kept = plain("Service", "old", {"argocd.argoproj.io/sync-options": "Prune=false"})
    before = {"shop/web.yaml": deployment(), "shop/ledger.yaml": claim(), "shop/old.yaml": kept}
    after = {"shop/web.yaml": deployment("web:2", 3), "shop/flags.yaml": plain("ConfigMap", "flags", data={"a": "b"})}
    load(EAST, WEST, *(deploying(f"shop-{each}", before, cluster=each) for each in ("east", "west")), instance="prod")
    load(deploying("shop", before, spec={}), instance="dev")
    return run_plan(cli, tmp_path, before, after, *flags)


def on_a_fleet(command, manifest):
    def ask(cli, load, tmp_path, *flags):
        resources = [resource("Deployment", "web"), resource("PersistentVolumeClaim", "ledger")]
        load(app_project("default"), EAST, WEST, web(), web_app("east", resources), web_app("west", resources))
        return cli(command, write_files(tmp_path, {"a.yaml": manifest}) / "a.yaml", "--instance", "default", *flags)

    return ask


QUESTIONS = {
    "plan": commit,
    "whatif": on_a_fleet("whatif", EAST_AS_DEV),
    "preview": on_a_fleet(
        "preview", web(listing("west"), **templated(source={"kustomize": {"images": ["web:{{tag}}"]}}))
    ),
}


def readable(html):
    """Leaves out the style sheets, and the lines that a template's tags leave empty."""
    lines = re.sub("<style>.*</style>", "<style></style>", html, flags=re.DOTALL).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines if line.strip())


@pytest.mark.parametrize("output", SUFFIXES)
@pytest.mark.parametrize("question", QUESTIONS)
def test_the_output_is_that_of_its_golden_file(cli, load, tmp_path, question, output):
    text, file = QUESTIONS[question](cli, load, tmp_path, "-o", output).out, GOLDEN / f"{question}.{SUFFIXES[output]}"
    text = readable(text) if output == "html" else text
    if os.environ.get("UPDATE_GOLDEN"):
        file.write_text(text, encoding="utf-8")

    assert text == file.read_text(encoding="utf-8")
