"""A vocabulary for resource names. There can be a million, and as Python strings they would take 170 MB."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from inventory.index.columns import Column, Ints, Ranking

_END = b"\xff"  # no UTF-8 text holds this byte
_SEARCHED_AT_ONCE = 50_000


class Names(Sequence[str]):
    """Stores all names in one byte buffer, and looks them up by Python's keyed 64-bit hash.

    With a million names, a collision occurs in about one process out of thirty million.
    """

    def __init__(self) -> None:
        self._text, self._starts = Column(np.uint8), Column(np.int64)
        self._starts.extend([0])
        self._not_ascii: list[int] = []
        # The sorted hashes and the code of each; replaced together, since readers take no lock.
        self._known: tuple[Ints, Ints] = np.empty(0, np.int64), np.empty(0, np.int32)
        self._buffers = self._text.view().data, self._starts.view().data
        self._ranking = Ranking(self._bytes)

    @property
    def words(self) -> "Names":
        return self

    def __len__(self) -> int:
        return len(self._buffers[1]) - 1

    def _bytes(self, code: int) -> bytes:
        text, starts = self._buffers
        return text[starts[code] : starts[code + 1] - 1].tobytes()

    def __getitem__(self, code: Any) -> Any:
        return self._bytes(code).decode()

    def _codes(self, hashes: Ints) -> Ints:
        """Returns the code for each hash, or -1 for a new name."""
        known, codes = self._known
        if not len(known):
            return np.full(len(hashes), -1, np.int32)
        places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        return np.where(known.take(places) == hashes, codes.take(places), -1)

    def get(self, name: str, default: int) -> int:
        code = int(self._codes(np.array([hash(name)]))[0])
        return default if code < 0 else code

    def encode(self, words: Iterable[str]) -> Ints:
        names = list(words)
        hashes, first, distinct = np.unique(
            np.fromiter(map(hash, names), np.int64), return_index=True, return_inverse=True
        )
        codes = self._codes(hashes)
        if len(new := np.flatnonzero(codes < 0)):
            codes[new] = np.arange(len(self), len(self) + len(new))
            self._append([names[at] for at in first.take(new).tolist()])
            known, known_codes = self._known
            places = np.searchsorted(known, hashes[new])
            self._known = np.insert(known, places, hashes[new]), np.insert(known_codes, places, codes[new])
        return codes.take(distinct)

    def _append(self, names: list[str]) -> None:
        joined = np.frombuffer(_END.join(map(str.encode, names)) + _END, np.uint8)
        if not "".join(names).isascii():
            self._not_ascii += [code for code, name in enumerate(names, len(self)) if not name.isascii()]
        self._starts.extend(len(self._text) + np.flatnonzero(joined == _END[0]) + 1)
        self._text.extend(joined)
        self._buffers = self._text.view().data, self._starts.view().data

    def ranks(self) -> Ints:
        return self._ranking.of_first(len(self))

    def lengths(self, size: int) -> Ints:
        return np.diff(self._starts.view()[: size + 1]) - 1

    def positions_of(self, part: str, size: int) -> Ints:
        """Finds `part` in each of the first `size` names, in lower case. Gives its first position, or -1."""
        found = np.full(size, -1, np.int32)
        for codes, positions in self._occurrences(part.encode(), size) if part.isascii() else ():
            found[codes[::-1]] = positions[::-1]
        for code in self._not_ascii:
            if code < size:
                found[code] = self[code].lower().find(part)
        return found

    def _occurrences(self, part: bytes, size: int) -> Iterator[tuple[Ints, Ints]]:
        for first in range(0, size, _SEARCHED_AT_ONCE):
            starts = self._starts.view()[first : min(first + _SEARCHED_AT_ONCE, size) + 1]
            text = np.frombuffer(self._text.view()[starts[0] : starts[-1]].tobytes().lower(), np.uint8)
            places = np.flatnonzero(text == part[0])
            for offset, byte in enumerate(part[1:], start=1):
                # No match runs over the end of a name, so none runs over the end of the text.
                places = places[text.take(places + offset) == byte]
            owners = np.searchsorted(starts, places + starts[0], side="right") - 1
            yield owners + first, places + starts[0] - starts.take(owners)
