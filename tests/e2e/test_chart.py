"""What the chart makes of its values, and what a release packs. test_deploy.py applies it."""

import os
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.support.charts import CHART, rendered
from tests.support.installation import BIN
from tests.support.processes import TOOLS, program

ROOT = CHART.parents[1]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def objects_of(**values):
    done = rendered(**values)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout)}


def web_container(objects):
    return objects["Deployment", "argoview-web"]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("source", ["https://github.com/Acme/argoview.git", "git@github.com:acme/argoview"])
def test_the_image_is_the_one_that_the_repository_releases(source):
    assert web_container(objects_of(image={"source": source}))["image"] == f"ghcr.io/acme/argoview:{VERSION}"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"url": ""}, "set url to the address"),
        ({"url": "argoview.example.com"}, "/url"),
        ({"argocd": {"url": ""}}, "set argocd.url"),
        ({"argocd": {"tokenSecret": ""}}, "set argocd.tokenSecret"),
        ({"argocd": {"tokensecret": "a"}}, "tokensecret"),
        ({"image": {"source": "https://github.com.example.com/acme/argoview"}}, "set image.repository"),
        ({"signIn": {"mode": "local"}}, "/signIn/mode"),
        ({"signIn": {"mode": "proxy"}}, "set signIn.trustedProxies"),
    ],
)
def test_a_missing_or_mistyped_value_is_refused_by_name(values, message):
    done = rendered(**values)

    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


def test_sign_in_is_by_argo_cds_dex_unless_another_is_named():
    own = objects_of()["ConfigMap", "argoview-settings"]["data"]
    other = objects_of(signIn={"issuer": "https://id.example.com/realms/a", "clientSecret": "client"})

    assert (own["ARGOVIEW_AUTH"], own["ARGOVIEW_OIDC_ISSUER"]) == ("oidc", "https://argocd.example.com/api/dex")
    assert other["ConfigMap", "argoview-settings"]["data"]["ARGOVIEW_OIDC_ISSUER"] == "https://id.example.com/realms/a"
    assert web_container(other)["env"][0]["valueFrom"] == {"secretKeyRef": {"name": "client", "key": "clientSecret"}}


def test_a_gateway_takes_the_place_of_the_ingress_with_the_host_and_path_of_the_address():
    url = "https://Tools.example.com:8443/argoview/"
    [rule] = objects_of(url=url)["Ingress", "argoview"]["spec"]["rules"]
    routed = objects_of(url=url, httpRoute={"parentRefs": [{"name": "public"}]})

    route = routed["HTTPRoute", "argoview"]["spec"]
    assert (rule["host"], rule["http"]["paths"][0]["path"]) == ("tools.example.com", "/argoview")
    assert (route["hostnames"], route["rules"][0]["matches"][0]["path"]["value"]) == (
        ["tools.example.com"],
        "/argoview",
    )
    assert ("Ingress", "argoview") not in routed


def test_a_release_packs_a_whole_wheel_and_a_chart_that_names_its_image(tmp_path):
    path = os.pathsep.join([str(BIN), str(Path(program("helm")).parent), os.defpath])
    env = {"PATH": path, "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1", "HOME": str(tmp_path)}  # 0 turns it off

    def package(version):
        command = [ROOT / "deploy/package.sh", version, "ghcr.io/acme/fork", tmp_path]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    refused, done = package("9.9.9"), package(VERSION)

    assert (refused.returncode, done.returncode) == (1, 0), done.stderr
    objects = objects_of(chart=tmp_path / f"argoview-{VERSION}.tgz", image={"source": ""}, monitoring={"enabled": True})
    assert web_container(objects)["image"] == f"ghcr.io/acme/fork:{VERSION}"
    assert objects["PrometheusRule", "argoview"]["spec"]["groups"]
    names = zipfile.ZipFile(tmp_path / f"argoview-{VERSION}-py3-none-any.whl").namelist()
    assert {"argoview/cli/commands.json", "argoview/templates/base.html"} <= set(names)


def test_actionlint_accepts_the_release_workflow():
    actionlint = program(str(TOOLS.parent / "actionlint/bin/actionlint"), "actionlint")

    done = subprocess.run([actionlint, ROOT / ".github/workflows/release.yaml"], capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
