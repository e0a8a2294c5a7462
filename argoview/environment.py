"""Reading the environment, with errors that name the variable."""

import os
import re
import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import dj_database_url
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import SimpleLazyObject


def variable(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def flag(name: str) -> bool:
    value = variable(name, "false").lower()
    if value not in ("true", "false", "1", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false")
    return value in ("true", "1")


def whole_number(name: str, default: int, most: int) -> int:
    value = variable(name, str(default))
    if not (value.isascii() and value.isdigit() and len(value) < 10 and 1 <= int(value) <= most):
        raise ImproperlyConfigured(f"{name} must be a whole number from 1 to {most}")
    return int(value)


def public_url() -> str:
    """Reads ARGOVIEW_URL and normalises it: lower-case origin, no default port and no trailing slash."""
    url = variable("ARGOVIEW_URL").rstrip("/")
    found = re.fullmatch(r"(?ai)(https?://(?:[\w.-]+|\[[0-9a-f:]+\]))(:[0-9]{1,5})?((?:/[\w~-][\w.~-]*)*)", url)
    if not found:
        if url:
            raise ImproperlyConfigured(
                "ARGOVIEW_URL must look like https://HOST, https://HOST:PORT or https://HOST/PATH"
            )
        return ""
    origin, port, path = found[1].lower(), found[2] or "", found[3]
    return origin + ("" if port == (":443" if origin.startswith("https") else ":80") else port) + path


def home() -> Path:
    path = Path(variable("ARGOVIEW_HOME") or platformdirs.user_data_dir("argoview")).expanduser().absolute()
    # Commands that store nothing must work without it; the others fail later, on the file that they need.
    with suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def secret_key(folder: Path) -> str:
    """Returns ARGOVIEW_SECRET_KEY, or else a key that is kept in `folder` from its first use on."""
    # Drawn now, so that a server's workers agree on it even if the folder cannot be written.
    kept = SimpleLazyObject(partial(_kept_key, folder, secrets.token_urlsafe(50)))
    return variable("ARGOVIEW_SECRET_KEY") or cast(str, kept)


def _kept_key(folder: Path, key: str) -> str:
    path = folder / "secret-key"
    with suppress(OSError):
        if not path.exists():
            # Linking a finished file into place lets processes that start together agree on one key.
            draft = folder / f"secret-key.{os.getpid()}"
            try:
                draft.touch(mode=0o600)
                draft.write_text(key)
                with suppress(FileExistsError):
                    path.hardlink_to(draft)
            finally:
                draft.unlink(missing_ok=True)
        return path.read_text().strip() or key
    return key


def database(folder: Path) -> dict[str, Any]:
    url = variable("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": folder / "argoview.sqlite3",
            "CONN_MAX_AGE": None,
            # Readers never wait in WAL mode. A writer takes its lock at once, and so waits rather than fails.
            "OPTIONS": {"init_command": "PRAGMA synchronous=NORMAL", "transaction_mode": "IMMEDIATE", "timeout": 30},
        }
    try:
        parsed: dict[str, Any] = dict(dj_database_url.parse(url, conn_max_age=None, conn_health_checks=True))
    except ValueError:
        parsed = {}
    if "postgresql" not in parsed.get("ENGINE", ""):
        raise ImproperlyConfigured("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME")
    # Without keepalives a peer that vanished would hold a request, or an instance's lock, for hours.
    options = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
    return parsed | {"OPTIONS": options | parsed.get("OPTIONS", {})}
