"""A vocabulary for resource names. There can be a million, and as Python strings they would take 170 MB."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from inventory.index.columns import Bools, Column, Ints, Ranking, spans

_END = b"\xff"  # no UTF-8 text holds this byte
_SEARCHED_AT_ONCE = 50_000
_LOWER_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)


class Names(Sequence[str]):
    """Stores all names in one byte buffer, and looks them up by Python's keyed 64-bit hash.

    Different names can have one hash, as `ab` and `扡` always do. So each hit is compared with the stored text, and a
    name whose hash is taken is kept in a plain dict.
    """

    def __init__(self) -> None:
        self._text, self._starts = Column(np.uint8), Column(np.int64)
        self._starts.extend([0])
        self._not_ascii: list[int] = []
        self._collided: dict[str, int] = {}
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
        return code if code >= 0 and self[code] == name else self._collided.get(name, default)

    def encode(self, words: Iterable[str]) -> Ints:
        names = list(words)
        hashes, first, distinct = np.unique(
            np.fromiter(map(hash, names), np.int64), return_index=True, return_inverse=True
        )
        codes = self._codes(hashes)
        old = np.sort(first[codes >= 0])
        is_exact = len(set(names)) == len(hashes) and self._are(
            codes[distinct[old]], [names[at] for at in old.tolist()]
        )
        if len(new := np.flatnonzero(codes < 0)):
            codes[new] = np.arange(len(self), len(self) + len(new))
            self._append([names[at] for at in first.take(new).tolist()])
            known, known_codes = self._known
            places = np.searchsorted(known, hashes[new])
            self._known = np.insert(known, places, hashes[new]), np.insert(known_codes, places, codes[new])
        found = codes.take(distinct)
        return found if is_exact else np.array(list(map(self._exact_code, names, found.tolist())), np.int32)

    def _are(self, codes: Ints, names: list[str]) -> bool:
        """Whether these codes stand for these names."""
        starts = self._starts.view()
        stored = self._text.view().take(spans(starts[codes], starts[codes + 1] - starts[codes]))
        return stored.tobytes() == _END.join([*map(str.encode, names), b""])

    def _exact_code(self, name: str, code_of_hash: int) -> int:
        if self[code_of_hash] == name:
            return code_of_hash
        if name not in self._collided:
            self._append([name])
            self._collided[name] = len(self) - 1
        return self._collided[name]

    def _append(self, names: list[str]) -> None:
        joined = np.frombuffer(_END.join(map(str.encode, names)) + _END, np.uint8)
        if not "".join(names).isascii():
            self._not_ascii += [code for code, name in enumerate(names, len(self)) if not name.isascii()]
        self._starts.extend(len(self._text) + np.flatnonzero(joined == _END[0]) + 1)
        self._text.extend(joined)
        self._buffers = self._text.view().data, self._starts.view().data

    def ranks(self) -> Ints:
        return self._ranking.of_first(len(self))

    def lines(self, start: int, stop: int) -> bytes:
        """Returns the names with these codes as UTF-8, with a newline after each."""
        text, starts = self._buffers
        return text[starts[start] : starts[stop]].tobytes().replace(_END, b"\n")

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

    def resembling(self, name: str, size: int) -> Bools:
        """Marks those of the first `size` names that differ from `name` only in case and in two adjacent bytes."""
        wanted, text, lengths = name.encode(errors="replace").lower(), self._text.view(), self.lengths(size)
        codes = np.flatnonzero(np.abs(lengths - len(wanted)) <= 2)
        starts, lengths = self._starts.view()[codes], lengths[codes]
        shared = np.zeros(len(codes), np.int32)
        for places, step in ((starts, 1), (starts + lengths - 1, -1)):
            left = np.arange(len(codes))
            # The byte between two names equals none of `wanted`, so no comparison leaves its name.
            for offset, byte in enumerate(wanted[::step]):
                left = left[_LOWER_CASE[text[places[left] + step * offset]] == byte]
                shared[left] += 1
        found = np.zeros(size, bool)
        found[codes[shared >= np.maximum(lengths, len(wanted)) - 2]] = True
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
