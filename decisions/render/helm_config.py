"""Reads the repositories that `helm repo add` has written for whoever runs the command."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from decisions.git.keyring import Login
from inventory.argocd.repositories import without_credentials
from inventory.formats.yaml_reader import InputError, load_yaml
from inventory.kube.objects import list_at
from inventory.secrets.credentials import SecretPlace, UnreadableSecret


class HelmRepository(NamedTuple):
    name: str
    url: str
    login: Login
    passes_credentials: bool  # also to other hosts that its index names


def _helm_file(variable: str, name: str) -> Path:
    usual = os.path.expanduser("~/Library/Preferences" if sys.platform == "darwin" else "~/.config")  # noqa: PTH111
    home = os.environ.get("HELM_CONFIG_HOME") or Path(os.environ.get("XDG_CONFIG_HOME") or usual, "helm")
    return Path(os.environ.get(variable) or Path(home, name))


def registry_file() -> Path:
    return _helm_file("HELM_REGISTRY_CONFIG", "registry/config.json")


def text_if_there(file: Path) -> str:
    """Raises UnreadableSecret. A folder that may not be entered counts as empty, as another user's home is."""
    return SecretPlace(file=str(file)).read() if os.path.exists(file) else ""  # noqa: PTH110


def helm_repositories() -> list[HelmRepository]:
    """Raises UnreadableSecret."""
    file = _helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
    try:
        document = load_yaml(text_if_there(file) or "{}", allow_duplicate_keys=True) or {}
    except InputError as error:  # its own words may quote a password
        raise UnreadableSecret(f"{file} is not valid YAML, at line {error.line}") from None
    entries = list_at(document, "repositories")
    if not isinstance(document, dict) or (document.get("repositories") or []) != entries:
        raise UnreadableSecret(f"{file} has no list of `repositories`")
    return [_repository(each, file) for each in entries if isinstance(each, dict)]


def _repository(entry: dict[str, Any], file: Path) -> HelmRepository:
    name, url, username, password, ca, certificate, key = (
        str(entry.get(each) or "") for each in ("name", "url", "username", "password", "caFile", "certFile", "keyFile")
    )
    pair = (certificate, key) if certificate and key else None
    login = Login(username, password, place=str(file), ca_file=ca, client_certificate=pair)
    passes = entry.get("pass_credentials_all") is True
    return HelmRepository(name, without_credentials(url).rstrip("/"), login.or_else(Login.written_in(url)), passes)
