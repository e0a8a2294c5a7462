import json
import ssl
import subprocess
import sys

import certifi
import pytest

from inventory.sources.config import InstanceConfig
from inventory.sources.credentials import ClusterAccess, CredentialError
from tests.support.processes import NeverEnding


def instance(tmp_path, user, **cluster):
    kubeconfig = {
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "me"}}],
        "clusters": [{"name": "hub", "cluster": {"server": "https://127.0.0.1:1", **cluster}}],
        "users": [{"name": "me", "user": user}],
    }
    (tmp_path / "config").write_text(json.dumps(kubeconfig))
    return InstanceConfig("hub", str(tmp_path / "config"))


def with_plugin(tmp_path, script):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    return instance(tmp_path, {"exec": plugin})


def test_the_client_still_lets_argoview_run_exec_plugins(tmp_path):
    """The client's own code would only log this failure."""
    with pytest.raises(CredentialError, match="exited with 1: please log in"):
        ClusterAccess(with_plugin(tmp_path, "exit('please log in')"))


def test_the_client_sends_the_token_of_a_plugin(tmp_path):
    access = ClusterAccess(with_plugin(tmp_path, """print('{"status": {"token": "abc"}}')"""))

    assert access.headers()["Authorization"] == "Bearer abc"


def test_connections_share_a_tls_context_until_a_certificate_or_the_checking_changes(tmp_path):
    first, second = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)[:2]

    def context(authority, **cluster):
        (tmp_path / "ca.pem").write_text(ssl.DER_cert_to_PEM_cert(authority))
        access = ClusterAccess(instance(tmp_path, {"token": "t"}, **{"certificate-authority": "ca.pem"}, **cluster))
        return access.pool.connection_pool_kw["ssl_context"]

    shared = context(first)

    assert context(first) is shared
    assert context(second).get_ca_certs(binary_form=True) == [second]
    assert context(first, **{"insecure-skip-tls-verify": True}).verify_mode == ssl.CERT_NONE
    assert shared.verify_mode == ssl.CERT_REQUIRED


def test_a_plugin_that_is_given_up_on_ends_with_its_children(tmp_path, monkeypatch):
    program, communicate = NeverEnding(tmp_path / "plugin"), subprocess.Popen.communicate

    def time_out_once_it_runs(process, timeout):
        process.stdout.read(200_000)
        program.wait_for_start()
        return communicate(process, timeout=0)

    monkeypatch.setattr(subprocess.Popen, "communicate", time_out_once_it_runs)

    with pytest.raises(CredentialError, match="did not end within"):
        ClusterAccess(instance(tmp_path, {"exec": {"command": str(program.path)}}))
    assert program.has_ended()
