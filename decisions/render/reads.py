"""The files that an Application reads, and whether a change touches them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class ChangedPaths:
    """Indexes changed files by each way in which `FilesRead.paths` can name them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths, index = frozenset(paths), defaultdict(list)
        for path in self._paths:
            parts = path.split("/")
            for depth in range(len(parts) + 1):
                index["/".join(parts[:depth])].append(path)
            index["/".join([*parts[:-1], "*." + parts[-1].rpartition(".")[2]])].append(path)
        self._index = dict(index)
        self._names = frozenset(index)
        self._not_below: set[str] = set()  # names with no changed path above them; many apps ask for the same

    def _above(self, name: str) -> list[str]:
        """Finds a changed submodule or link on the way to a name. The new tree does not show one that is removed."""
        found = [each for each in accumulate(name.split("/")[:-1], "{}/{}".format) if each in self._paths]
        if not found:
            self._not_below.add(name)
        return found

    def has_any_in(self, directory: str) -> bool:
        return directory in self._names or bool(self._above(directory))

    def among(self, paths: frozenset[str]) -> list[str]:
        found = {changed for name in paths & self._names for changed in self._index[name]}
        return sorted(found.union(*map(self._above, paths - self._not_below)))


class FilesRead(NamedTuple):
    url: str  # this and the revision are as the Application or kustomization spells them
    revision: str
    # Files, and directories that count with all below them; "" is the whole repository.
    # `apps/*.yaml` is the files with that suffix directly in `apps`.
    paths: frozenset[str]
    values: frozenset[str] = frozenset()  # the files among them that its Helm options name, some as globs

    def touches(self, changed: ChangedPaths) -> list[str]:
        """Lists the changed paths that it reads."""
        return changed.among(self.paths)
