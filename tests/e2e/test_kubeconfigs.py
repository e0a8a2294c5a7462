"""argoview beside the real kubectl, on the same kubeconfig."""

import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from inventory.sources.apiserver import ApiServer
from inventory.sources.argocd_client import ArgoCdClient
from inventory.sources.config import ApiConfig, InstanceConfig
from inventory.sources.credentials import ClusterAccess
from inventory.sources.source import Refused, Unreachable
from tests.support.manifests import application
from tests.support.processes import program
from tests.support.proxies import Proxy

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
# A name that only the tests' proxy can reach.
BEHIND_PROXY = {"server": "https://hub.invalid", "tls-server-name": "127.0.0.1"}


@pytest.fixture(autouse=True)
def no_proxy_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy(apiserver):
    with closing(Proxy(apiserver.port)) as started:
        yield started


def kubectl(kubeconfig, *words):
    env = os.environ | {"KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": os.devnull}
    return subprocess.run(
        [program("kubectl"), *words], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
    )


def read(kubeconfig):
    with closing(ApiServer(InstanceConfig("hub", str(kubeconfig)))) as server:
        return server.discover("v1")


def both_read(kubeconfig):
    done = kubectl(kubeconfig, "get", "--raw", "/api/v1")
    assert done.returncode == 0, done.stderr
    assert "secrets" in read(kubeconfig)


def both_fail(kubeconfig):
    """Gives argoview's message."""
    assert kubectl(kubeconfig, "get", "--raw", "/api/v1").returncode
    with pytest.raises((Unreachable, Refused)) as failure:
        read(kubeconfig)
    return str(failure.value)


def user_of_both(kubeconfig):
    """Who the server takes each of them for."""
    done = kubectl(kubeconfig, "auth", "whoami", "-o", "json")
    assert done.returncode == 0, done.stderr
    access = ClusterAccess(InstanceConfig("hub", str(kubeconfig)))
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    ours = access.pool.request("POST", access.server + REVIEWS, json=review, headers=access.headers()).json()
    assert ours["status"] == json.loads(done.stdout)["status"]
    return ours["status"]["userInfo"]


def write(path, current="", **sections):
    config = {"apiVersion": "v1", "kind": "Config", "current-context": current}
    for key, entries in sections.items():
        config[key] = [{"name": name, key[:-1]: fields} for name, fields in entries.items()]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return path


def joined(*paths):
    return os.pathsep.join(map(str, paths))


def test_of_several_files_the_first_gives_the_current_context(apiserver, hub, argoview, tmp_path):
    other = write(
        tmp_path / "other",
        "other",
        contexts={"other": {"cluster": "other"}},
        clusters={"other": {"server": "https://127.0.0.1:1"}},
    )
    (tmp_path / "empty").touch()
    files = joined(
        tmp_path / "absent", tmp_path / "empty", write(tmp_path / "blank"), "", apiserver.kubeconfig(), other
    )
    hub.apply(application("shop"))

    argoview.run("sync", "--current-context", "-n", hub.namespace, KUBECONFIG=files)

    assert kubectl(files, "config", "current-context").stdout.split() == [b"hub"]
    assert [(row["instance"], row["name"]) for row in argoview.rows("applications")] == [("hub", "shop")]


def test_the_first_file_defines_a_name_and_paths_are_relative_to_their_own_file(apiserver, tmp_path):
    cluster = {"server": apiserver.url, "certificate-authority": "ca.crt", "certificate-authority-data": ""}
    files = joined(
        write(tmp_path / "a" / "config", users={"me": {"tokenFile": "token"}}),
        write(tmp_path / "b" / "config", clusters={"hub": cluster}, users={"me": {"token": apiserver.tokens["admin"]}}),
        write(tmp_path / "c" / "config", "hub", contexts={"hub": {"cluster": "hub", "user": "me"}}),
    )
    (tmp_path / "a" / "token").write_text(apiserver.tokens["reader"])
    shutil.copy(apiserver.certificate, tmp_path / "b" / "ca.crt")

    assert user_of_both(files)["username"] == "reader"


def test_a_broken_file_among_several_is_named(apiserver, tmp_path):
    (tmp_path / "broken").write_text("users: [")

    message = both_fail(joined(apiserver.kubeconfig(), tmp_path / "broken"))

    assert message.startswith(f"the kubeconfig {tmp_path / 'broken'} cannot be used: line")


@pytest.mark.parametrize("saved", ["{}\n", "{}\r\n", " {}\n\n"])
def test_a_token_file_is_trimmed_and_wins_over_the_token(apiserver, tmp_path, saved):
    (tmp_path / "token").write_text(saved.format(apiserver.tokens["reader"]))
    kubeconfig = apiserver.kubeconfig(
        credentials={"tokenFile": str(tmp_path / "token"), "token": apiserver.tokens["admin"]}
    )

    both_read(kubeconfig)
    assert user_of_both(kubeconfig)["username"] == "reader"


@pytest.mark.parametrize(("saved", "cause"), [("s3cret\nmore\n", "line break"), ("\n", "is empty"), (None, "No such")])
def test_a_bad_token_file_gets_one_line_without_the_token(apiserver, tmp_path, saved, cause):
    if saved:
        (tmp_path / "token").write_text(saved)

    message = both_fail(apiserver.kubeconfig(credentials={"tokenFile": str(tmp_path / "token")}))

    assert cause in message
    assert "s3cret" not in message


def test_the_whole_identity_is_impersonated(apiserver):
    extra = {"example.com/scope": ["a", "b"]}
    acting = {"as": "zoë", "as-uid": "7", "as-groups": ["shop", "cn=ops,dc=example"], "as-user-extra": extra}

    user = user_of_both(apiserver.kubeconfig(credentials={"token": apiserver.tokens["admin"], **acting}))

    groups = [*acting["as-groups"], "system:authenticated"]
    assert user == {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}


def test_an_admin_who_acts_as_another_user_syncs_with_that_users_rights(apiserver, hub, argoview):
    kubeconfig = apiserver.kubeconfig(credentials={"token": apiserver.tokens["admin"], "as": "nobody"})

    done = argoview.run("sync", "--kubeconfig", kubeconfig, "-n", hub.namespace, code=1)

    assert b"Forbidden" in kubectl(kubeconfig, "get", "applications", "-n", hub.namespace).stderr
    assert "applications" in (done.stdout + done.stderr).lower()


def test_groups_without_a_user_are_refused(apiserver):
    kubeconfig = apiserver.kubeconfig(credentials={"token": apiserver.tokens["admin"], "as-groups": ["shop"]})

    assert "need `as`" in both_fail(kubeconfig)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("login", ["", "me:p%40ss%3A%C3%A9@"])
@pytest.mark.parametrize("given_in", ["proxy-url", "HTTPS_PROXY"])
def test_a_proxy_gets_its_password_and_the_servers_name(apiserver, proxy, monkeypatch, scheme, login, given_in):
    proxy.login, url = login and "me:p@ss:é", f"{scheme}://{login}{proxy.address}"
    if given_in == "HTTPS_PROXY":
        monkeypatch.setenv(given_in, url)

    both_read(apiserver.kubeconfig(**BEHIND_PROXY, **{"proxy-url": given_in == "proxy-url" and url}))

    assert set(proxy.hosts) == {"hub.invalid"}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_wrong_proxy_password_is_reported_and_not_shown(apiserver, proxy, scheme):
    proxy.login = "me:right"

    message = both_fail(apiserver.kubeconfig(**{"proxy-url": f"{scheme}://me:s3cret@{proxy.address}"}))

    assert "the proxy refuses" in message
    assert "s3cret" not in message


def test_a_proxy_of_an_unknown_kind_gets_one_line(apiserver, proxy):
    assert "the proxy is not" in both_fail(apiserver.kubeconfig(**{"proxy-url": f"ftp://{proxy.address}"}))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_environments_proxy_is_not_for_loopback(apiserver, proxy, monkeypatch, host):
    monkeypatch.setenv("HTTPS_PROXY", f"http://{proxy.address}")

    both_read(apiserver.kubeconfig(server=f"https://{host}:{apiserver.port}", **{"tls-server-name": "127.0.0.1"}))

    assert proxy.hosts == []


def test_the_kubeconfigs_own_proxy_is_for_every_host(apiserver, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    kubeconfig = apiserver.kubeconfig(**{"proxy-url": f"http://{proxy.address}"})

    assert kubectl(kubeconfig, "get", "--raw", "/api/v1").returncode == 0
    assert proxy.hosts
    proxy.hosts.clear()
    read(kubeconfig)
    assert proxy.hosts


class _Discovery(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"resources": [{"name": "secrets"}]}')


@pytest.fixture
def old_server(tmp_path):
    """Serves a certificate with no key identifiers, from the authority in `ca.crt`, as old kubeadm made them."""
    (tmp_path / "extensions").write_text(
        "subjectAltName=IP:127.0.0.1,DNS:argocd.invalid\nauthorityKeyIdentifier=none\nsubjectKeyIdentifier=none\n"
    )
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -x509 {new_key} -subj /CN=kubernetes -keyout ca.key -out ca.crt",
        f"req {new_key} -subj /CN=kube-apiserver -keyout tls.key -out tls.csr",
        "x509 -req -in tls.csr -CA ca.crt -CAkey ca.key -extfile extensions -out tls.crt",
    ):
        subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Discovery) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_an_older_clusters_certificate_is_accepted_from_its_own_authority_alone(apiserver, old_server, tmp_path):
    authority = {"certificate-authority": str(tmp_path / "ca.crt")}

    both_read(apiserver.kubeconfig(server=old_server.url, **authority))

    assert "does not trust" in both_fail(apiserver.kubeconfig(server=old_server.url))
    another_name = apiserver.kubeconfig(server=old_server.url, **authority, **{"tls-server-name": "other"})
    assert "does not trust" in both_fail(another_name)


@pytest.mark.parametrize("scheme", ["", "http", "socks5"])
def test_argo_cds_api_may_have_such_a_certificate_and_a_proxy_too(old_server, tmp_path, monkeypatch, scheme):
    monkeypatch.setenv("ARGOCD_AUTH_TOKEN", "token")
    config = ApiConfig("https://argocd.invalid" if scheme else old_server.url, ca_file=str(tmp_path / "ca.crt"))

    with closing(Proxy(old_server.server_port)) as proxy, closing(ArgoCdClient(config)) as client:
        proxy.login = "me:p@ss"
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme or 'http'}://me:p%40ss@{proxy.address}")

        assert "resources" in client.reply("/api/version")
        assert proxy.hosts == (["argocd.invalid"] if scheme else [])
