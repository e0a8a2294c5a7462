import json
import sys

import pytest

from inventory.sources.config import InstanceConfig
from inventory.sources.credentials import ClusterAccess, CredentialError


def with_plugin(tmp_path, script):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    kubeconfig = {
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "me"}}],
        "clusters": [{"name": "hub", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "me", "user": {"exec": plugin}}],
    }
    (tmp_path / "config").write_text(json.dumps(kubeconfig))
    return InstanceConfig("hub", str(tmp_path / "config"))


def test_the_client_still_lets_argoview_run_exec_plugins(tmp_path):
    """The client's own code would only log this failure."""
    with pytest.raises(CredentialError, match="exited with 1: please log in"):
        ClusterAccess(with_plugin(tmp_path, "exit('please log in')"))


def test_the_client_sends_the_token_of_a_plugin(tmp_path):
    access = ClusterAccess(with_plugin(tmp_path, """print('{"status": {"token": "abc"}}')"""))

    assert access.headers()["Authorization"] == "Bearer abc"
