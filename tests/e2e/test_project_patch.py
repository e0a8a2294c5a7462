"""A suggestion, applied as the page offers it, to a real API server."""

import html
import json
import re
import shlex
import subprocess

from tests.support.manifests import app_project, application
from tests.support.processes import program


def test_the_patch_tightens_the_rules_and_keeps_the_tokens_of_roles(apiserver, hub, argoview):
    roles = [{"name": "ci", "jwtTokens": [{"iat": 1700000000, "id": "deploy"}]}]
    hub.apply(app_project("shop", roles=roles), application("cart", ["Service"], project="shop"))
    kubeconfig = apiserver.kubeconfig()
    argoview.configure(hub.instance(kubeconfig=kubeconfig))
    argoview.run("sync")
    page = argoview.serve().get("/projects/hub/shop/suggestion/").text
    _, *words = shlex.split(html.unescape(re.search(r'data-copy="(kubectl[^"]*)"', page)[1]))

    done = subprocess.check_output([program("kubectl"), "--kubeconfig", kubeconfig, *words, "-o", "json"])

    spec = json.loads(done)["spec"]
    assert (spec["roles"], spec["namespaceResourceWhitelist"]) == (roles, [{"group": "", "kind": "Service"}])
    assert 'data-code="project-tokens-left-out"' in page
