"""Trims cluster secrets, ConfigMaps, AppProjects and ApplicationSets to the stored fields, dropping credentials."""

import base64
import binascii
import json
import re

from inventory.argocd.clusters import LISTED
from inventory.argocd.customizations import CUSTOMIZATIONS, only_what_is_ignored
from inventory.argocd.partial import REDACTED
from inventory.argocd.settings import (
    GLOBAL_PROJECTS_BY_LABELS,
    INSTANCE_LABEL,
    PARAMS_CONFIG_MAP,
    RBAC_CONFIG_MAP,
    SETTINGS_CONFIG_MAP,
    TRACKING_METHOD,
    USERINFO_GROUPS,
)
from inventory.argocd.syncs import time_at
from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml
from inventory.kube.objects import MalformedObject, Object, map_at, text_at
from inventory.kube.trim import list_of, skeleton, typed, without_empty
from inventory.secrets.fields import CLUSTER_KEYS
from inventory.secrets.names import is_placeholder

_CONFIG_MAP_KEYS = {
    SETTINGS_CONFIG_MAP: re.compile(
        r"url|cluster\.inClusterEnabled|globalProjects|kustomize\.buildOptions(\..+)?|resource\.(ex|in)clusions"
        r"|(kustomize|helm|jsonnet)\.enable|helm\.valuesFileSchemes|resource\.customizations\.ignoreDifferences\..+|"
        r"kustomize\.(path|version)\..+|"
        + "|".join(map(re.escape, (USERINFO_GROUPS, GLOBAL_PROJECTS_BY_LABELS, TRACKING_METHOD, INSTANCE_LABEL)))
    ),
    PARAMS_CONFIG_MAP: re.compile(
        r"application\.namespaces|controller\.resource\.health\.persist|applicationsetcontroller\."
        r"(namespaces|policy|dryrun|enable\..*|global\.preserved\..*|status\.max\.resources\.count"
        r"|allowed\.scm\.providers)"
        r"|reposerver\.(include\.hidden\.directories|allow\.oob\.symlinks)"
    ),
    RBAC_CONFIG_MAP: re.compile(r"policy\..*|scopes"),
}
_GENERATOR_KEYS = re.compile(r"apiVersion|kind|resource|statusListKey|matchKey", re.IGNORECASE)
_PLUGIN_KEYS = ("baseUrl", "requestTimeout")  # never its `token`


def _secret_value(secret: Object, key: str) -> str:
    """Reads one key of a Secret. `stringData` wins over `data`, as it does in the API server."""
    if key in typed(secret, "stringData", dict):
        return str(typed(secret["stringData"], key, str, "stringData"))
    encoded = typed(typed(secret, "data", dict), key, str, "data")
    if is_placeholder(encoded):
        return str(encoded)
    try:
        return base64.b64decode("".join(encoded.split()), validate=True).decode(errors="replace")
    except (binascii.Error, ValueError):
        raise MalformedObject(f"`data.{key}` is not base64; plain text belongs under `stringData`") from None


def _is_cluster_config(text: str) -> bool:
    try:
        return not text or is_placeholder(text) or isinstance(json.loads(text), dict | None)
    except (ValueError, RecursionError):
        return False


def trim_cluster_secret(obj: Object) -> Object:
    trimmed = skeleton(obj)
    trimmed["stringData"] = without_empty({key: _secret_value(obj, key) for key in CLUSTER_KEYS})
    if any(map(is_placeholder, trimmed["stringData"].values())):
        raise MalformedObject(REDACTED)
    if obj.get(LISTED):
        trimmed[LISTED] = True
    if obj.get("configInvalid") or not _is_cluster_config(_secret_value(obj, "config")):
        trimmed["configInvalid"] = True
    return trimmed


def trim_config_map(obj: Object) -> Object:
    """Keeps the settings that we use of Argo CD's own ConfigMaps, and the generators' keys of others."""
    trimmed = skeleton(obj)
    trimmed["metadata"].pop("annotations", None)
    wanted = _CONFIG_MAP_KEYS.get(trimmed["metadata"]["name"], _GENERATOR_KEYS)
    data = typed(obj, "data", dict)
    kept = (key for key in data if wanted.fullmatch(key) or (key in _PLUGIN_KEYS and "baseUrl" in data))
    trimmed["data"] = {key: typed(data, key, str, "data") for key in kept}
    if trimmed["metadata"]["name"] == SETTINGS_CONFIG_MAP and _asks_userinfo(text_at(data, "oidc.config")):
        trimmed["data"][USERINFO_GROUPS] = "true"
    if trimmed["metadata"]["name"] == SETTINGS_CONFIG_MAP:
        trimmed["data"] |= without_empty({CUSTOMIZATIONS: only_what_is_ignored(text_at(data, CUSTOMIZATIONS))})
    return trimmed


def _asks_userinfo(oidc_config: str) -> bool:
    try:
        config = map_at(load_yaml(oidc_config))
    except InputError:
        return False
    return config.get("enableUserInfoGroups") is True and bool(config.get("userInfoPath"))


def is_relevant_config_map(obj: Object) -> bool:
    """Whether a ConfigMap is one of Argo CD's own, or could configure a decision generator or a plugin."""
    name, keys = text_at(obj, "metadata", "name"), map_at(obj, "data").keys()
    return name in _CONFIG_MAP_KEYS or any(map(_GENERATOR_KEYS.fullmatch, keys)) or keys >= {"baseUrl", "token"}


def trim_project(obj: Object) -> Object:
    spec = dict(typed(obj, "spec", dict))
    for key in ("sourceRepos", "sourceNamespaces"):
        list_of(spec, key, str, "spec")
    for key in ("destinations", *(f"{a}Resource{b}list" for a in ("cluster", "namespace") for b in ("White", "Black"))):
        list_of(spec, key, dict, "spec")
    if roles := list_of(spec, "roles", dict, "spec"):
        spec["roles"] = [{key: value for key, value in role.items() if key != "jwtTokens"} for role in roles]
    return {**skeleton(obj), "spec": spec}


def trim_application_set(obj: Object) -> Object:
    """Keeps the spec, the conditions and the apps' names. Their health changes too often to store."""
    trimmed = {**skeleton(obj), "spec": typed(obj, "spec", dict)}
    if not trimmed["spec"]:
        raise MalformedObject("`spec` is missing")
    if status := typed(obj, "status", dict):
        trimmed["status"] = {
            "conditions": [
                {key: text_at(each, key) for key in ("type", "status", "reason", "message")}
                | without_empty({"lastTransitionTime": time_at(each, "lastTransitionTime")})
                for each in list_of(status, "conditions", dict, "status")
            ],
            "resources": [
                {"name": name}
                for name in sorted(text_at(each, "name") for each in list_of(status, "resources", dict, "status"))
            ],
        }
    return trimmed
