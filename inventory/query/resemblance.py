"""Finds the words that someone may have meant by a filter's value."""

import heapq
import re
from collections.abc import Callable, Iterable

from inventory.argocd.repositories import address_key
from inventory.argocd.tags import image_parts

MOST_SUGGESTED = 3
_SHORT = 6

# Makes, from a value, the function that says how far a word is from it: lower is closer, and None is not close.
Measure = Callable[[str], Callable[[str], int | None]]


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


def _typo_size(value: str, word: str) -> int | None:
    """Returns how many adjacent characters differ: up to two, but in a short value only one, or two swapped."""
    if abs(len(value) - len(word)) > 2:
        return None
    half = max(len(value) // 2 - 1, 0)
    if not (word.startswith(value[:half]) or word.endswith(value[len(value) - half :])):
        return None
    start = _shared_start(value, word)
    end = _shared_start(value[start:][::-1], word[start:][::-1])
    written, meant = value[start : len(value) - end], word[start : len(word) - end]
    size = max(len(written), len(meant))
    allowed = 0 if len(value) < 3 else 2 if len(value) >= _SHORT or written == meant[::-1] else 1
    return size if size <= allowed else None


def _path_distance(value: str, word: str) -> int | None:
    if word.endswith(f"/{value}") or value.endswith(f"/{word}"):
        return 1
    return _typo_size(value, word)


def by_spelling(value: str) -> Callable[[str], int | None]:
    """Measures letter case, a typo, and a prefix such as `app.kubernetes.io/` that only one of the two has."""
    lowered = value.lower()
    return lambda word: _path_distance(lowered, word.lower())


def by_kind(value: str) -> Callable[[str], int | None]:
    """Measures as `by_spelling` does, and also reads kubectl's `networkpolicies.networking.k8s.io`."""
    return by_spelling(re.sub(r"ies$", "y", value.partition(".")[0]))


def by_word_start(value: str) -> Callable[[str], int | None]:
    """Measures as `by_spelling` does, and `prod` is close to `production` too."""
    lowered, spelled = value.lower(), by_spelling(value)

    def distance(word: str) -> int | None:
        shorter, longer = sorted((lowered, word.lower()), key=len)
        return 1 if len(shorter) >= 3 and shorter != longer and longer.startswith(shorter) else spelled(word)

    return distance


def by_revision(value: str) -> Callable[[str], int | None]:
    """Measures as `by_spelling` does, and also finds a version or a commit by its start."""
    start, spelled = value.lower().removeprefix("v"), by_spelling(value)
    return lambda word: 0 if start and word.lower().removeprefix("v").startswith(start) else spelled(word)


def by_address(value: str) -> Callable[[str], int | None]:
    """Measures URLs without their scheme, user and port."""

    def path(url: str) -> str:
        return re.sub(r"^[a-z+]+://|:\d+(?=/|$)", "", address_key(url))

    wanted = path(value)
    return lambda word: _path_distance(wanted, path(word))


def by_image(value: str) -> Callable[[str], int | None]:
    """Measures an image's name, in any registry or inside a longer one. Tags that start as given come first."""
    name, tag, _ = image_parts(value.lower())
    inside = re.compile(rf"(^|[/_-]){re.escape(name)}($|[/_-])")

    def distance(word: str) -> int | None:
        other_name, other_tag, _ = image_parts(word.lower())
        apart = _path_distance(name, other_name)
        if apart is None and "/" in name and name.rpartition("/")[2] == other_name.rpartition("/")[2]:
            apart = 3
        if apart is None and inside.search(other_name):
            apart = 3
        if apart is None:
            return None
        return apart if other_tag.removeprefix("v").startswith(tag.removeprefix("v")) else apart + 4

    return distance


def closest(value: str, words: Iterable[str], measure: Measure = by_spelling) -> list[str]:
    """Returns the few words that are closest to the value, if any is close."""
    distance = measure(value)
    near = ((apart, word) for word in set(words) if word and (apart := distance(word)) is not None)
    return [word for _, word in heapq.nsmallest(MOST_SUGGESTED, near)]
