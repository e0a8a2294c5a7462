"""A kubeconfig, or a Pod's service account, read as kubectl reads it."""

import os
import re
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from weakref import WeakValueDictionary

import orjson
import urllib3
import yaml
from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config import ConfigException, load_incluster_config
from kubernetes.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader

from inventory.kube.objects import Object, map_at, text_at
from inventory.sources.config import InstanceConfig
from inventory.sources.loopback import is_loopback
from inventory.sources.transport import connection_pool, tls_context
from inventory.system.lifetime import started

EXEC_PLUGIN_SECONDS = 40
_TOKEN_LIKE = re.compile(r"[A-Za-z0-9+_=.-]{32,}")
_SECTIONS = {"clusters": "cluster", "contexts": "context", "users": "user"}
_TLS_CONTEXTS: WeakValueDictionary[object, ssl.SSLContext] = WeakValueDictionary()


class CredentialError(Exception):
    pass


class _Loader(KubeConfigLoader):
    """Reads tokens, exec plugins and impersonation as kubectl does.

    The client's loader only logs a plugin that fails, waits for ever on one that hangs, and ignores `as`.
    It has no public hook for this. Its private names are used only here, `pyproject.toml` bounds its
    version, and a test fails if they go.
    """

    _user: Any
    _cluster: Any

    @property
    def proxy_url(self) -> str:
        return str(self._cluster.safe_get("proxy-url") or "")

    def impersonation(self) -> list[tuple[str, str]]:
        """Returns the headers that ask the server to act as another user."""
        user = self._user.value if self._user else {}
        lists = {"Group": user.get("as-groups", [])}
        lists |= {f"Extra-{quote(key, safe='')}": values for key, values in user.get("as-user-extra", {}).items()}
        lists |= {name: [user[key]] for name, key in (("User", "as"), ("Uid", "as-uid")) if key in user}
        if not all(isinstance(values, list) for values in lists.values()):
            raise ConfigException("`as-groups` and each value of `as-user-extra` must be a list")
        headers = [(f"Impersonate-{name}", value) for name, values in lists.items() for value in values]
        if headers and "as" not in user:
            raise ConfigException("`as-groups`, `as-uid` and `as-user-extra` need `as`")
        if not all(isinstance(value, str) and value.isprintable() for _, value in headers):
            raise ConfigException("a name to impersonate is not one line of text")
        return [(name, value.encode().decode("latin-1")) for name, value in headers]  # so that UTF-8 is sent

    def _load_user_token(self) -> bool:
        """The file comes first, and `token` stands in for one that is unreadable or empty."""
        token = (self._user.safe_get("token") or "").strip()
        if "tokenFile" in self._user:
            path = Path(self._get_base_path(self._user.path), self._user["tokenFile"])
            try:
                token = path.read_text("utf-8-sig", "replace").strip() or token
            except OSError as error:
                if not token:
                    raise CredentialError(f"the token file {path} cannot be read: {error.strerror}") from None
            if not token:
                raise CredentialError(f"the token file {path} is empty")
        if token:
            self.token = f"Bearer {token}"
        return bool(token)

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
        with started(
            [str(Path(folder, command)) if os.sep in command else command, *map(str, plugin.get("args") or [])],
            env={**environment, "KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            output, complaint = process.communicate(timeout=EXEC_PLUGIN_SECONDS)
    except OSError as error:
        raise CredentialError(f"the exec plugin `{command}` cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CredentialError(f"the exec plugin `{command}` did not end within {EXEC_PLUGIN_SECONDS} s") from None
    if process.returncode:
        said = _TOKEN_LIKE.sub("***", " ".join(complaint.decode(errors="replace").split()))[-300:]
        raise CredentialError(f"the exec plugin `{command}` exited with {process.returncode}: {said}".rstrip(": "))
    try:
        status = map_at(orjson.loads(output), "status")
    except orjson.JSONDecodeError:
        status = {}
    if not (status.get("token") or (status.get("clientCertificateData") and status.get("clientKeyData"))):
        raise CredentialError(f"the exec plugin `{command}` printed neither a token nor a certificate and key")
    return status


def _merged(kubeconfig: str) -> Any:
    """Merges files as kubectl does: the first to set the current context, or to define a name, wins.

    Each entry remembers its file, since its paths are relative to that. Missing and empty files are skipped.
    """
    paths = [Path(each).expanduser() for each in kubeconfig.split(os.pathsep) if each]
    if not (paths := [path for path in paths if path.exists()]):
        raise CredentialError(f"the kubeconfig {kubeconfig} does not exist")
    current = ""
    named: dict[str, dict[str, Any]] = {section: {} for section in _SECTIONS}
    for path in paths:
        with _described(str(path)):
            config = yaml.safe_load(path.read_bytes()) or {}
            current = current or config.get("current-context") or ""
            for section, key in _SECTIONS.items():
                for entry in config.get(section) or []:
                    # To Go, an empty field is one that is not set.
                    fields = {name: value for name, value in (entry.get(key) or {}).items() if value}
                    node = ConfigNode(f"{section}/{entry['name']}", {"name": entry["name"], key: fields}, str(path))
                    named[section].setdefault(entry["name"], node)
    sections = {section: list(entries.values()) for section, entries in named.items()}
    return ConfigNode("the kubeconfig", {"current-context": current, **sections})


def _loader(kubeconfig: str, context: str) -> _Loader:
    merged = _merged(kubeconfig)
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
    elif isinstance(error, ssl.SSLError):
        cause = "a certificate or key in it is malformed, encrypted or not of one pair"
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


@contextmanager
def _described(kubeconfig: str) -> Iterator[None]:
    try:
        yield
    except _BAD_KUBECONFIG as error:
        raise _credential_error(kubeconfig, error) from None


def context_name(kubeconfig: str, context: str = "") -> str:
    with _described(kubeconfig):
        return str(_loader(kubeconfig, context).current_context["name"])


def _shared_tls_context(configuration: Configuration) -> ssl.SSLContext:
    """An instance has a dozen watches, and a context of its own would cost each of them 100 KB or more."""
    files = (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file)
    # By content, since a rotated certificate keeps its path.
    key = configuration.verify_ssl, *(path and sha256(Path(path).read_bytes()).digest() for path in files)
    if known := _TLS_CONTEXTS.get(key):
        return known
    tls = tls_context()
    if not configuration.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif configuration.ssl_ca_cert:
        tls.load_verify_locations(configuration.ssl_ca_cert)
    else:
        tls.load_default_certs()
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file, password="")  # so it never prompts
    return _TLS_CONTEXTS.setdefault(key, tls)


class ClusterAccess:
    """An instance's server, with the connections and headers that reach it. Raises CredentialError."""

    def __init__(self, instance: InstanceConfig) -> None:
        self._kubeconfig, self._configuration = instance.kubeconfig, Configuration(host="")
        self._impersonation: list[tuple[str, str]] = []
        with _described(self._kubeconfig):
            proxy = ""
            if self._kubeconfig:
                loader = _loader(self._kubeconfig, instance.context)
                self._impersonation, proxy = loader.impersonation(), loader.proxy_url
                loader.load_and_set(self._configuration)
            else:
                load_incluster_config(self._configuration)
            self.server: str = self._configuration.host
            if not self.server:
                raise CredentialError(f"the kubeconfig {self._kubeconfig} names no server")
            self.pool = self._pool(proxy or self._proxy_of_environment())

    def _proxy_of_environment(self) -> str:
        """Unlike `proxy-url`, it is used neither for loopback nor for the hosts in NO_PROXY."""
        is_local = is_loopback(urlsplit(self.server).hostname or "")
        if is_local or should_bypass_proxies(self.server, self._configuration.no_proxy or ""):
            return ""
        return self._configuration.proxy or ""

    def _pool(self, proxy: str) -> urllib3.PoolManager:
        tls = _shared_tls_context(self._configuration)
        try:
            return connection_pool(tls, self._configuration.tls_server_name, proxy)
        except ValueError:
            raise CredentialError("the proxy is not an http://, https:// or socks5:// address") from None

    def headers(self) -> urllib3.HTTPHeaderDict:
        """Returns the headers that say who asks, with a token that is renewed if it is known to have expired."""
        headers = urllib3.HTTPHeaderDict(self._impersonation)
        with _described(self._kubeconfig):
            if value := (self._configuration.get_api_key_with_prefix("BearerToken", "authorization") or "").strip():
                # The HTTP library would refuse it with an error that quotes it.
                if not (value.isascii() and value.isprintable()):
                    raise ConfigException("its token has a line break or another character that no header can carry")
                headers["Authorization"] = value
        return headers
