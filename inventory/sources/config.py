"""The instances file: the Argo CD instances to sync, the git repositories the server may read, and saved questions."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from inventory.argocd.versions import VERSION_RULE, ArgoVersion
from inventory.formats.documents import InputError
from inventory.formats.text import CleanText
from inventory.formats.yaml_reader import load_yaml_documents
from inventory.kube.data_kinds import DataKinds
from inventory.kube.objects import GroupKind, MalformedObject, Object
from inventory.kube.trim import checked_kind, list_of, typed
from inventory.secrets.credentials import SecretPlace, UrlCredential
from inventory.secrets.fields import NEVER_HIDDEN
from inventory.secrets.names import folded
from inventory.sources.loopback import is_loopback

MAX_FILE_BYTES = 4 * 1024 * 1024
DEFAULT_INTERVAL, DEFAULT_WATCHED_INTERVAL = 60, 900
MAX_INTERVAL = 7 * 24 * 3600
INSTANCE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
INSTANCE_NAME_RULE = "up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit"
NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
FILE_KEYS = (
    "instances",
    "repositories",
    "credentials",
    "generatorServices",
    "dataKinds",
    "kindsWithoutData",
    "secretNames",
    "questions",
    "ciJobs",
)
API_KEYS = ("tokenEnv", "tokenFile", "caFile", "objects", "fromKubernetes", "renderBranches")  # they go with `argocd`
INSTANCE_KEYS = (
    "name",
    "kubeconfig",
    "inCluster",
    "context",
    "namespace",
    "url",
    "interval",
    "watchedInterval",
    "params",
    "version",
    "argocd",
    *API_KEYS,
)
ADDRESS_RULE = "an address such as https://argocd.example.com, with no user, password or query"
DEFAULT_TOKEN = SecretPlace("ARGOCD_AUTH_TOKEN")
SUPPLEMENT_KEYS = ("configMaps", "decisions")
REPOSITORY_KEYS = ("url", "render", "name")
CREDENTIAL_KEYS = ("url", "username", "passwordEnv", "passwordFile", "sshKeyFile", "caFile")
SERVICE_KEYS = ("url", "tokenEnv", "tokenFile", "caFile")
QUESTION_KEYS = ("name", "title", "ask", "expect", "shared")
CI_JOB_KEYS = ("issuer", "audience", "repositories", "events", "user", "groups", "caFile")
# GitHub's, then GitLab's. A stranger can start others, such as `pull_request_target`, in the repository's name.
USUAL_EVENTS = ("push", "schedule", "pull_request", "merge_group", "workflow_dispatch", "merge_request_event", "web")


@dataclass(frozen=True)
class Supplement:
    """The little that is read from Kubernetes, for an instance that takes all else from Argo CD's API."""

    config_maps: tuple[str, ...]  # by name, in Argo CD's namespace
    has_decisions: bool = False  # OCM's kinds, and the others that decision generators read

    def lists(self, api_version: str) -> bool:
        return self.has_decisions and api_version != "v1" and not api_version.startswith("argoproj.io/")


@dataclass(frozen=True)
class ApiConfig:
    """How to reach Argo CD's API. It names where the token is, and never holds it."""

    address: str
    token: SecretPlace = DEFAULT_TOKEN
    ca_file: str = ""
    objects: tuple[str, ...] = ()  # files with what the API does not give
    supplement: Supplement | None = None
    beside_kubernetes: bool = False  # then it gives only health and versions
    renders_branches: bool = False  # its repo server may be asked to render a commit that is not merged
    adapter: Any = None  # a transport of `requests` that answers in place of the network, for the demo


@dataclass(frozen=True)
class InstanceConfig:
    name: str
    kubeconfig: str = ""  # one path, or several joined as in KUBECONFIG; empty inside a cluster
    context: str = ""
    namespace: str = "argocd"
    url: str = ""
    interval: float = DEFAULT_INTERVAL
    params: dict[str, str] = field(default_factory=dict)
    argocd_version: str = ""
    api: ApiConfig | None = None
    secret_names: list[str] = field(default_factory=list)  # the file's, for all its instances
    watched_interval: float = DEFAULT_WATCHED_INTERVAL  # between full syncs, while the watches are healthy

    @property
    def reads_kubernetes(self) -> bool:
        return self.api is None or self.api.beside_kubernetes

    def lists_in_kubernetes(self, api_version: str) -> bool:
        return self.reads_kubernetes or bool(
            self.api and self.api.supplement and self.api.supplement.lists(api_version)
        )

    def api_alone(self) -> "InstanceConfig":
        return replace(self, api=self.api and replace(self.api, supplement=None, beside_kubernetes=False))


@dataclass(frozen=True)
class SavedQuestion:
    """An entry of `questions`. A malformed one is kept with its `error`, so that it stops nothing else."""

    place: str  # such as `questions[2]`
    name: str  # its place, if it has no usable name
    title: str = ""
    ask: str = ""
    expects_none: bool = False
    shared: bool = False  # every viewer may read its text
    error: str = ""


@dataclass(frozen=True)
class ListedRepository:
    """`OWNER@ID/NAME@ID`, in lower case. The ids are optional, and only the name may have a `*`."""

    owner: str
    owner_id: str
    name: str
    repository_id: str


@dataclass(frozen=True)
class ListedJobs:
    """An entry of `ciJobs`: whose tokens are accepted, and whose rights those jobs get."""

    issuer: str
    audience: str  # empty for ARGOVIEW_URL
    repositories: tuple[ListedRepository, ...]
    events: tuple[str, ...]
    user: str
    groups: tuple[str, ...]
    ca_file: str


@dataclass(frozen=True)
class Config:
    instances: tuple[InstanceConfig, ...] = ()
    repositories: tuple[str, ...] = ()
    data_kinds: DataKinds = field(default_factory=DataKinds)
    rendered_repositories: tuple[str, ...] = ()  # those with `render: true`, for which the server makes plans
    questions: tuple[SavedQuestion, ...] = ()
    secret_names: tuple[str, ...] = ()
    credentials: tuple[UrlCredential, ...] = ()  # for git, chart and OCI repositories
    generator_services: tuple[UrlCredential, ...] = ()  # the forges and plugins that generators may ask
    repository_names: dict[str, str] = field(default_factory=dict)  # the URL that a chart's `@name` stands for
    ci_jobs: tuple[ListedJobs, ...] = ()


def current_config() -> Config:
    """Reads the file that ARGOVIEW_CONFIG names. It is read on each call, so an edit needs no restart."""
    return read_config(Path(settings.ARGOVIEW_CONFIG)) if settings.ARGOVIEW_CONFIG else Config()


def read_config(path: Path) -> Config:
    try:
        with path.open("rb") as stream:
            text = CleanText(stream, MAX_FILE_BYTES).read_all()
        return _parsed(text, path.absolute().parent)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=str(path)) from None
    except InputError as error:
        raise InputError(error.cause, error.line, str(path)) from None
    except MalformedObject as error:
        raise InputError(str(error), source=str(path)) from None


@lru_cache(maxsize=1)
def _parsed(text: str, folder: Path) -> Config:
    documents = [each for each in load_yaml_documents(text) if each is not None]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise MalformedObject("the instances file must be one YAML map, with the key `instances`")
    return _config(documents[0], folder)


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
    secrets = [_secret_name(each, f"secretNames[{at}]") for at, each in enumerate(typed(document, "secretNames", list))]
    instances = [
        replace(_instance(entry, path, folder), secret_names=secrets)
        for path, entry in _entries(document, "instances", INSTANCE_KEYS)
    ]
    if twice := next((name for name, count in Counter(each.name for each in instances).items() if count > 1), None):
        raise MalformedObject(f"two instances have the name `{twice}`")
    entries = _entries(document, "repositories", REPOSITORY_KEYS)
    repositories = [_repository_url(entry, path) for path, entry in entries]
    rendered = [_repository_url(entry, path) for path, entry in entries if typed(entry, "render", bool, path)]
    if "" in repositories:
        raise MalformedObject(f"`repositories[{repositories.index('')}]` has no `url`")
    data_kinds = DataKinds(*(_kinds(document, key) for key in ("dataKinds", "kindsWithoutData")))
    return Config(
        tuple(instances),
        tuple(repositories),
        data_kinds,
        tuple(rendered),
        _questions(document),
        tuple(secrets),
        _credentials(document, "credentials", CREDENTIAL_KEYS, "password", folder),
        _credentials(document, "generatorServices", SERVICE_KEYS, "token", folder),
        _repository_names(entries),
        tuple(_listed_jobs(entry, path, folder) for path, entry in _entries(document, "ciJobs", CI_JOB_KEYS)),
    )


def _repository_url(entry: Object, path: str) -> str:
    """A registry may go without its scheme, but only behind one is a password found and left out of messages."""
    url: str = typed(entry, "url", str, path)
    return f"oci://{url}" if re.match(r"[^/:@]+:[^/]*@", url) else url


def _repository_names(entries: list[tuple[str, Object]]) -> dict[str, str]:
    found = {}
    for path, entry in entries:
        if (name := typed(entry, "name", str, path)) in found:
            raise MalformedObject(f"two repositories have the name `{name}`")
        if name:
            found[name] = _repository_url(entry, path)
    return found


def _file(entry: Object, key: str, path: str, folder: Path) -> str:
    written: str = typed(entry, key, str, path)
    return written and str(folder / Path(written).expanduser())


def _secret_place(entry: Object, secret: str, path: str, folder: Path) -> SecretPlace:
    """Reads the keys such as `tokenEnv` and `tokenFile`, where `secret` is "token"."""
    place = SecretPlace(typed(entry, f"{secret}Env", str, path), _file(entry, f"{secret}File", path, folder))
    if place.variable and place.file:
        raise MalformedObject(f"`{path}` takes `{secret}Env` or `{secret}File`, not both")
    if place.variable and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", place.variable):
        raise MalformedObject(f"`{path}.{secret}Env` must be the name of an environment variable, not the {secret}")
    return place


def _credentials(
    document: Object, key: str, known: tuple[str, ...], secret: str, folder: Path
) -> tuple[UrlCredential, ...]:
    found = []
    for path, entry in _entries(document, key, known):
        url, username = (typed(entry, each, str, path) for each in ("url", "username"))
        if not url:
            raise MalformedObject(f"`{path}` has no `url`")
        if re.search(r"(^|://)[^/]*:[^/]*@", url):
            raise MalformedObject(f"`{path}.url` must hold no password; name its place with `{secret}Env`")
        files = (_file(entry, each, path, folder) for each in ("sshKeyFile", "caFile"))
        found.append(UrlCredential(url, _secret_place(entry, secret, path, folder), username, *files))
    return tuple(found)


def _listed_jobs(entry: Object, path: str, folder: Path) -> ListedJobs:
    issuer, audience, user = (typed(entry, key, str, path).strip() for key in ("issuer", "audience", "user"))
    repositories, events, groups = (list_of(entry, key, str, path) for key in ("repositories", "events", "groups"))
    if not (is_api_address(issuer) and is_tls_or_loopback(issuer)):
        raise MalformedObject(f"`{path}.issuer` must be an https:// address, such as https://gitlab.com")
    if not repositories:
        raise MalformedObject(f"`{path}` has no `repositories`, such as [acme/fleet]")
    if not user:
        raise MalformedObject(f"`{path}` has no `user`, whose rights in Argo CD's policy the jobs get")
    if not all(each and each.isprintable() for each in (user, *groups)):
        raise MalformedObject(f"`{path}` has a user or group that is empty or not printable")
    if entry.get("events") is not None and not (events and all(re.fullmatch("[a-z_]+", each) for each in events)):
        raise MalformedObject(f"`{path}.events` must name events, such as [push], or be left out")
    return ListedJobs(
        issuer.rstrip("/"),
        audience.rstrip("/"),
        tuple(_listed_repository(each, f"{path}.repositories[{at}]") for at, each in enumerate(repositories)),
        tuple(events) or USUAL_EVENTS,
        user,
        tuple(groups),
        _file(entry, "caFile", path, folder),
    )


def _listed_repository(written: str, path: str) -> ListedRepository:
    # Anyone can register an owner on a public forge, so no wildcard may stand for one.
    found = re.fullmatch(r"([\w.-]+(?:/[\w.-]+)*)(?:@(\d+))?/([\w.*-]+)(?:@(\d+))?", written.lower(), re.ASCII)
    if not found:
        raise MalformedObject(
            f"`{path}` must look like acme/fleet, acme/fleet@ID, acme/* or acme@ID/*; the owner can have no `*`"
        )
    return ListedRepository(*found.groups(""))


def _questions(document: Object) -> tuple[SavedQuestion, ...]:
    try:
        entries = typed(document, "questions", list)
    except MalformedObject as error:
        return (SavedQuestion("questions", "questions", error=str(error)),)
    found: dict[str, SavedQuestion] = {}
    for position, entry in enumerate(entries):
        name = path = f"questions[{position}]"
        try:
            name = _question_name(entry, path, found)
            found[name] = _question(entry, path, name)
        except MalformedObject as error:
            found[name] = SavedQuestion(path, name, error=str(error))
    return tuple(found.values())


def _question_name(entry: Any, path: str, earlier: dict[str, SavedQuestion]) -> str:
    if not isinstance(entry, dict):
        raise MalformedObject(f"`{path}` must be a map with `name` and `ask`")
    name: str = typed(entry, "name", str, path)
    if not INSTANCE_NAME.fullmatch(name):
        raise MalformedObject(f"`{path}.name` must be {INSTANCE_NAME_RULE}")
    if name in earlier:
        raise MalformedObject(f"`{path}.name` is `{name}`, which `{earlier[name].place}` has already")
    return name


def _question(entry: Object, path: str, name: str) -> SavedQuestion:
    _refuse_unknown_keys(entry, QUESTION_KEYS, f"`{path}`")
    title, ask = (typed(entry, key, str, path).strip() for key in ("title", "ask"))
    if not ask:
        raise MalformedObject(f"`{path}` has no `ask`, such as applications/?app_health=Degraded")
    if entry.get("expect", "none") != "none":
        raise MalformedObject(f"`{path}.expect` must be `none`, or be left out")
    return SavedQuestion(path, name, title, ask, "expect" in entry, typed(entry, "shared", bool, path))


def _kinds(document: Object, key: str) -> tuple[GroupKind, ...]:
    return tuple(checked_kind(each, f"{key}[{at}]") for at, each in enumerate(typed(document, key, list)))


def _secret_name(written: Any, path: str) -> str:
    if not isinstance(written, str) or not re.fullmatch(r"!?(?=.*[A-Za-z]{2})[\w*./-]{1,200}", written, re.ASCII):
        raise MalformedObject(f"`{path}` must be a name such as smtp.relay, `*Pin` or, in quotes, `!apiKey`")
    if any(fnmatchcase(folded(each), folded(written)) for each in NEVER_HIDDEN) and not written.startswith("!"):
        raise MalformedObject(f"`{path}` would hide the names, sources or destinations of Applications; narrow it")
    return written


def _instance(entry: Object, path: str, folder: Path) -> InstanceConfig:
    kubeconfig = _file(entry, "kubeconfig", path, folder)
    name, context, namespace, url = (typed(entry, key, str, path) for key in ("name", "context", "namespace", "url"))
    if not INSTANCE_NAME.fullmatch(name):
        raise MalformedObject(f"`{path}.name` must be {INSTANCE_NAME_RULE}")
    in_cluster = typed(entry, "inCluster", bool, path)
    api = _api(entry, path, folder, bool(kubeconfig or in_cluster))
    if (kubeconfig and in_cluster) or not (kubeconfig or in_cluster or api):
        raise MalformedObject(f"`{path}` ({name}) needs either `kubeconfig` or `inCluster: true`, or else `argocd`")
    if namespace and not NAMESPACE_NAME.fullmatch(namespace):
        raise MalformedObject(f"`{path}.namespace` is not the name of a namespace")
    if url and not url.startswith(("https://", "http://")):
        raise MalformedObject(f"`{path}.url` must start with https:// or http://")
    written = _seconds(entry, "interval", path, 1)
    interval = written or DEFAULT_INTERVAL
    # Whoever wrote only `interval` gets a full sync that often, whatever the watches do.
    watched = _seconds(entry, "watchedInterval", path, interval) or written or DEFAULT_WATCHED_INTERVAL
    version = typed(entry, "version", str, path)
    if version and not ArgoVersion.parse(version):
        raise MalformedObject(f"`{path}.version` must be {VERSION_RULE}")
    params = {key: _param(value, f"{path}.params.{key}") for key, value in typed(entry, "params", dict, path).items()}
    return InstanceConfig(
        name, kubeconfig, context, namespace or "argocd", url, interval, params, version, api, watched_interval=watched
    )


def _seconds(entry: Object, key: str, path: str, least: float) -> float | None:
    seconds: float | None = entry.get(key)
    if isinstance(entry.get(key), str) and re.fullmatch("[0-9]{1,9}", entry[key]):
        seconds = int(entry[key])
    if seconds is not None and (type(seconds) not in (int, float) or not least <= seconds <= MAX_INTERVAL):
        raise MalformedObject(f"`{path}.{key}` must be a number of seconds from {least} to {MAX_INTERVAL}")
    return seconds


def is_api_address(text: str) -> bool:
    return (
        re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?(/[\w.~%/-]*)?", text, re.ASCII) is not None
    )


def is_tls_or_loopback(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def _supplement(entry: Object, path: str) -> Supplement | None:
    if entry.get("fromKubernetes") is None:
        return None
    written, path = typed(entry, "fromKubernetes", dict, path), f"{path}.fromKubernetes"
    _refuse_unknown_keys(written, SUPPLEMENT_KEYS, f"`{path}`")
    names = list_of(written, "configMaps", str, path)
    if bad := [each for each in names if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", each)]:
        raise MalformedObject(f"`{path}.configMaps` has `{bad[0]}`, which is not the name of a ConfigMap")
    return Supplement(tuple(names), typed(written, "decisions", bool, path))


def _api(entry: Object, path: str, folder: Path, has_kubernetes: bool) -> ApiConfig | None:
    address, token = typed(entry, "argocd", str, path), _secret_place(entry, "token", path, folder)
    objects = list_of(entry, "objects", str, path)
    if not address:
        if stray := next((key for key in API_KEYS if entry.get(key)), None):
            raise MalformedObject(f"`{path}.{stray}` needs `argocd`, the address of Argo CD's API")
        return None
    if not is_api_address(address):
        raise MalformedObject(f"`{path}.argocd` must be {ADDRESS_RULE}")
    supplement = _supplement(entry, path)
    if supplement and not has_kubernetes:
        raise MalformedObject(f"`{path}.fromKubernetes` needs `kubeconfig` or `inCluster: true`")
    beside_kubernetes = has_kubernetes and not supplement
    if objects and beside_kubernetes:
        raise MalformedObject(f"`{path}.objects` is for an instance without a kubeconfig; this one reads Kubernetes")
    return ApiConfig(
        address.rstrip("/"),
        token or DEFAULT_TOKEN,
        _file(entry, "caFile", path, folder),
        tuple(str(folder / Path(each).expanduser()) for each in objects),
        supplement,
        beside_kubernetes,
        typed(entry, "renderBranches", bool, path),
    )


def _param(value: Any, path: str) -> str:
    if isinstance(value, dict | list):
        raise MalformedObject(f"`{path}` must be a string, as it is in argocd-cmd-params-cm")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
