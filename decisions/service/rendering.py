"""What the server may fetch and render for a viewer."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from decisions.git.clone_cache import trim_clones
from decisions.git.keyring import Login
from decisions.git.remotes import Remotes
from decisions.render.cache import DiskCache, digest
from decisions.render.chart_repositories import ChartRepositories
from decisions.render.confinement import confinement_gap, handling_gaps
from decisions.render.downloads import Downloads
from decisions.render.fetching import FetchPolicy
from decisions.render.renderer import SourceRenderer
from inventory.argocd.repositories import without_credentials
from inventory.folders import cache_folder, programs_folder
from inventory.sources.config import current_config

log = logging.getLogger(__name__)

_IDLE_SECONDS = 3600  # a newer folder may be empty because it is about to be used


class NotConfined(Exception):
    """Ends all rendering. The engines would take an Unknown as the answer for one app, and go on."""


def _refusal(gap: str) -> str:
    return (
        f"the server renders no repository, since it cannot confine a build: {gap}. Run it on Linux 5.13 or later with "
        "Landlock on, under a seccomp profile that allows those calls. Or, if you trust everyone who can push to the "
        "repositories, set `ARGOVIEW_RENDER_UNCONFINED=true`"
    )


def why_not_rendering() -> str:
    """Gives the cause and the remedy, if this process would refuse every render."""
    gap = "" if settings.ARGOVIEW_RENDER_UNCONFINED else confinement_gap()
    return gap and _refusal(gap)


def _on_confinement_gap(gap: str) -> None:
    if not settings.ARGOVIEW_RENDER_UNCONFINED:
        raise NotConfined(_refusal(gap))
    log.warning("a plan's builds are not confined, as ARGOVIEW_RENDER_UNCONFINED allows: %s", gap)


def _plan_caches() -> list[Path]:
    """Lists the caches of all sets of rights, which share the bounds of one."""
    return list(cache_folder().glob("plans/*"))


def _trim_clones() -> None:
    caches = _plan_caches()
    trim_clones(each / "git" for each in caches)
    for folder in (*(each for cache in caches for each in cache.glob("*")), *caches):
        with suppress(OSError):  # it is not empty
            if folder.stat().st_mtime < time.time() - _IDLE_SECONDS:
                folder.rmdir()


class ServerSources:
    """A branch can name any URL, so it may read only what whoever asks may."""

    def __init__(self, readable_urls: Collection[str]) -> None:
        config, readable = current_config(), set(map(without_credentials, readable_urls))
        listed = tuple(each for each in config.repositories if without_credentials(each) in readable)
        names = {name: each for name, each in config.repository_names.items() if each in listed}
        self._policy = FetchPolicy(listed, credentials=config.credentials, names=names)
        # A cache is read without a check of rights, so each set of rights and of credentials has its own.
        rights = [(without_credentials(each), Login.written_in(each).signs_in) for each in listed]
        self._cache = cache_folder() / "plans" / digest(rights, list(map(repr, config.credentials)))[:16]
        self.repositories = self._policy.repositories(self._cache)
        _trim_clones()

    def remotes_of(self, url: str) -> Remotes:
        return Remotes([url], self._cache / "git", self._policy.credentials, follow_redirects=False)

    def try_to_read(self, url: str, chart: str, target: str) -> None:
        """Asks for a source of an Application, as a plan would. Raises Unknown or ArgoError."""
        charts = ChartRepositories(Downloads(self._policy, DiskCache(self._cache / "downloads")))
        if chart:
            charts.archive(url, chart, target)
        elif url.startswith("oci://"):
            charts.artifact(url, target)
        else:
            self.remotes_of(url).default_branch(url)

    @contextmanager
    def renderer(self) -> Iterator[SourceRenderer]:
        renderer = SourceRenderer(self._cache, self._policy, programs_folder(), _plan_caches())
        with renderer, handling_gaps(_on_confinement_gap):
            yield renderer
        _trim_clones()
