"""Git signs in with what the instances file names."""

import json
import subprocess
from contextlib import closing

import pytest

from decisions.base.errors import Unknown
from decisions.git.keyring import Keyring
from decisions.git.remotes import Remotes
from inventory.secrets.credentials import SecretPlace, UrlCredential
from tests.decisions.plan.scenarios import web
from tests.support import gitea as gitea_module
from tests.support.gitea import USER, Gitea
from tests.support.previews import preview
from tests.support.processes import free_port, program
from tests.support.rendering import web_server


@pytest.fixture(autouse=True)
def own_git(tmp_path, monkeypatch):
    """The user's git stores each password that it is given, and notes each command line."""
    (tmp_path / "gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/stored\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def url(gitea):
    return gitea.new_repository(gitea.new_organisation(), "fleet", auto_init=True)


def files_with(folder, secret):
    return [each for each in folder.rglob("*") if each.is_file() and secret.encode() in each.read_bytes()]


def test_a_git_generator_on_the_server_signs_in(api, gitea, url, settings, tmp_path, monkeypatch):
    entry = {"url": gitea.url, "passwordEnv": "TOKEN", "caFile": str(gitea.certificate)}
    (tmp_path / "instances.yaml").write_text(json.dumps({"repositories": [{"url": url}], "credentials": [entry]}))
    settings.ARGOVIEW_CONFIG, settings.ARGOVIEW_HOME = str(tmp_path / "instances.yaml"), tmp_path / "home"
    appset = web([{"git": {"repoURL": url, "revision": "HEAD", "directories": [{"path": "*"}]}}])
    monkeypatch.setenv("TOKEN", "expired")
    assert "The credential from TOKEN is refused" in preview(api, appset, instance="")["unknown"][0]["reason"]
    monkeypatch.setenv("TOKEN", gitea.token)

    assert preview(api, appset, instance="")["unknown"] == []
    assert files_with(tmp_path, gitea.token) == []


@pytest.mark.parametrize("user", [f"{USER}:", ""], ids=["password", "token-alone"])
def test_a_credential_in_a_listed_url_is_in_no_command_line(gitea, url, tmp_path, user):
    trusted = [UrlCredential(gitea.url, ca_file=str(gitea.certificate))]
    with pytest.raises(Unknown, match=r"It needs a sign-in; .* under `credentials`"):
        Remotes([url], tmp_path / "git", trusted).tree(url, "HEAD")
    listed = url.replace("://", f"://{user}{gitea.token}@")

    assert Remotes([listed], tmp_path / "git", trusted).default_branch(url) == "main"
    assert files_with(tmp_path, gitea.token) == []


def test_a_name_alone_gets_its_password_from_the_users_helper(gitea, url, tmp_path):
    (tmp_path / "stored").write_text(gitea.signed_in(gitea.url) + "\n")
    listed, trusted = url.replace("://", f"://{USER}@"), UrlCredential(gitea.url, ca_file=str(gitea.certificate))

    assert Remotes([listed], tmp_path / "git", [trusted]).default_branch(url) == "main"


def test_a_redirect_to_another_host_gets_no_credential(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    seen = []

    def challenge(sent):
        seen.append(sent["Authorization"])
        return 401, {"WWW-Authenticate": 'Basic realm="git"'}, ""

    with web_server() as own, web_server() as other:
        moved = f"{other.url}/a.git/info/refs?service=git-upload-pack"
        own.pages["/a.git/info/refs"] = lambda sent: (
            (302, {"Location": moved}, "") if sent["Authorization"] else challenge(sent)
        )
        other.pages["/a.git/info/refs"] = challenge
        remotes = Remotes([f"{own.url}/a.git"], tmp_path, [UrlCredential(own.url, SecretPlace("TOKEN"))])
        with pytest.raises(Unknown):
            remotes.tree(f"{own.url}/a.git", "HEAD")

    assert other.asked and set(seen) == {None}


@pytest.mark.parametrize("prefix", ["git@host.invalid:", "git@host.invalid:Org", "ssh://git@host.invalid/org/a"])
def test_a_key_is_found_for_both_forms_of_an_ssh_address(prefix):
    keyring = Keyring([], [UrlCredential(prefix, ssh_key_file="key")])
    urls = ("git@host.invalid:org/a.git", "ssh://git@host.invalid/org/a", "git@host.invalid.evil.invalid:org/a")

    assert [keyring.login(each).ssh_key_file for each in urls] == ["key", "key", ""]


def test_it_signs_in_over_ssh(tmp_path, monkeypatch):
    port, key = free_port(), tmp_path / "our key"
    for file in (key, tmp_path / "host"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    options = f"-F none -o IdentityAgent=none -o IdentityFile={tmp_path}/host -o UserKnownHostsFile={tmp_path}/known"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh {options}")
    ssh = f"START_SSH_SERVER = true\nSSH_LISTEN_HOST = 127.0.0.1\nSSH_PORT = {port}\nBUILTIN_SSH_SERVER_USER = git\n"
    ssh += "SSH_SERVER_HOST_KEYS = {folder}/host"
    monkeypatch.setattr(gitea_module, "_SETTINGS", gitea_module._SETTINGS.replace("DISABLE_SSH = true", ssh))
    with closing(Gitea(tmp_path)) as gitea:
        gitea.api("POST", "user/keys", title="ours", key=(tmp_path / "our key.pub").read_text())
        gitea.api("POST", "user/repos", name="fleet", private=True, auto_init=True, default_branch="main")
        url = f"ssh://git@127.0.0.1:{port}/{USER}/fleet.git"
        with pytest.raises(Unknown, match="It needs an SSH key"):
            Remotes([url], tmp_path / "git").tree(url, "HEAD")
        credential = UrlCredential(f"ssh://127.0.0.1:{port}", ssh_key_file=str(key))

        assert Remotes([url], tmp_path / "git", [credential]).default_branch(url) == "main"
