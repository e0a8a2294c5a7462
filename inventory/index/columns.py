"""Append-only, dictionary-encoded columns. Existing values never change, so readers need no lock and no copy."""

import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, Protocol

import numpy as np
import orjson
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


def microseconds(moment: datetime) -> int:
    """A time as a column holds it."""
    return (moment - _EPOCH) // _MICROSECOND


def moment_of(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def inverse(order: Ints) -> Ints:
    """For a permutation, the position of each of its values."""
    positions = np.empty(len(order), np.int32)
    positions[order] = np.arange(len(order), dtype=np.int32)
    return positions


class Ranking:
    """Each word's position in sorted order. A few new words are inserted, since sorting a million takes a second."""

    def __init__(self, word: Callable[[int], Any]) -> None:
        self._word = word
        self._lock = threading.Lock()
        self._order: Ints = np.empty(0, np.int32)
        self._ranks: Ints = self._order

    def of_first(self, total: int) -> Ints:
        with self._lock:
            known, word = len(self._order), self._word
            if total > known:
                if total - known > known // 20:
                    self._order = np.array(sorted(range(total), key=word), np.int32)
                else:
                    new = sorted(range(known, total), key=word)
                    old = self._order.data
                    self._order = np.insert(self._order, [bisect_left(old, word(each), key=word) for each in new], new)
                self._ranks = inverse(self._order)
            return self._ranks


class Words(Protocol):
    """A dictionary encoding: gives each distinct value (a "word") a small integer (its "code")."""

    @property
    def words(self) -> Sequence[Any]: ...

    def __len__(self) -> int: ...

    def get(self, word: Any, default: int, /) -> int: ...

    def encode(self, words: Iterable[Any]) -> Ints: ...

    def ranks(self) -> Ints: ...

    def lengths(self, size: int) -> Ints: ...

    def positions_of(self, part: str, size: int) -> Ints: ...


class Vocabulary(dict[Any, int]):
    """The `Words` for any hashable values. Looking up a new word adds it."""

    def __init__(self) -> None:
        super().__init__()
        self.words: list[Any] = []
        self._ranking = Ranking(self.words.__getitem__)

    def __missing__(self, word: Any) -> int:
        code = len(self.words)
        self.words.append(word)
        self[word] = code
        return code

    def encode(self, words: Iterable[Any]) -> Ints:
        return np.fromiter(map(self.__getitem__, words), np.int32)

    def ranks(self) -> Ints:
        return self._ranking.of_first(len(self.words))

    def lengths(self, size: int) -> Ints:
        return np.fromiter(map(len, self.words), np.int32, size)

    def positions_of(self, part: str, size: int) -> Ints:
        return np.fromiter((word.lower().find(part) for word in self.words), np.int32, size)


class Column:
    """A growable array of integers."""

    def __init__(self, dtype: type[np.integer[Any]] = np.int32) -> None:
        self._values: Ints = np.empty(16, dtype)
        self._length = 0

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
        column = Column(self._values.dtype.type)
        column.extend(self.view()[rows])
        return column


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
        # `take` would first copy narrow positions into wide ones.
        base = self.base[rows]
        return base if self.mapping is None else self.mapping[base]

    def values(self, rows: Ints) -> list[Any]:
        return list(map(self.vocabulary.words.__getitem__, self.codes(rows).tolist()))

    def ranks(self, rows: Ints) -> tuple[Ints, int]:
        """Returns numbers that sort as the rows' values do, and an exclusive upper bound on them."""
        ranks = self.vocabulary.ranks()
        return ranks[self.codes(rows)], max(len(ranks), 1)

    def having(self, wanted: Bools) -> Bools:
        """Marks the rows whose word is marked in `wanted`, which is indexed by code."""
        by_base = wanted if self.mapping is None else wanted.take(self.mapping)
        marked = np.flatnonzero(by_base)
        return self.base == int(marked[0]) if len(marked) == 1 else by_base.take(self.base)

    def where(self, test: Callable[[Any], object]) -> Bools:
        """Marks the rows whose value passes the test, which runs once for each distinct value."""
        return self.having(np.fromiter(map(test, self.words), bool, self.size))

    def among(self, words: Iterable[Any]) -> Bools:
        """Marks the rows whose value is one of these."""
        wanted = np.zeros(self.size, bool)
        wanted[[code for word in words if (code := self.vocabulary.get(word, self.size)) < self.size]] = True
        return self.having(wanted)

    def derive(self, function: Callable[[Any], Any]) -> "Dimension":
        """Maps each distinct value through a function, without copying the rows."""
        vocabulary = Vocabulary()
        mapping = vocabulary.encode(map(function, self.words))
        composed = mapping if self.mapping is None else mapping.take(self.mapping)
        return Dimension(self.part, self.base, vocabulary, len(vocabulary), composed)


class CodedColumn:
    def __init__(self, part: str, vocabulary: Words) -> None:
        self._part, self._codes, self._vocabulary = part, Column(), vocabulary

    def extend(self, words: Iterable[Any]) -> None:
        self._codes.extend(self._vocabulary.encode(words))

    def view(self) -> Dimension:
        return Dimension(self._part, self._codes.view(), self._vocabulary, len(self._vocabulary))

    def promise(self) -> Callable[[], Dimension]:
        """Gives a function that returns the view as it is now."""
        view = self.view()
        return lambda: view

    def kept(self, rows: Bools) -> "CodedColumn":
        """A column of only these rows. It shares the vocabulary, unless much of that would be unused."""
        codes, vocabulary = self._codes.view()[rows], self._vocabulary
        used = np.flatnonzero(np.bincount(codes))
        if len(used) < 0.7 * len(vocabulary):
            old_words, vocabulary = vocabulary.words, type(vocabulary)()
            mapping = np.zeros(len(old_words), np.int32)
            for some in np.array_split(used, 20):
                mapping[some] = vocabulary.encode(map(old_words.__getitem__, some.tolist()))
            codes = mapping.take(codes)
        column = CodedColumn(self._part, vocabulary)
        column._codes.extend(codes)
        return column


class DeferredColumn(CodedColumn):
    """Encodes its texts only when they are first read, which many commands never do."""

    def __init__(self, part: str, vocabulary: Words) -> None:
        super().__init__(part, vocabulary)
        self._pending: deque[bytes] = deque()
        self._length, self._lock = 0, threading.Lock()

    def extend(self, words: Iterable[Any]) -> None:
        batch = list(words)
        self._pending.append(orjson.dumps(batch))
        self._length += len(batch)

    def _encoded(self, length: int) -> Dimension:
        with self._lock:
            while len(self._codes) < length:
                super().extend(orjson.loads(self._pending.popleft()))
            return Dimension(self._part, self._codes.view()[:length], self._vocabulary, len(self._vocabulary))

    def view(self) -> Dimension:
        return self._encoded(self._length)

    def promise(self) -> Callable[[], Dimension]:
        return partial(self._encoded, self._length)

    def kept(self, rows: Bools) -> CodedColumn:
        self.view()
        return super().kept(rows)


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


def combined(keys: Iterable[tuple[Ints, int]]) -> tuple[Ints, int]:
    """Packs several sort keys, each with its upper bound, into one key and its bound. The first key sorts first."""
    total: Any = 0
    bound = 1
    for key, key_bound in keys:
        if bound == 1:
            total = key.astype(np.int64)
        else:
            total *= key_bound
            total += key
        bound *= key_bound
        if bound >= 2**32:
            distinct, total = np.unique(total, return_inverse=True)
            bound = max(len(distinct), 1)
    return total, bound


def sort_in_place(key: Ints) -> Ints:
    """Sorts a key that came from `combined`, and gives what a stable argsort would, several times faster."""
    shift = max(len(key) - 1, 1).bit_length()
    key <<= shift
    key |= np.arange(len(key), dtype=np.int32)
    key.sort()
    order = np.empty(len(key), np.int32)
    np.bitwise_and(key, (1 << shift) - 1, out=order, casting="unsafe")
    key >>= shift
    return order
