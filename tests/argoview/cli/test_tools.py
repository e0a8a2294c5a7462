"""`argoview tools install`, against a mirror on loopback."""

import hashlib

import pytest

from decisions.render import releases
from decisions.render.installed import InstalledPrograms
from inventory.argocd.bundled import PROGRAMS, ProgramVersion, bundled_with
from inventory.argocd.versions import ArgoVersion
from inventory.models import Instance
from tests.support.manifests import application
from tests.support.rendering import archive, web_server

ARCHIVES = {
    "helm-v3.19.4-linux-amd64.tar.gz": archive({"helm": "#!/bin/sh\necho v3.19.4"}, "linux-amd64/"),
    "helm-v4.2.4-linux-amd64.tar.gz": archive({"helm": "#!/bin/sh\necho v4.2.4"}, "linux-amd64/"),
    "kustomize_v5.8.1_linux_amd64.tar.gz": archive({"kustomize": "#!/bin/sh\necho v5.8.1"}, ""),
}


@pytest.fixture
def mirror(tmp_path, monkeypatch, settings):
    digests = tmp_path / "digests"
    digests.write_text("".join(f"{hashlib.sha256(each).hexdigest()}  {name}\n" for name, each in ARCHIVES.items()))
    monkeypatch.setattr(releases, "DIGESTS", digests)
    monkeypatch.setattr(releases, "this_platform", lambda: ("linux", "amd64"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.ARGOVIEW_HOME = tmp_path
    with web_server() as server:
        server.pages = {f"/{name}": each for name, each in ARCHIVES.items()}
        monkeypatch.setenv("ARGOVIEW_TOOLS_MIRROR", server.url)
        yield server


def installed(tmp_path):
    return sorted(each.name for each in (tmp_path / "programs").iterdir())


def test_it_fetches_an_instances_programs_once_and_a_render_finds_them(cli, load, mirror, tmp_path):
    load(application("shop"))
    Instance.objects.update(argocd_version="3.4")

    assert [cli("tools", "install").code for _ in range(2)] == [0, 0]

    assert (installed(tmp_path), len(mirror.asked)) == (["helm-3.19.4", "kustomize-5.8.1"], 2)
    found = InstalledPrograms(tmp_path / "programs").nearest("helm", ProgramVersion(3, 19, 4))
    assert found.path == str(tmp_path / "programs/helm-3.19.4")


def test_it_asks_an_argo_cd_that_is_not_stored(cli, argocd, mirror, tmp_path):
    assert cli("tools", "install", "--argocd", argocd.url).code == 0
    assert installed(tmp_path) == ["helm-4.2.4", "kustomize-5.8.1"]
    assert [each.name for each in tmp_path.iterdir() if each.name != "digests"] == ["programs"]


def test_without_a_version_it_fetches_both_helms(cli, mirror, tmp_path):
    assert cli("tools", "install").code == 0
    assert installed(tmp_path) == ["helm-3.19.4", "helm-4.2.4", "kustomize-5.8.1"]


def test_it_takes_the_nearest_pinned_release_and_refuses_another_digest(cli, mirror, tmp_path):
    mirror.pages["/kustomize_v5.8.1_linux_amd64.tar.gz"] = archive({"kustomize": "other"}, "")

    ran = cli("tools", "install", "--argocd-version", "3.5")

    assert (ran.code, installed(tmp_path)) == (1, ["helm-4.2.4"])
    assert "so it takes 4.2.4" in ran.err and "does not have the SHA-256 digest" in ran.err


@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_every_argo_cd_has_its_programs_pinned(monkeypatch, architecture):
    monkeypatch.setattr(releases, "this_platform", lambda: ("linux", architecture))
    minors = [*(f"2.{each}" for each in range(8, 15)), *(f"3.{each}" for each in range(7))]
    versions = [ArgoVersion.parse(f"{each}.{patch}") for each in minors for patch in range(11)]

    for name, version in {(name, bundled_with(name, each)) for name in PROGRAMS for each in versions}:
        release = releases.nearest_release(name, version)
        assert (release.version, len(release.digest)) == (version, 64)
