"""The public keys of an issuer of CI jobs' tokens: found by discovery, and cached."""

import logging
import math
import threading
from functools import lru_cache
from time import monotonic
from typing import Any

import requests

from inventory.kube.objects import text_at
from inventory.sources.config import is_tls_or_loopback

log = logging.getLogger(__name__)

RETRY_SECONDS = 60  # anyone can send an unknown `kid`, so this bounds the requests to the issuer
_FRESH_SECONDS = 3600  # then a key that the issuer has withdrawn stops counting
_USABLE_SECONDS = 86400  # while the issuer cannot be reached
_TIMEOUT_SECONDS = 5


class KeysUnavailable(Exception):
    pass


class IssuerKeys:
    def __init__(self, issuer: str, ca_file: str) -> None:
        self._issuer, self._ca_file = issuer, ca_file
        self._keys: dict[str, dict[str, Any]] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._lock = threading.Lock()

    def find(self, key_id: str) -> dict[str, Any] | None:
        """Returns the JSON Web Key with this id, or None if the issuer has no such key."""
        is_known = key_id in self._keys and monotonic() - self._fetched_at < _USABLE_SECONDS
        is_fresh = is_known and monotonic() - self._fetched_at < _FRESH_SECONDS
        # Whoever has a usable key does not wait for another thread's fetch.
        if not is_fresh and self._lock.acquire(blocking=not is_known):
            try:
                self._refresh()
            finally:
                self._lock.release()
        if not is_known and self._fetched_at < self._tried_at:
            raise KeysUnavailable
        return self._keys.get(key_id)

    def _refresh(self) -> None:
        if (now := monotonic()) - self._tried_at < RETRY_SECONDS:
            return
        try:
            self._keys, self._fetched_at = self._fetch(), now
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("the keys of %s, in ciJobs, cannot be fetched: %s", self._issuer, error)
        self._tried_at = now

    def _fetch(self) -> dict[str, dict[str, Any]]:
        metadata = self._get(f"{self._issuer}/.well-known/openid-configuration")
        if text_at(metadata, "issuer").rstrip("/") != self._issuer:
            raise ValueError("its discovery document names another issuer")
        if not is_tls_or_loopback(address := text_at(metadata, "jwks_uri")):
            raise ValueError("its jwks_uri does not start with https://")
        return {each["kid"]: each for each in self._get(address)["keys"] if "kid" in each}

    def _get(self, url: str) -> Any:
        # A redirect could lead away from TLS.
        response = requests.get(url, timeout=_TIMEOUT_SECONDS, verify=self._ca_file or True, allow_redirects=False)
        if response.status_code != 200:
            raise ValueError(f"{url} answered {response.status_code}")
        return response.json()


@lru_cache(maxsize=64)
def keys_of(issuer: str, ca_file: str) -> IssuerKeys:
    return IssuerKeys(issuer, ca_file)
