"""Finds the installed versions of helm and kustomize, and picks the one nearest to Argo CD's."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from decisions.base.errors import ArgoError, Unknown
from decisions.base.memo import memoized
from decisions.render.programs import Program, run_program
from inventory.argocd.bundled import ProgramVersion
from inventory.system.lifetime import scratch_folder

INSTALL_THEM = "Run `argoview tools install`"


class InstalledPrograms:
    """Looks in argoview's own folder and then on PATH, for names such as `helm`, `helm3` and `helm-3.19.4`."""

    def __init__(self, own_folder: Path | None) -> None:
        self._folders = [*([own_folder] if own_folder else []), *map(Path, filter(None, os.get_exec_path()))]

    @memoized
    def nearest(self, name: str, wanted: ProgramVersion) -> Program:
        found, failures = [], []
        for path in self._paths(name):
            try:
                found.append(Program(name, str(path), _version(name, path, path.stat().st_mtime_ns)))
            except Unknown as problem:
                failures.append(problem)
            if found and found[-1].number == wanted:
                break
        if failures and not found:
            raise failures[0]
        if not found:
            raise Unknown(f"the {name} program is not on PATH; `argoview tools install` fetches it")
        return min(found, key=lambda each: each.number.distance(wanted))

    def _paths(self, name: str) -> Iterator[Path]:
        seen, pattern = set(), re.compile(rf"{name}([-_]?v?[0-9]+([._][0-9]+)*)?")
        for folder in self._folders:
            with suppress(OSError):
                for path in sorted(each for each in folder.absolute().glob(f"{name}*") if pattern.fullmatch(each.name)):
                    if path.is_file() and os.access(path, os.X_OK) and path.resolve() not in seen:
                        seen.add(path.resolve())
                        yield path


@lru_cache(maxsize=64)
def _version(name: str, path: Path, modified: int) -> str:
    """Asks it in the same confinement as a build, so that a program that cannot work there is not a failed build."""
    with scratch_folder() as folder:
        try:
            return run_program(Program(name, str(path), ""), ["version"], folder).decode(errors="replace")
        except ArgoError as error:
            raise Unknown(f"{path} does not work; put the program itself on PATH, not a wrapper: {error}") from None
