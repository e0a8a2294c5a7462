"""The objects that imports have left out. They keep the instance `partial`, and their kinds unreadable."""

from collections.abc import Collection, Mapping

from inventory.argocd.partial import REDACTED
from inventory.kube.objects import GroupKind, ObjectName
from inventory.sync.report import storable


class LeftOut:
    """Edits an instance's `left_out` in place, which maps `kind/namespace/name` to the cause."""

    def __init__(self, causes: dict[str, str]) -> None:
        self._causes = causes

    def update(
        self, kind: GroupKind, given: Collection[ObjectName], malformed: Mapping[ObjectName, str], prune: bool
    ) -> None:
        """Records a kind's malformed objects.

        One is forgotten when a valid copy is imported, or when an import with `--prune` no longer has it. One without
        a name is forgotten at the next import of its kind.
        """
        prefix = f"{kind}/"
        mended = {f"{prefix}{name}" for name in given} if self._causes else set()
        for key in [key for key in self._causes if key.startswith(prefix)]:
            if prune or key in mended or (given and key.endswith(("/", "/(encrypted)"))):
                del self._causes[key]
        self._causes.update({storable(f"{prefix}{name}"): storable(why) for name, why in malformed.items()})

    @property
    def has_redacted(self) -> bool:
        return any(cause.endswith(REDACTED) for cause in self._causes.values())

    def forget_redacted(self) -> None:
        """Forgets the redacted cluster secrets, once a cluster list has said what they hide."""
        for key in [key for key, cause in self._causes.items() if cause.endswith(REDACTED)]:
            del self._causes[key]

    def unreadable(self) -> dict[str, str]:
        """Gives the reason for each kind. It names no object, since every viewer may see it."""
        return {
            key.partition("/")[0]: f"an import left one out: {REDACTED}"
            if cause.endswith(REDACTED)
            else "an import left one out as malformed; import a valid copy of it, or all of its kind with --prune"
            for key, cause in self._causes.items()
        }
