"""Reads a registry's login from a file in the form of Docker's `config.json`, or from the helper that it names."""

import base64
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import orjson

from decisions.base.errors import Unknown
from decisions.git.keyring import Login
from decisions.git.processes import MIB, ProcessLimits, run_limited
from decisions.render.helm_config import text_if_there
from inventory.kube.objects import map_at, text_at
from inventory.secrets.credentials import UnreadableSecret

HELPER_SECONDS = 20
_HUB_KEY = "https://index.docker.io/v1/"
_HUB_HOSTS = ("docker.io", "index.docker.io", "registry-1.docker.io")


def docker_file() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")  # noqa: PTH111


def registry_login(file: Path, host: str) -> Login:
    try:
        document = _json(text_if_there(file) or "{}", str(file))
        helper = _for_host(map_at(document, "credHelpers"), host)
        helper = text_at(document, "credsStore") if helper is None else str(helper)
        from_helper = _ask(helper, _HUB_KEY if host in _HUB_HOSTS else host, file) if helper else Login()
        return from_helper if from_helper.signs_in else from_helper.or_else(_stored(document, host, file))
    except UnreadableSecret as problem:
        return Login(problem=f"{problem}; mend it, or sign in again")


def _json(text: str | bytes, place: str) -> dict[str, Any]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise UnreadableSecret(f"{place} is not valid JSON, at line {error.lineno}") from None
    if not isinstance(document, dict):
        raise UnreadableSecret(f"{place} is not a JSON object")
    return document


def _for_host(entries: dict[str, Any], host: str) -> Any:
    """A key is a host or, from older programs, a URL."""
    hosts = _HUB_HOSTS if host in _HUB_HOSTS else (host,)
    keys = (key for key in entries if re.sub(r"^https?://|/.*", "", key.lower()) in hosts)
    return entries.get(host, entries.get(next(keys, "")))


def _stored(document: dict[str, Any], host: str, file: Path) -> Login:
    entry = _for_host(map_at(document, "auths"), host)
    username, password = text_at(entry, "username"), text_at(entry, "password")
    if encoded := text_at(entry, "auth"):
        try:
            username, password = base64.b64decode(encoded).decode().split(":", 1)
        except ValueError:
            raise UnreadableSecret(f"the `auth` of {host} in {file} is not `user:password` in base64") from None
    return Login(username, password, text_at(entry, "identitytoken"), str(file))


def _ask(helper: str, server: str, file: Path) -> Login:
    """What the helper prints is never quoted, since it may hold the secret."""
    if not re.fullmatch(r"[\w.-]+", helper):
        raise UnreadableSecret(f"{file} names a credential helper that is no program's name")
    program = f"docker-credential-{helper}"
    limits = ProcessLimits(HELPER_SECONDS, output_bytes=MIB, memory_bytes=4096 * MIB, file_bytes=256 * MIB)
    try:
        with tempfile.TemporaryFile() as given:
            given.write(server.encode())
            given.seek(0)
            done = run_limited(program, [program, "get"], os.environ, limits, given=given)
        if done.status and b"credentials not found" in done.output:
            return Login()
        if done.status:
            raise Unknown(f"{program} ends with status {done.status}")
        answer = _json(done.output, f"the answer of {program}")
    except (Unknown, UnreadableSecret) as problem:
        return Login(problem=f"{problem}; mend that helper, which {file} names")
    username, secret = text_at(answer, "Username"), text_at(answer, "Secret")
    if username == "<token>":
        return Login(identity_token=secret, place=program)
    return Login(username, secret, place=program)
