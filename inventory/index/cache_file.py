"""Keeps a copy of the index on disk, so that a command or a server starts without reading every Application.

It is only a cache. What is loaded is then compared with the database like any other copy. A file is used only if its
signature holds, so one that is damaged, was made by other code or was not made here is ignored.
"""

import hashlib
import hmac
import logging
import pickle
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db import connection

log = logging.getLogger(__name__)

_SIGNATURE_BYTES = 32
# The packages whose code decides what the index holds.
_MADE_BY = ("index", "argocd")


def _folder() -> Path:
    return Path(settings.ARGOVIEW_HOME) / "index"


def _path(name: str) -> Path:
    database = repr([connection.settings_dict[key] for key in ("HOST", "PORT", "NAME")])
    return _folder() / f"{name}-{hashlib.sha256(database.encode()).hexdigest()[:16]}"


@cache
def _key() -> bytes:
    key = hmac.new(settings.SECRET_KEY.encode(), f"index {sys.version} {np.__version__}".encode(), "sha256")
    for package in _MADE_BY:
        for source in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            key.update(source.read_bytes())
    return key.digest()


def _signature(file: BufferedIOBase) -> bytes:
    file.seek(_SIGNATURE_BYTES)
    return hashlib.file_digest(file, lambda: hmac.new(_key(), digestmod="sha256")).digest()


def load(name: str) -> Any:
    """Returns what was saved under this name, or None."""
    with suppress(OSError), _path(name).open("rb") as file:
        if hmac.compare_digest(file.read(_SIGNATURE_BYTES), _signature(file)):
            file.seek(_SIGNATURE_BYTES)
            return pickle.load(file)
    return None


def save(name: str, value: Any) -> None:
    """Replaces the file in one step. Only its owner can read it."""
    try:
        _folder().mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_folder()) as scratch:
            draft = Path(scratch) / name
            draft.touch(mode=0o600)
            with draft.open("r+b") as file:
                file.seek(_SIGNATURE_BYTES)
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
                signature = _signature(file)
                file.seek(0)
                file.write(signature)
            draft.replace(_path(name))
    except OSError as error:
        log.warning("the index cannot be kept in %s, so starts are slower: %s", _folder(), error.strerror)


def remove_all() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)
