"""Renders argoview's own chart, starting from the values of the Application in the manual."""

import json
import subprocess
import textwrap
from pathlib import Path

import yaml

from tests.support.processes import program
from tests.test_docs import code_blocks, section

CHART = Path(__file__).parents[2] / "deploy" / "chart"
_STEPS = section("install.md", "From nothing to a signed-in team")
SOURCE = yaml.safe_load(textwrap.dedent(code_blocks(_STEPS, "yaml")[1]))["spec"]["source"]


def rendered(namespace="argoview", chart=CHART, **values):
    """Gives Helm's run. A map among `values` adds to the manual's."""
    documented = SOURCE["helm"]["valuesObject"] | {"image": {"source": SOURCE["repoURL"]}}
    merged = documented | {
        key: documented.get(key, {}) | value if isinstance(value, dict) else value for key, value in values.items()
    }
    command = [program("helm"), "template", "argoview", chart, "--namespace", namespace, "--values", "-"]
    return subprocess.run(command, input=json.dumps(merged), capture_output=True, text=True)
