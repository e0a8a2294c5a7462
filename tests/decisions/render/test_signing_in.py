"""Private charts and registries, with the files that the real Helm writes, against Gitea and servers on loopback."""

import base64
import hashlib
import json
import shutil
import ssl
import subprocess
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.render import docker_config
from decisions.render.docker_config import registry_login
from decisions.render.fetching import FetchPolicy
from decisions.render.helm_config import registry_file
from inventory.argocd.repositories import longest_prefix
from inventory.secrets.credentials import SecretPlace, UrlCredential
from tests.support.gitea import USER
from tests.support.processes import loopback_certificate, program
from tests.support.rendering import archive, chart, names, web_server

CLI = FetchPolicy(anywhere=True, uses_own_logins=True)
ARCHIVE = archive(chart())
BASIC = "Basic " + base64.b64encode(b"ana:hunter2").decode()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HELM_CONFIG_HOME", "HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PASSWORD", "hunter2")


def helm(*words, given=""):
    return subprocess.run([program("helm"), *words], input=given, check=True, capture_output=True, text=True).stdout


def web(url):
    return {"repoURL": url, "chart": "web", "targetRevision": "1.0.0"}


def reason(outcome):
    assert isinstance(outcome, Unknown), outcome
    return outcome.reason


def with_password(url, **more):
    return FetchPolicy(anywhere=True, credentials=(UrlCredential(url, SecretPlace("PASSWORD"), "ana", **more),))


@pytest.fixture(scope="module")
def private(gitea, tmp_path_factory):
    """One chart, in a chart repository and in a registry, and the file that `helm registry login` wrote for that."""
    folder, organisation = tmp_path_factory.mktemp("private"), gitea.new_organisation()
    charts, host = f"{gitea.url}/api/packages/{organisation}/helm", gitea.url.removeprefix("https://")
    gitea.http.post(f"{charts}/api/charts", data=ARCHIVE).raise_for_status()
    (folder / "web.tgz").write_bytes(ARCHIVE)
    flags = ("--ca-file", gitea.certificate, "--registry-config", folder / "config.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("no_proxy", "127.0.0.1")
        helm("registry", "login", host, "-u", USER, "--password-stdin", *flags, given=gitea.token)
        helm("push", folder / "web.tgz", f"oci://{host}/{organisation}", *flags)
    return SimpleNamespace(charts=charts, registry=f"{host}/{organisation}", host=host, logins=folder / "config.json")


@pytest.mark.parametrize("variable", ["HOME", "XDG_CONFIG_HOME", "HELM_CONFIG_HOME"])
def test_helms_files_are_looked_for_where_helm_has_them(tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))

    assert str(registry_file()) == helm("env", "HELM_REGISTRY_CONFIG").strip()


def test_a_repository_that_helm_has_added_serves_by_url_and_by_name(repo, gitea, private):
    sign_in = ("--username", USER, "--password-stdin", "--ca-file", gitea.certificate)
    helm("repo", "add", "ours", private.charts, *sign_in, given=gitea.token)
    repo.write(chart("top", dependencies=[{"name": "web", "repository": "@ours", "version": "1.x"}]))

    assert names(repo.render(web(private.charts), policy=CLI)) == ["shop-web"]
    assert names(repo.render({"path": "."}, policy=CLI)) == ["shop-web", "shop-top"]
    assert "TLS fails" in reason(repo.render(web(private.charts), policy=FetchPolicy((private.charts,))))


@pytest.mark.parametrize("variable", ["HELM_REGISTRY_CONFIG", "DOCKER_CONFIG"])
def test_a_registry_login_serves_the_cli_alone(repo, gitea, private, monkeypatch, variable):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(gitea.certificate))
    assert f"run `helm registry login {private.host}`" in reason(repo.render(web(private.registry), policy=CLI))
    monkeypatch.setenv(variable, str(private.logins.parent if variable == "DOCKER_CONFIG" else private.logins))

    assert names(repo.render(web(private.registry), policy=CLI)) == ["shop-web"]
    as_server = reason(repo.render(web(private.registry), policy=FetchPolicy((private.registry,))))
    assert "401" in as_server and "under `credentials`" in as_server


@pytest.mark.parametrize("kind", ["charts", "registry"])
def test_the_instances_file_signs_in_and_a_refusal_says_what_to_do(repo, gitea, private, monkeypatch, kind):
    url = getattr(private, kind)
    policy = FetchPolicy(
        (url,), credentials=(UrlCredential(url, SecretPlace("TOKEN"), USER, "", str(gitea.certificate)),)
    )
    monkeypatch.delenv("TOKEN", raising=False)
    assert "TOKEN is not set" in reason(repo.render(web(url), policy=policy))
    monkeypatch.setenv("TOKEN", "expired")
    assert "The credential from TOKEN is refused" in reason(repo.render(web(url), policy=policy))
    monkeypatch.setenv("TOKEN", gitea.token)

    assert names(repo.render(web(url), policy=policy)) == ["shop-web"]
    assert not any(gitea.token.encode() in each.read_bytes() for each in repo.cache.rglob("*") if each.is_file())


@pytest.fixture
def write_helper(tmp_path, monkeypatch):
    """Docker's protocol: `get`, the server on standard input, and JSON or a complaint on standard output."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / ".docker").mkdir()

    def write(config, script):
        (tmp_path / ".docker/config.json").write_text(json.dumps(config))
        (tmp_path / "docker-credential-ours").write_text(f'#!/bin/sh\necho "$1 $(cat)" >> {tmp_path}/asked\n{script}\n')
        (tmp_path / "docker-credential-ours").chmod(0o755)
        return tmp_path / ".docker/config.json"

    return write


@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
def test_a_helper_is_asked_once_and_for_that_registry(repo, gitea, private, write_helper, monkeypatch, tmp_path, key):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(gitea.certificate))
    config = {key: "ours" if key == "credsStore" else {private.host: "ours", "other.invalid": "ours"}}
    write_helper(config, f"echo '{json.dumps({'Username': USER, 'Secret': gitea.token})}'")

    assert names(repo.render(web(private.registry) | {"targetRevision": "1.x"}, policy=CLI)) == ["shop-web"]
    assert (tmp_path / "asked").read_text() == f"get {private.host}\n"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("echo 'credentials not found in native keychain'; exit 1", ""),
        ("echo hunter2; exit 3", "docker-credential-ours ends with status 3"),
        ("echo hunter2", "the answer of docker-credential-ours is not valid JSON"),
        ("sleep 600", "docker-credential-ours took more than"),
    ],
)
def test_a_helper_that_fails_is_named_and_not_quoted(write_helper, monkeypatch, script, problem):
    monkeypatch.setattr(docker_config, "HELPER_SECONDS", 0.05 if "sleep" in script else 60)

    login = registry_login(write_helper({"credsStore": "ours"}, script), "registry.invalid")

    assert (login.signs_in, bool(login.problem)) == (False, bool(problem))
    assert problem in login.problem and "hunter2" not in login.problem


@pytest.mark.parametrize(("host", "user"), [("docker.io", "ana"), ("registry-1.docker.io", "ana"), ("docker.io.x", "")])
def test_docker_hub_has_its_own_key_in_a_file_that_may_have_a_bom(tmp_path, host, user):
    config = {"auths": {"https://index.docker.io/v1/": {"auth": BASIC.split()[1]}}}
    (tmp_path / "config.json").write_text(json.dumps(config), "utf-8-sig")

    assert registry_login(tmp_path / "config.json", host).username == user


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    (folder / "both.pem").write_bytes(b"".join(each.read_bytes() for each in loopback_certificate(folder)))
    return folder / "both.pem"


@pytest.fixture
def hosts(certificate, monkeypatch):
    """Two servers with TLS. The first is the one that the credential is for."""
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with web_server(certificate) as own, web_server(certificate) as other:
        yield own, other


def noting(seen, content, status=200, **headers):
    def page(sent):
        seen.append(sent["Authorization"])
        return status, headers, content

    return page


def index(url):
    return {"entries": {"web": [{"version": "1.0.0", "urls": [url]}]}}


def write_helm_file(monkeypatch, tmp_path, *entries):
    (tmp_path / "repositories.yaml").write_text(json.dumps({"repositories": entries}))
    monkeypatch.setenv("HELM_REPOSITORY_CONFIG", str(tmp_path / "repositories.yaml"))


@pytest.mark.parametrize("by_redirect", [True, False])
@pytest.mark.parametrize(("place", "expected"), [(0, BASIC), (1, None), (2, None)], ids=["own", "other", "plain"])
def test_a_credential_stays_with_its_host(repo, hosts, server, by_redirect, place, expected):
    own, target, seen = hosts[0], (*hosts, server)[place], []
    own.pages["/charts/index.yaml"] = noting(seen, index("web.tgz" if by_redirect else f"{target.url}/files/web.tgz"))
    own.pages["/charts/web.tgz"] = lambda _: (302, {"Location": f"{target.url}/files/web.tgz"}, "")
    target.pages["/files/web.tgz"] = noting(seen, ARCHIVE)

    assert names(repo.render(web(f"{own.url}/charts"), policy=with_password(f"{own.url}/charts"))) == ["shop-web"]
    assert seen == [BASIC, expected]


@pytest.mark.parametrize(
    ("folder", "has_tls", "expected"), [("", True, BASIC), ("", False, None), ("/upload", True, None)]
)
def test_helm_passes_credentials_on_only_for_the_added_index_and_over_tls(
    repo, hosts, server, monkeypatch, tmp_path, folder, has_tls, expected
):
    own, target, seen = hosts[0], hosts[1] if has_tls else server, []
    own.pages[f"{folder}/index.yaml"] = index(f"{target.url}/web.tgz")
    target.pages["/web.tgz"] = noting(seen, ARCHIVE)
    entry = {"url": own.url, "username": "ana", "password": "hunter2", "pass_credentials_all": True}
    write_helm_file(monkeypatch, tmp_path, entry)

    assert (names(repo.render(web(own.url + folder), policy=CLI)), seen) == (["shop-web"], [expected])


def test_a_client_certificate_is_shown(repo, hosts, certificate, monkeypatch, tmp_path):
    own = hosts[0]
    own.socket.context.verify_mode = ssl.CERT_REQUIRED
    own.socket.context.load_verify_locations(certificate)
    own.pages |= {"/index.yaml": index("web.tgz"), "/web.tgz": ARCHIVE}
    assert "cannot be fetched" in reason(repo.render(web(own.url), policy=CLI))
    write_helm_file(monkeypatch, tmp_path, {"url": own.url, "certFile": str(certificate), "keyFile": str(certificate)})

    assert names(repo.render(web(own.url), policy=CLI)) == ["shop-web"]


def test_a_value_file_gets_the_credential(repo, server):
    seen = []
    server.pages["/private/values.yaml"] = noting(seen, "{}")
    repo.write(chart())
    source = {"path": ".", "helm": {"valueFiles": [f"{server.url}/private/values.yaml"]}}

    assert (names(repo.render(source, policy=with_password(f"{server.url}/private"))), seen) == (["shop-web"], [BASIC])


@pytest.mark.parametrize(
    "url",
    [
        "https://host.invalid.evil.invalid/org/a",
        "https://host.invalid@evil.invalid/org/a",
        "https://evil.invalid#@host.invalid/org/a",
        "https://evil.invalid?@host.invalid/org/a",
        "https://evil.invalid\\@host.invalid/org/a",
        "https://host.invalid:8443/org/a",
        "https://host.invalid/org/../other",
        "https://host.invalid/organisation",
        "http://host.invalid/org/a",
    ],
)
def test_a_prefix_covers_no_look_alike(url):
    prefix = "https://host.invalid/org"

    assert (longest_prefix(f"{prefix}/a", [prefix]), longest_prefix(url, [prefix])) == (prefix, None)


def test_a_broken_file_matters_only_where_a_sign_in_is_needed(repo, server, monkeypatch, tmp_path):
    (tmp_path / "repositories.yaml").write_text("repositories:\n- password: hunter2: [\n")
    monkeypatch.setenv("HELM_REPOSITORY_CONFIG", str(tmp_path / "repositories.yaml"))
    server.pages |= {"/index.yaml": index("web.tgz"), "/web.tgz": ARCHIVE, "/private/index.yaml": noting([], "", 401)}

    assert names(repo.render(web(server.url), policy=CLI)) == ["shop-web"]
    found = reason(repo.render(web(f"{server.url}/private"), policy=CLI))
    assert f"{tmp_path}/repositories.yaml is not valid YAML, at line 2" in found and "hunter2" not in found


def as_registry(server, realm):
    """Follows the token flow of the OCI distribution specification. Gives the repository."""
    layer = {"mediaType": "tar", "digest": f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}"}
    challenge = (401, {"WWW-Authenticate": f'Bearer realm="{realm}",service="r"'}, "")
    for path, page in {"manifests/1.0.0": {"layers": [layer]}, f"blobs/{layer['digest']}": ARCHIVE}.items():
        server.pages[f"/v2/team/web/{path}"] = lambda sent, page=page: (
            (200, {}, page) if sent["Authorization"] == "Bearer t" else challenge
        )
    return f"{server.url.removeprefix('https://')}/team"


def test_an_identity_token_is_posted_to_the_token_service(repo, hosts, write_helper):
    own, service = hosts
    url = as_registry(own, f"{service.url}/token")
    service.pages["/token"] = {"access_token": "t"}
    write_helper({"auths": {url.partition("/")[0]: {"identitytoken": "refresh"}}}, "")

    assert names(repo.render(web(url), policy=CLI)) == ["shop-web"]
    form = parse_qs(service.posted[0].decode())
    assert (form["grant_type"], form["refresh_token"], form["service"]) == (["refresh_token"], ["refresh"], ["r"])


def test_an_expired_login_does_not_hide_a_public_chart(repo, hosts):
    url = as_registry(hosts[0], "/token")
    hosts[0].pages["/token"] = lambda sent: (403 if sent["Authorization"] else 200, {}, {"token": "t"})

    assert names(repo.render(web(url), policy=with_password(url))) == ["shop-web"]


def test_only_the_registry_names_its_token_service_and_that_needs_tls(repo, hosts, server):
    own, storage = hosts
    url = as_registry(own, f"{server.url}/token")
    assert "has no TLS" in reason(repo.render(web(url), policy=with_password(url)))
    as_registry(storage, f"{storage.url}/token")
    manifest = "/v2/team/web/manifests/1.0.0"
    own.pages[manifest] = lambda _: (307, {"Location": storage.url + manifest}, "")

    assert "where it leads, answers 401" in reason(repo.render(web(url), policy=with_password(url)))
    assert (server.asked, storage.asked) == ([], [manifest])


def test_an_alias_is_found_in_the_instances_file_or_in_the_lock_that_helm_wrote(repo, server):
    server.pages["/web.tgz"] = ARCHIVE
    server.pages["/index.yaml"] = {
        "apiVersion": "v1",
        "entries": {"web": [{"name": "web", "version": "1.0.0", "urls": ["web.tgz"]}]},
    }
    repo.write(chart("top", dependencies=[{"name": "web", "repository": "alias:ours", "version": "1.x"}]))

    def render(**names):
        return repo.render({"path": "."}, policy=FetchPolicy((server.url,), names=names))

    assert "give it that `name` under `repositories`" in reason(render())
    assert names(render(ours=server.url)) == ["shop-web", "shop-top"]
    assert isinstance(render(ours="registry.invalid/team"), ArgoError)
    helm("repo", "add", "ours", server.url)
    helm("dependency", "update", "--skip-refresh", repo.root)
    shutil.rmtree(repo.root / "charts")
    assert names(render()) == ["shop-web", "shop-top"]
    assert "in the chart's lock file" in reason(render(ours=f"{server.url}/other"))
