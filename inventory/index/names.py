"""A vocabulary for resource names. There can be a million, and as Python strings they would take 170 MB."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np

from inventory.index.columns import Bools, Ints, Ranking, in_pieces, renumbering
from inventory.index.texts import END, Texts

_SEARCHED_AT_ONCE = 20_000
_DECODED_AT_ONCE = 1000
_LOWER_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)
MOST_RECENT = 50_000


def _hashes(names: Sequence[bytes]) -> Ints:
    """Unlike Python's own hashes, these are the same in every process, and so can be saved."""
    high, low = (np.fromiter(map(each, names), np.uint32, len(names)) for each in (zlib.crc32, zlib.adler32))
    return (high.astype(np.int64) << 31) ^ low


def _is_plain(text: bytes) -> bool:
    """A name in lower-case ASCII, as nearly all in Kubernetes are, can be searched as it is stored."""
    return text.isascii() and text == text.lower()


class _Hashed(NamedTuple):
    """Sorted hashes, and the code of each."""

    hashes: Ints = np.empty(0, np.int64)
    codes: Ints = np.empty(0, np.int32)

    def find(self, hashes: Ints) -> Ints:
        """Returns the code of each hash, or -1. Sorted ones are found several times faster."""
        if not len(self.hashes):
            return np.full(len(hashes), -1, np.int32)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return np.where(self.hashes.take(places) == hashes, self.codes.take(places), -1)

    def merged(self, other: "_Hashed") -> "_Hashed":
        places = np.searchsorted(self.hashes, other.hashes)
        return _Hashed(np.insert(self.hashes, places, other.hashes), np.insert(self.codes, places, other.codes))

    def kept(self, used: Bools) -> "_Hashed":
        stays = used[self.codes]
        return _Hashed(self.hashes[stays], renumbering(used)[self.codes[stays]])


class Names(Sequence[str]):
    """Stores all names in one run of bytes, and looks them up by their hashes.

    Different names can have one hash, so each hit is compared with the stored text. A name whose hash is taken is
    kept in a plain dict. The latest hashes are kept apart from the others, since inserting copies them all.
    """

    def __init__(self) -> None:
        self._texts = Texts()
        self._unusual: list[int] = []  # the codes of the names that are not plain
        self._hashed = _Hashed(), _Hashed()  # the older and the latest; replaced together
        self._collided: dict[bytes, int] = {}
        self._ranking = Ranking()

    def __getstate__(self) -> dict[str, Any]:
        self.ranks()  # sorting takes a second, which a saved index should spare
        return vars(self)

    @property
    def words(self) -> "Names":
        return self

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, code: Any) -> Any:
        if code >= len(self):
            raise IndexError(code)
        return self._texts.at(code).decode()

    def _holders(self, hashes: Ints) -> Ints:
        """Returns the code of the name that holds each hash, or -1."""
        order, (older, latest) = np.argsort(hashes), self._hashed
        codes, ascending = np.empty(len(hashes), np.int32), hashes.take(order)
        codes[order] = np.maximum(older.find(ascending), latest.find(ascending))
        return codes

    def _codes(self, names: Sequence[bytes], holders: Ints) -> Ints:
        """Returns the code of each name, or -1 for a new one."""
        codes, is_hit = holders.copy(), holders >= 0
        stored, asked = self._texts.joined(holders[is_hit]), list(compress(names, is_hit.tolist()))
        if stored != END.join([*asked, b""]):
            is_same = [one == other for one, other in zip(stored.split(END), asked, strict=False)]
            codes[is_hit] = np.where(is_same, holders[is_hit], -1)
        if self._collided:
            codes = np.maximum(codes, np.array([self._collided.get(name, -1) for name in names], np.int32))
        return codes

    def get(self, name: str, default: int) -> int:
        names = [name.encode(errors="surrogatepass")]
        code = int(self._codes(names, self._holders(_hashes(names)))[0])
        return default if code < 0 else code

    def encode(self, words: Iterable[str]) -> Ints:
        names = list(map(str.encode, words))
        hashes = _hashes(names)
        holders = self._holders(hashes)
        codes = self._codes(names, holders)
        if (is_new := codes < 0).any():
            missing = list(compress(names, is_new.tolist()))
            first = len(self)
            new = dict(zip(dict.fromkeys(missing), count(first)))
            codes[is_new] = np.fromiter(map(new.__getitem__, missing), np.int32, len(missing))
            if not _is_plain(b"".join(new)):
                self._unusual += [code for name, code in new.items() if not _is_plain(name)]
            self._texts.extend(list(new))
            is_free = is_new & (holders < 0)
            free, places = np.unique(hashes[is_free], return_index=True)
            self._note(_Hashed(free, codes[is_free].take(places)), new)
        return codes

    def _note(self, hashed: _Hashed, names: dict[bytes, int]) -> None:
        """Makes new names and their codes known. `hashed` has those whose hash was free."""
        if len(hashed.codes) < len(names):
            held = set(hashed.codes.tolist())
            self._collided |= {name: code for name, code in names.items() if code not in held}
        older, latest = self._hashed[0], self._hashed[1].merged(hashed)
        self._hashed = (older.merged(latest), _Hashed()) if len(latest.codes) > MOST_RECENT else (older, latest)

    def decode(self, codes: Ints) -> list[str]:
        # In pieces, since gathering takes 12 bytes for each byte of text.
        texts = (self._texts.joined(codes[piece]) for piece in in_pieces(len(codes), _DECODED_AT_ONCE))
        return [name.decode() for text in texts for name in text.split(END)[:-1]]

    def kept(self, used: Bools) -> "Names":
        names, new_codes, (older, latest) = Names(), renumbering(used), self._hashed
        names._texts, names._ranking = self._texts.kept(used), self._ranking.kept(used)
        names._unusual = [int(new_codes[code]) for code in self._unusual if used[code]]
        names._hashed = older.kept(used), latest.kept(used)
        names._collided = {name: int(new_codes[code]) for name, code in self._collided.items() if used[code]}
        return names

    def lines(self, start: int, stop: int) -> bytes:
        """Returns the names with these codes as UTF-8, with a newline after each."""
        starts = self._texts.starts
        return self._texts.run[starts[start] : starts[stop]].tobytes().replace(END, b"\n")

    def ranks(self) -> Ints:
        total = len(self)
        starts, run = self._texts.starts.data, self._texts.run.data
        return self._ranking.of_first(
            total, lambda code: run[starts[code] : starts[code + 1] - 1].tobytes(), lambda: self._texts.first(total)
        )

    def lengths(self, codes: Ints) -> Ints:
        starts = self._texts.starts
        return starts.take(codes + 1) - starts.take(codes) - 1

    def containing(self, part: str, size: int) -> Bools:
        found = np.zeros(size, bool)
        for first in range(0, size if part.isascii() else 0, _SEARCHED_AT_ONCE):
            starts = self._texts.starts[first : min(first + _SEARCHED_AT_ONCE, size) + 1]
            _mark_containing(self._texts.run[starts[0] : starts[-1]], starts - starts[0], part.encode(), found[first:])
        for code in self._unusual:
            if code < size:
                found[code] = part in self[code].lower()
        return found

    def starting_with(self, part: str, codes: Ints) -> Ints:
        starts, run = self._texts.starts, self._texts.run

        def starting(some: Ints) -> Ints:
            for offset, byte in enumerate(part.encode()):
                # `END` equals no byte of `part`, so no comparison leaves its name.
                some = some[run.take(starts.take(some) + offset) == byte]
            return some

        kept = np.concatenate([codes[:0], *(starting(codes[piece]) for piece in in_pieces(len(codes)))])
        unusual = np.intersect1d(codes, self._unusual).tolist() if self._unusual else []
        others = [code for code in unusual if self[code].lower().startswith(part)]
        return np.union1d(kept, others) if others else kept

    def resembling(self, name: str, size: int) -> Bools:
        """Marks those of the first `size` names that differ from `name` only in case and in two adjacent bytes."""
        wanted, text = name.encode(errors="replace").lower(), self._texts.run
        lengths = np.diff(self._texts.starts[: size + 1]) - 1
        codes = np.flatnonzero(np.abs(lengths - len(wanted)) <= 2)
        starts, lengths = self._texts.starts[codes], lengths[codes]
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


def _mark_containing(run: Ints, starts: Ints, part: bytes, found: Bools) -> None:
    """Marks the texts of a run that hold `part`. No match can pass the `END` of a text."""
    is_match = run == part[0]
    if len(part) > 1:
        is_match[:-1] &= run[1:] == part[1]
    if len(part) <= 2 and np.count_nonzero(is_match) > len(starts) // 2:
        found[: len(starts) - 1] = np.logical_or.reduceat(is_match, starts[:-1])
        return
    places = np.flatnonzero(is_match)
    for offset, byte in enumerate(part[2:], start=2):
        places = places[run.take(places + offset) == byte]
    found[np.searchsorted(starts, places, side="right") - 1] = True
