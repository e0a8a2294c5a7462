"""Versions and constraints for the engines, which need to tell Argo CD's errors from argoview's limits."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from decisions.base.errors import ArgoError, LimitExceeded
from inventory.argocd import semver


class Version(semver.SemanticVersion):
    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return super().parse(text)
        except ValueError as error:
            raise ArgoError(str(error)) from None


def satisfies(constraint: str, version: str) -> bool:
    """Tells whether a version meets a constraint. A prerelease only meets an alternative that names one."""
    try:
        return semver.Constraint(constraint).admits(Version.parse(version))
    except semver.ConstraintTooLong as error:
        raise LimitExceeded(str(error)) from None
    except ValueError as error:
        raise ArgoError(str(error)) from None


def newest(versions: Iterable[str], constraint: str) -> str | None:
    """Finds the highest version that meets a constraint. What cannot be parsed is passed over."""
    admitted = []
    for version in versions:
        with suppress(ArgoError):
            if satisfies(constraint, version):
                admitted.append(version)
    return max(admitted, key=lambda version: Version.parse(version).rank, default=None)
