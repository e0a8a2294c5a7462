"""Append-only, dictionary-encoded columns. Existing values never change, so readers need no lock and no copy."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import compress, count, islice, pairwise, repeat, starmap
from operator import contains
from pickle import PickleBuffer
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from inventory.index.memory import set_aside

Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
T = TypeVar("T", bound=np.generic)


# Arrays this long stay in the processor's cache and need no fresh pages, so long ones are worked on in pieces.
PIECE_ROWS = 2**15
_COMPARED_ONE_BY_ONE = 4  # so few comparisons are quicker than looking up each row
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


def microseconds(moment: datetime) -> int:
    """A time as a column holds it."""
    return (moment - _EPOCH) // _MICROSECOND


def moment_of(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def in_pieces(length: int, size: int = 0) -> Iterator[slice]:
    """Splits positions into runs of `size`, or else of `PIECE_ROWS`."""
    return starmap(slice, pairwise([*range(0, length, size or PIECE_ROWS), length]))


def inverse(order: Ints) -> Ints:
    """For a permutation, the position of each of its values."""
    positions = np.empty(len(order), np.int32)
    for piece in in_pieces(len(order)):
        positions[order[piece].astype(np.intp)] = np.arange(piece.start, piece.stop, dtype=np.int32)
    return positions


def renumbering(kept: Bools) -> Ints:
    """For each marked position, its new one once the others are dropped."""
    return np.cumsum(kept, dtype=np.int32) - 1


def resized(values: NDArray[Any], length: int) -> NDArray[Any]:
    """Cuts an array, or fills it up with zeros, so that the slots of two states of a table can be compared."""
    return values[:length] if length <= len(values) else np.pad(values, (0, length - len(values)))


class Ranking:
    """Each word's position in sorted order. A few new words are inserted, since sorting a million takes a second."""

    def __init__(self, order: Ints | None = None) -> None:
        self._lock = threading.Lock()
        self._order: Ints = np.empty(0, np.int32) if order is None else order
        self._ranks: Ints = self._order[:0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Ranking, (self._order,)

    def kept(self, used: Bools) -> "Ranking":
        """The ranking of only the marked words, once they are renumbered."""
        with self._lock:
            order = self._order[self._order < len(used)]
        return Ranking(renumbering(used)[order[used[order]]])

    def of_first(self, total: int, word: Callable[[int], Any], words: Callable[[], Sequence[Any]]) -> Ints:
        """`word` gives one word by its code, and `words` all at once."""
        with self._lock:
            known = len(self._order)
            if total - known > known // 20:
                self._order = np.array(sorted(range(total), key=words().__getitem__), np.int32)
            elif total > known:
                new, old = sorted(range(known, total), key=word), self._order.data
                self._order = np.insert(self._order, [bisect_left(old, word(each), key=word) for each in new], new)
            if len(self._ranks) < len(self._order):
                self._ranks = inverse(self._order)
            return self._ranks


class Words(Protocol):
    """A dictionary encoding: gives each distinct value (a "word") a small integer (its "code")."""

    @property
    def words(self) -> Sequence[Any]: ...

    def __len__(self) -> int: ...

    def get(self, word: Any, default: int, /) -> int: ...

    def encode(self, words: Iterable[Any]) -> Ints: ...

    def decode(self, codes: Ints) -> list[Any]: ...

    def kept(self, used: Bools) -> "Words":
        """Only the marked words, in their order."""

    def ranks(self) -> Ints: ...

    def lengths(self, codes: Ints) -> Ints: ...

    def containing(self, part: str, size: int) -> Bools:
        """Marks those of the first `size` words that, in lower case, hold `part`."""

    def starting_with(self, part: str, codes: Ints) -> Ints:
        """Keeps the codes of the words that, in lower case, start with `part`."""


class Vocabulary(dict[Any, int]):
    """The `Words` for any hashable values. Looking up a new word adds it."""

    def __init__(self, words: Iterable[Any] = (), ranking: Ranking | None = None) -> None:
        self.words: list[Any] = list(words)
        super().__init__(zip(self.words, count()))
        self._ranking = ranking or Ranking()
        self.derivations: dict[str, Derivation] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.words, self._ranking)

    def __missing__(self, word: Any) -> int:
        code = len(self.words)
        self.words.append(word)
        self[word] = code
        return code

    def encode(self, words: Iterable[Any]) -> Ints:
        return np.fromiter(map(self.__getitem__, words), np.int32)

    def decode(self, codes: Ints) -> list[Any]:
        return list(map(self.words.__getitem__, codes.tolist()))

    def kept(self, used: Bools) -> "Vocabulary":
        return Vocabulary(compress(self.words, used.tolist()), self._ranking.kept(used))

    def ranks(self) -> Ints:
        return self._ranking.of_first(len(self.words), self.words.__getitem__, lambda: self.words)

    def lengths(self, codes: Ints) -> Ints:
        return np.fromiter(map(len, map(self.words.__getitem__, codes.tolist())), np.int32, len(codes))

    def containing(self, part: str, size: int) -> Bools:
        return np.fromiter(map(contains, map(str.lower, self.words), repeat(part)), bool, size)

    def starting_with(self, part: str, codes: Ints) -> Ints:
        words = map(str.lower, map(self.words.__getitem__, codes.tolist()))
        return codes[np.fromiter(map(str.startswith, words, repeat(part)), bool, len(codes))]


class Derivation:
    """What a function makes of each word of a vocabulary. It is kept, so after a change only new words are mapped."""

    def __init__(self, stamp: object = None) -> None:
        self.stamp, self.vocabulary = stamp, Vocabulary()
        self._lock, self._mapping = threading.Lock(), Column()

    def mapping(self, words: Sequence[Any], size: int, function: Callable[[Any], Any]) -> Ints:
        with self._lock:
            if len(self._mapping) < size:
                self._mapping.extend(self.vocabulary.encode(map(function, words[len(self._mapping) : size])))
            return self._mapping.view()[:size]


class Column:
    """A growable array of integers."""

    def __init__(self, dtype: type[np.integer[Any]] = np.int32, values: Ints | Sequence[int] = ()) -> None:
        self._values: Ints = np.empty(16, dtype)
        self._length = 0
        self.extend(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Column.over, (PickleBuffer(self.view().data), self._values.dtype, self._length)

    @staticmethod
    def over(buffer: Any, dtype: np.dtype[Any], length: int) -> "Column":
        """A column of the first values in a buffer, with no copy. It grows into the rest."""
        column = Column()
        column._values, column._length = np.frombuffer(buffer, dtype), length
        return column

    @staticmethod
    def compacted(values: Ints) -> "Column":
        return Column.over(set_aside(values), values.dtype, len(values))

    def __len__(self) -> int:
        return self._length

    def extend(self, values: Ints | Sequence[int]) -> None:
        end = self._length + len(values)
        if end > len(self._values):
            grown = np.empty(end + end // 2, self._values.dtype)
            grown[: self._length] = self.view()
            self._values = grown
        self._values[self._length : end] = values
        self._length = end

    def view(self) -> Ints:
        return self._values[: self._length]

    def kept(self, rows: Bools) -> "Column":
        return Column.compacted(self.view()[rows])


@dataclass(frozen=True)
class Dimension:
    """One value for each row of some part of a frame, as a code into a vocabulary."""

    part: str  # entries, resources, labels, images, conditions or sources
    base: Ints
    vocabulary: Words
    size: int  # the words that this frame knows; the vocabulary may have grown since
    mapping: Ints | None = None  # from `base` to the vocabulary's codes, where the value is derived

    @property
    def words(self) -> list[Any]:
        return list(islice(self.vocabulary.words, self.size))

    def codes(self, rows: Ints) -> Ints:
        base = look_up(self.base, rows)
        return base if self.mapping is None else look_up(self.mapping, base)

    def values(self, rows: Ints) -> list[Any]:
        return self.vocabulary.decode(self.codes(rows))

    def ranks(self, rows: Ints) -> tuple[Ints, int]:
        """Returns numbers that sort as the rows' values do, and an exclusive upper bound on them."""
        ranks = self.vocabulary.ranks()
        by_base = ranks if self.mapping is None else ranks.take(self.mapping)
        return look_up(by_base, look_up(self.base, rows)), max(len(ranks), 1)

    def having(self, wanted: Bools) -> Bools:
        """Marks the rows whose word is marked in `wanted`, which is indexed by code."""
        by_base = wanted if self.mapping is None else wanted.take(self.mapping)
        marked = np.flatnonzero(by_base)
        if not 0 < len(marked) <= _COMPARED_ONE_BY_ONE:
            return look_up(by_base, self.base) if len(marked) else np.zeros(len(self.base), bool)
        found: Bools = reduce(np.logical_or, (self.base == code for code in marked.tolist()))
        return found

    def where(self, test: Callable[[Any], object]) -> Bools:
        """Marks the rows whose value passes the test, which runs once for each distinct value."""
        return self.having(np.fromiter(map(test, self.words), bool, self.size))

    def among(self, words: Iterable[Any]) -> Bools:
        """Marks the rows whose value is one of these."""
        wanted = np.zeros(self.size, bool)
        wanted[[code for word in words if (code := self.vocabulary.get(word, self.size)) < self.size]] = True
        return self.having(wanted)

    def derive(self, function: Callable[[Any], Any], name: str = "", stamp: object = None) -> "Dimension":
        """Maps each distinct value through a function, without copying the rows.

        With a name the result is kept, for as long as the stamp stays the same.
        """
        kept = self.vocabulary.derivations if name and isinstance(self.vocabulary, Vocabulary) else {}
        derivation = kept.get(name)
        if derivation is None or derivation.stamp != stamp:
            derivation = kept[name] = Derivation(stamp)
        mapping = derivation.mapping(self.vocabulary.words, self.size, function)
        composed = mapping if self.mapping is None else mapping.take(self.mapping)
        return Dimension(self.part, self.base, derivation.vocabulary, int(mapping.max(initial=-1)) + 1, composed)


class CodedColumn:
    def __init__(self, part: str, vocabulary: Words) -> None:
        self._part, self._codes, self._vocabulary = part, Column(), vocabulary

    def extend(self, words: Iterable[Any]) -> None:
        self._codes.extend(self._vocabulary.encode(words))

    def view(self) -> Dimension:
        return Dimension(self._part, self._codes.view(), self._vocabulary, len(self._vocabulary))

    def kept(self, rows: Bools) -> "CodedColumn":
        """A column of only these rows, and only the words that they use."""
        codes, used = self._codes.view()[rows], np.zeros(len(self._vocabulary), bool)
        used[codes] = True
        column = CodedColumn(self._part, self._vocabulary.kept(used))
        column._codes = Column.compacted(look_up(renumbering(used), codes))
        return column


def spans(starts: Ints, sizes: Ints) -> Ints:
    """Concatenates `range(start, start + size)` for each start and size."""
    found = np.repeat(starts - (np.cumsum(sizes, dtype=np.int32) - sizes), sizes)
    found += np.arange(len(found), dtype=np.int32)
    return found


def is_run_start(values: Ints) -> Bools:
    """For each value, whether it differs from the one before."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def run_starts(values: Ints) -> Ints:
    return np.flatnonzero(is_run_start(values))


def pieces(sizes: Ints) -> Iterator[slice]:
    """Splits items into runs whose sizes add up to about `PIECE_ROWS`."""
    ends = np.cumsum(sizes)
    cuts = np.searchsorted(ends, np.arange(PIECE_ROWS, ends[-1] if len(ends) else 0, PIECE_ROWS)).tolist()
    return starmap(slice, pairwise([0, *cuts, len(sizes)]))


def count_codes(codes: Ints, size: int) -> Ints:
    """Returns how often each code below `size` occurs."""
    counts: NDArray[Any] = np.zeros(size, np.int32 if size > PIECE_ROWS else np.int64)
    for piece in in_pieces(len(codes)):
        if size > PIECE_ROWS:
            np.add.at(counts, codes[piece].astype(np.intp), np.int32(1))
        else:
            counts += np.bincount(codes[piece], minlength=size)
    return counts


def look_up(values: NDArray[T], places: Ints) -> NDArray[T]:
    """`values[places]`, twice as fast. A single `take` would first copy all the narrow places into wide ones."""
    if len(places) <= PIECE_ROWS:
        return values.take(places)
    found = np.empty(len(places), values.dtype)
    for piece in in_pieces(len(places)):
        found[piece] = values.take(places[piece])
    return found
