"""What `plan` and `preview --render` share: the options that say where sources are read, and the renderer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from django.utils import timezone

from argoview.cli import console
from decisions.forges.services import Services
from decisions.git.folders import Folders
from decisions.plan.model import Tools
from decisions.render.confinement import handling_gaps
from decisions.render.fetching import FetchPolicy
from decisions.render.renderer import SourceRenderer
from inventory.argocd.repositories import without_credentials
from inventory.folders import cache_folder, programs_folder
from inventory.sources.config import current_config

Repos = Annotated[
    list[str] | None, typer.Option("--repo", metavar="URL=DIR", help="Read this folder, as it is, for that repository.")
]
NoFetch = Annotated[bool, typer.Option("--no-fetch", help="Render only from listed repositories and the cache.")]


def repo_folders(written: list[str] | None) -> dict[str, Path]:
    folders = {}
    for each in written or []:
        url, _, folder = each.partition("=")
        if not url or not folder:
            console.fail(f"--repo takes URL=DIR, not `{without_credentials(each)}`")
        folders[url] = Path(folder).expanduser()
        if not folders[url].is_dir():
            console.fail(f"--repo: {folder} is not a folder")
    return folders


class Sources:
    """The repositories that a command reads."""

    def __init__(self, folders: Mapping[str, Path], no_fetch: bool) -> None:
        config = current_config()
        self._policy = FetchPolicy(
            config.repositories, not no_fetch, config.credentials, config.repository_names, uses_own_logins=True
        )
        self.all = Folders(folders, self._policy.repositories(cache_folder()))
        self.at_hand = replace(self._policy, anywhere=False).repositories(cache_folder())  # listed, or in the cache

    @contextmanager
    def tools(self) -> Iterator[Tools]:
        """Whoever runs a command has chosen the repository, so a build that cannot be confined runs, with a warning."""

        def warn(gap: str) -> None:
            console.say(f"warning: builds are not confined here, so render only what you trust: {gap}")

        with (
            console.progress() as progress,
            handling_gaps(warn),
            SourceRenderer(cache_folder(), self._policy, programs_folder()) as renderer,
        ):
            yield Tools(timezone.now(), renderer, progress, services=Services(current_config().generator_services))
