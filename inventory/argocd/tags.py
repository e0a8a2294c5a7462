"""Reads image tags and revisions as versions, where they are any. Each judgement is None where it cannot be made."""

import re
from typing import NamedTuple

from inventory.argocd.semver import Constraint, SemanticVersion
from inventory.caching import bounded_cache

_TAG = re.compile(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})([-+_][-+.\w]+|(?:a|b|rc|alpha|beta)[0-9]+)?", re.ASCII)
_PRERELEASE = re.compile(
    r"-?(alpha|beta|rc|pre|preview|dev|snapshot|nightly|canary|[abm](?=[0-9]{1,2}\b))\.?([0-9]{1,9})?(?![a-z0-9])"
)
_VARIANT = re.compile(r"-(?![0-9a-f]{7,}$)[a-z].*")
_DOCKER_HUB = re.compile(r"^((index\.|registry-1\.)?docker\.io/)?(library/)?")
_FIRST_YEAR = 1000
_HIGHEST = 10**10


def without_docker_hub(image: str) -> str:
    return _DOCKER_HUB.sub("", image)


@bounded_cache(2**16)
def image_parts(image: str) -> tuple[str, str, str]:
    """Splits an image into its name, without Docker Hub's prefix, its tag and its digest."""
    tagged, _, digest = without_docker_hub(image).partition("@")
    name, colon, tag = tagged.rpartition(":")
    return (name, tag, digest) if colon and "/" not in tag else (tagged, "", digest)


def image_name(image: str) -> str:
    return image_parts(image)[0]


def image_tag(image: str) -> str:
    """Returns the tag, else the digest, else `latest`, which is what an image with neither pulls."""
    _, tag, digest = image_parts(image)
    return tag or digest or (image and "latest")


class TagVersion(NamedTuple):
    numbers: tuple[int, ...]  # as written: `1.25` has two, and stands for any 1.25.x
    prerelease: str

    @property
    def is_calendar(self) -> bool:
        return self.numbers[0] >= _FIRST_YEAR

    def filled(self, number: int = 0) -> SemanticVersion:
        return SemanticVersion((*self.numbers, number, number)[:3], self.prerelease, "", "")


@bounded_cache(2**16)
def version_in(tag: str) -> TagVersion | None:
    """Reads `v1.2`, `1.25.3-alpine` or `2.0.0-rc.1`. Names, commits, dates and build numbers are no versions."""
    found = _TAG.fullmatch(tag)
    if not found:
        return None
    parts, suffix = found[1].split("."), (found[2] or "").lower()
    if len(parts) == 1 and (len(parts[0]) > 3 or (suffix and not _VARIANT.fullmatch(suffix))):
        return None
    if len(parts[0]) > 4 or (len(parts[0]) == 4 and any(re.match("0.", each) for each in parts)):
        return None
    early = _PRERELEASE.match(suffix)
    return TagVersion(tuple(map(int, parts)), f"{early[1]}.{int(early[2] or 0)}" if early else "")


def may_move(tag: str) -> bool:
    """Whether a tag is a name such as `latest`, and not a version, a digest, a commit or a build's number."""
    return version_in(tag) is None and not re.search(r"[0-9a-f]{7}|[0-9]{4}", tag)


def meets(constraint: Constraint, tag: str) -> bool | None:
    """Whether a tag is within a constraint. `1.25` is below 1.26, but whether it is below 1.25.3 is not known."""
    version = version_in(tag)
    if version is None:
        return None
    bounds = [each.numbers for each in constraint.bounds]
    schemes = {each[0] >= _FIRST_YEAR for each in bounds if any(each)}
    if schemes and version.is_calendar not in schemes:
        return None
    # The verdict can change only at a bound, so the ends of the tag's span and the bounds within it settle it.
    inside = [each for each in bounds if each[: len(version.numbers)] == version.numbers]
    near = [(*each[:at], each[at] + 1) for each in inside for at in range(len(version.numbers), 3)]
    samples = [version.filled(_HIGHEST), *(version._replace(numbers=each).filled() for each in (*inside, *near))]
    verdicts = {constraint.spans(each) for each in (version.filled(), *samples)}
    return verdicts.pop() if len(verdicts) == 1 else None


@bounded_cache(2**14)
def is_older(tag: str, other: str) -> bool | None:
    """Whether a tag is a lower version than another. Variants such as `-alpine` make no difference."""
    one, two = version_in(tag), version_in(other)
    if one is None or two is None or one.is_calendar != two.is_calendar:
        return None
    shared = min(len(one.numbers), len(two.numbers))
    if len(one.numbers) != len(two.numbers) and one.numbers[:shared] == two.numbers[:shared]:
        return None if len(one.numbers) == shared else False
    return one.filled().rank < two.filled().rank
