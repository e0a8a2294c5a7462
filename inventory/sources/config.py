"""The instances file: which Argo CD instances to sync, and which git repositories the server may read."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.conf import settings

from inventory.argocd.versions import VERSION_RULE, ArgoVersion
from inventory.formats.documents import InputError
from inventory.formats.text import CleanText
from inventory.formats.yaml_reader import load_yaml_documents
from inventory.kube.objects import GroupKind, MalformedObject, Object, parse_kind
from inventory.kube.trim import typed

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_INTERVAL = 7 * 24 * 3600
INSTANCE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
INSTANCE_NAME_RULE = "up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit"
NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
FILE_KEYS = ("instances", "repositories", "dataKinds")
INSTANCE_KEYS = ("name", "kubeconfig", "inCluster", "context", "namespace", "url", "interval", "params", "version")
REPOSITORY_KEYS = ("url", "render")


@dataclass(frozen=True)
class InstanceConfig:
    name: str
    kubeconfig: str = ""  # one path, or several joined as in KUBECONFIG; empty inside a cluster
    context: str = ""
    namespace: str = "argocd"
    url: str = ""
    interval: float = 60
    params: dict[str, str] = field(default_factory=dict)
    argocd_version: str = ""


@dataclass(frozen=True)
class Config:
    instances: tuple[InstanceConfig, ...] = ()
    repositories: tuple[str, ...] = ()
    data_kinds: tuple[GroupKind, ...] = ()
    rendered_repositories: tuple[str, ...] = ()  # those with `render: true`, for which the server makes plans


def current_config() -> Config:
    """Reads the file that ARGOVIEW_CONFIG names. It is read on each call, so an edit needs no restart."""
    return read_config(Path(settings.ARGOVIEW_CONFIG)) if settings.ARGOVIEW_CONFIG else Config()


def read_config(path: Path) -> Config:
    try:
        with path.open("rb") as stream:
            text = CleanText(stream, MAX_FILE_BYTES).read_all()
        documents = [each for each in load_yaml_documents(text) if each is not None]
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise MalformedObject("the instances file must be one YAML map, with the key `instances`")
        return _config(documents[0], path.absolute().parent)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=str(path)) from None
    except InputError as error:
        raise InputError(error.cause, error.line, str(path)) from None
    except MalformedObject as error:
        raise InputError(str(error), source=str(path)) from None


def _entries(document: Object, key: str, known: tuple[str, ...]) -> list[tuple[str, Object]]:
    entries = [(f"{key}[{position}]", entry) for position, entry in enumerate(typed(document, key, list))]
    for path, entry in entries:
        if not isinstance(entry, dict):
            raise MalformedObject(f"`{path}` must be a map with `{known[0]}`")
        _refuse_unknown_keys(entry, known, f"`{path}`")
    return entries


def _refuse_unknown_keys(entry: Object, known: tuple[str, ...], place: str) -> None:
    for key in entry:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(known)}"
            raise MalformedObject(f"{place} has the unknown key `{key}`; {hint}")


def _config(document: Object, folder: Path) -> Config:
    _refuse_unknown_keys(document, FILE_KEYS, "the file")
    instances = [_instance(entry, path, folder) for path, entry in _entries(document, "instances", INSTANCE_KEYS)]
    names = [each.name for each in instances]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise MalformedObject(f"two instances have the name `{twice}`")
    entries = _entries(document, "repositories", REPOSITORY_KEYS)
    repositories = [typed(entry, "url", str, path) for path, entry in entries]
    rendered = [entry.get("url", "") for path, entry in entries if typed(entry, "render", bool, path)]
    if "" in repositories:
        raise MalformedObject(f"`repositories[{repositories.index('')}]` has no `url`")
    data_kinds = [_data_kind(each, f"dataKinds[{at}]") for at, each in enumerate(typed(document, "dataKinds", list))]
    return Config(tuple(instances), tuple(repositories), tuple(data_kinds), tuple(rendered))


def _data_kind(written: Any, path: str) -> GroupKind:
    if not isinstance(written, str) or not re.fullmatch(r"[A-Z][A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*", written):
        raise MalformedObject(f"`{path}` must be a kind with its group, such as Cluster.postgresql.cnpg.io")
    return parse_kind(written)


def _instance(entry: Object, path: str, folder: Path) -> InstanceConfig:
    name, kubeconfig, context, namespace, url = (
        typed(entry, key, str, path) for key in ("name", "kubeconfig", "context", "namespace", "url")
    )
    interval = 60 if entry.get("interval") is None else entry["interval"]
    if isinstance(interval, str) and re.fullmatch("[0-9]{1,9}", interval):
        interval = int(interval)
    if not INSTANCE_NAME.fullmatch(name):
        raise MalformedObject(f"`{path}.name` must be {INSTANCE_NAME_RULE}")
    if bool(kubeconfig) == typed(entry, "inCluster", bool, path):
        raise MalformedObject(f"`{path}` ({name}) needs either `kubeconfig` or `inCluster: true`")
    if namespace and not NAMESPACE_NAME.fullmatch(namespace):
        raise MalformedObject(f"`{path}.namespace` is not the name of a namespace")
    if url and not url.startswith(("https://", "http://")):
        raise MalformedObject(f"`{path}.url` must start with https:// or http://")
    if type(interval) not in (int, float) or not 1 <= interval <= MAX_INTERVAL:
        raise MalformedObject(f"`{path}.interval` must be a number of seconds from 1 to {MAX_INTERVAL}")
    version = typed(entry, "version", str, path)
    if version and not ArgoVersion.parse(version):
        raise MalformedObject(f"`{path}.version` must be {VERSION_RULE}")
    params = {key: _param(value, f"{path}.params.{key}") for key, value in typed(entry, "params", dict, path).items()}
    kubeconfig = kubeconfig and str(folder / Path(kubeconfig).expanduser())
    return InstanceConfig(name, kubeconfig, context, namespace or "argocd", url, interval, params, version)


def _param(value: Any, path: str) -> str:
    if isinstance(value, dict | list):
        raise MalformedObject(f"`{path}` must be a string, as it is in argocd-cmd-params-cm")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
