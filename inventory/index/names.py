"""A vocabulary for resource names. There can be a million, and as Python strings they would take 170 MB."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from inventory.index.columns import Bools, Ints, Ranking, renumbering
from inventory.index.texts import END, Texts

_SEARCHED_AT_ONCE = 20_000
_DECODED_AT_ONCE = 1000
_LOWER_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)
# A name in lower-case ASCII, as nearly all in Kubernetes are, can be searched as it is stored.
_IS_PLAIN = np.array([byte == END[0] or (byte < 128 and not chr(byte).isupper()) for byte in range(256)])
MOST_RECENT = 20_000


def _hashes(names: Sequence[bytes]) -> Ints:
    """Unlike Python's own hashes, these are the same in every process, and so can be saved."""
    high, low = (np.fromiter(map(each, names), np.uint32, len(names)) for each in (zlib.crc32, zlib.adler32))
    return (high.astype(np.int64) << 31) ^ low


class Names(Sequence[str]):
    """Stores all names in one run of bytes, and looks them up by their hashes.

    Different names can have one hash, so each hit is compared with the stored text. A name whose hash is taken stays
    in a plain dict. So do the latest names, since inserting into the sorted hashes copies them all.
    """

    def __init__(self) -> None:
        self._texts = Texts()
        self._unusual: list[int] = []  # the codes of the names that are not plain
        # The sorted hashes, the code of each, and the names that are not among them; replaced together.
        self._known: tuple[Ints, Ints, dict[bytes, int]] = np.empty(0, np.int64), np.empty(0, np.int32), {}
        self._collided = 0
        self._ranking = Ranking()

    def __getstate__(self) -> dict[str, Any]:
        self.ranks()  # sorting takes a second, which a saved index should spare
        if len(self._known[2]) > self._collided:
            self._hash_recent()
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

    def _codes(self, names: Sequence[bytes]) -> Ints:
        """Returns the code of each name, or -1 for a new one."""
        known, known_codes, recent = self._known
        codes = np.array([recent.get(name, -1) for name in names], np.int32)
        if len(known):
            hashes = _hashes(names)
            places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
            hits = np.flatnonzero((known.take(places) == hashes) & (codes < 0))
            found, texts = known_codes.take(places[hits]), [names[at] for at in hits.tolist()]
            stored = self._texts.joined(found)
            if stored != END.join([*texts, b""]):
                found = np.where(
                    [one == other for one, other in zip(stored.split(END), texts, strict=False)], found, -1
                )
            codes[hits] = found
        return codes

    def get(self, name: str, default: int) -> int:
        code = int(self._codes([name.encode(errors="surrogatepass")])[0])
        return default if code < 0 else code

    def encode(self, words: Iterable[str]) -> Ints:
        names = list(map(str.encode, words))
        codes = self._codes(names)
        if missing := [names[at] for at in np.flatnonzero(codes < 0).tolist()]:
            new = {name: code for code, name in enumerate(dict.fromkeys(missing), len(self))}
            if not _IS_PLAIN.take(np.frombuffer(b"".join(new), np.uint8)).all():
                self._unusual += [code for name, code in new.items() if not name.isascii() or name != name.lower()]
            self._texts.extend(list(new))
            self._known[2].update(new)
            codes[codes < 0] = [new[name] for name in missing]
            if len(self._known[2]) - self._collided > MOST_RECENT:
                self._hash_recent()
        return codes

    def decode(self, codes: Ints) -> list[str]:
        # In pieces, since gathering takes 12 bytes for each byte of text.
        pieces = (codes[start : start + _DECODED_AT_ONCE] for start in range(0, len(codes), _DECODED_AT_ONCE))
        return [name.decode() for piece in pieces for name in self._texts.joined(piece).split(END)[:-1]]

    def _hash_recent(self) -> None:
        known, known_codes, recent = self._known
        names = list(recent)
        hashes, first = np.unique(_hashes(names), return_index=True)
        places = np.searchsorted(known, hashes)
        is_free = known.take(places, mode="clip") != hashes if len(known) else np.ones(len(hashes), bool)
        moved, stays = first[is_free], np.ones(len(names), bool)
        stays[moved] = False
        self._known = (
            np.insert(known, places[is_free], hashes[is_free]),
            np.insert(known_codes, places[is_free], np.fromiter(recent.values(), np.int32)[moved]),
            {names[at]: recent[names[at]] for at in np.flatnonzero(stays).tolist()},
        )
        self._collided = len(self._known[2])

    def kept(self, used: Bools) -> "Names":
        names, new_codes, (known, known_codes, recent) = Names(), renumbering(used), self._known
        names._texts, names._ranking, stays = self._texts.kept(used), self._ranking.kept(used), used[known_codes]
        names._unusual = [int(new_codes[code]) for code in self._unusual if used[code]]
        still_recent = {name: int(new_codes[code]) for name, code in recent.items() if used[code]}
        names._known = known[stays], new_codes[known_codes[stays]], still_recent
        return names

    def lines(self, start: int, stop: int) -> bytes:
        """Returns the names with these codes as UTF-8, with a newline after each."""
        starts = self._texts.starts
        return self._texts.run[starts[start] : starts[stop]].tobytes().replace(END, b"\n")

    def ranks(self) -> Ints:
        total = len(self)
        starts, run = self._texts.starts.data, self._texts.run.data
        return self._ranking.of_first(total, lambda code: run[starts[code] : starts[code + 1] - 1].tobytes())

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
        starts, kept = self._texts.starts.take(codes), codes
        for offset, byte in enumerate(part.encode()):
            # `END` equals no byte of `part`, so no comparison leaves its name.
            is_same = _LOWER_CASE.take(self._texts.run.take(starts + offset)) == byte
            starts, kept = starts[is_same], kept[is_same]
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
