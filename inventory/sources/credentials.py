"""A kubeconfig, or a Pod's service account, as a configuration for the Kubernetes client."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import orjson
import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config
from kubernetes.config.kube_config import FileOrData, KubeConfigLoader, KubeConfigMerger

from inventory.kube.objects import Object, map_at, text_at
from inventory.sources.config import InstanceConfig

EXEC_PLUGIN_SECONDS = 40
_TOKEN_LIKE = re.compile(r"[A-Za-z0-9+_=.-]{32,}")


class CredentialError(Exception):
    pass


class _Loader(KubeConfigLoader):
    """Runs exec plugins itself: the client's loader only logs one that fails, and waits for ever on one that hangs.

    The client has no public hook for this. Its private names are used only here, `pyproject.toml` bounds its
    version, and a test fails if they go.
    """

    _user: Any
    _cluster: Any

    def _load_from_exec_plugin(self) -> bool | None:
        if "exec" not in self._user:
            return None
        status = _run_exec_plugin(self._user["exec"].value, self._cluster.value, self._get_base_path(self._user.path))
        if text_at(status, "token"):
            self.token = f"Bearer {status['token']}"
        else:
            self.cert_file, self.key_file = (
                FileOrData(status, None, data_key_name=key, base64_file_content=False).as_file()
                for key in ("clientCertificateData", "clientKeyData")
            )
        return True


def _run_exec_plugin(plugin: Object, cluster: Object, folder: str) -> Object:
    command = text_at(plugin, "command")
    request: Object = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": {"interactive": False}}
    if plugin.get("provideClusterInfo"):
        extensions = {each["name"]: each.get("extension") for each in cluster.get("extensions") or []}
        request["spec"]["cluster"] = {**cluster, "config": extensions.get("client.authentication.k8s.io/exec")}
    environment = {**os.environ, **{each["name"]: str(each["value"]) for each in plugin.get("env") or []}}
    try:
        done = subprocess.run(
            [str(Path(folder, command)) if os.sep in command else command, *map(str, plugin.get("args") or [])],
            env={**environment, "KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=EXEC_PLUGIN_SECONDS,
        )
    except OSError as error:
        raise CredentialError(f"the exec plugin `{command}` cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CredentialError(f"the exec plugin `{command}` did not end within {EXEC_PLUGIN_SECONDS} s") from None
    if done.returncode:
        said = _TOKEN_LIKE.sub("***", " ".join(done.stderr.decode(errors="replace").split()))[-300:]
        raise CredentialError(f"the exec plugin `{command}` exited with {done.returncode}: {said}".rstrip(": "))
    try:
        status = map_at(orjson.loads(done.stdout), "status")
    except orjson.JSONDecodeError:
        status = {}
    if not (status.get("token") or (status.get("clientCertificateData") and status.get("clientKeyData"))):
        raise CredentialError(f"the exec plugin `{command}` printed neither a token nor a certificate and key")
    return status


def _loader(kubeconfig: str, context: str) -> Any:
    merged = KubeConfigMerger(kubeconfig).config
    if merged is None:
        raise CredentialError(f"the kubeconfig {kubeconfig} does not exist")
    names = [each["name"] for each in merged.value["contexts"]]
    wanted = context or merged.value.get("current-context")
    if wanted not in names:
        missing = f"no context `{wanted}`" if wanted else "no current context"
        raise CredentialError(f"the kubeconfig {kubeconfig} has {missing}; it has: {', '.join(names) or 'none'}")
    return _Loader(config_dict=merged, active_context=wanted, config_base_path=None)


def _credential_error(kubeconfig: str, error: Exception) -> CredentialError:
    """Describes a kubeconfig error without the parser's message, which may quote a token."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        cause = f"line {error.problem_mark.line + 1} is not valid YAML"
    elif isinstance(error, OSError):
        cause = str(error.strerror)
    elif isinstance(error, ConfigException) and "{" not in str(error):
        cause = str(error)
    else:
        cause = "a cluster, user or context in it is missing or malformed"
    return CredentialError(
        f"{f'the kubeconfig {kubeconfig}' if kubeconfig else 'the service account'} cannot be used: {cause}"
    )


_BAD_KUBECONFIG = (ConfigException, OSError, yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError)


def context_name(kubeconfig: str, context: str = "") -> str:
    try:
        return str(_loader(kubeconfig, context).current_context["name"])
    except _BAD_KUBECONFIG as error:
        raise _credential_error(kubeconfig, error) from None


def load_credentials(instance: InstanceConfig) -> Any:
    configuration = Configuration(host="")
    try:
        if instance.kubeconfig:
            _loader(instance.kubeconfig, instance.context).load_and_set(configuration)
        else:
            load_incluster_config(configuration)
    except _BAD_KUBECONFIG as error:
        raise _credential_error(instance.kubeconfig, error) from None
    if not configuration.host:
        raise CredentialError(f"the kubeconfig {instance.kubeconfig} names no server")
    return configuration
