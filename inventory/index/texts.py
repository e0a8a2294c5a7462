"""Many texts in one run of bytes. As Python strings they would take several times the memory, and long to load."""

from collections.abc import Sequence

import numpy as np

from inventory.index.columns import Bools, Column, Ints, in_pieces, spans

END = b"\xff"  # no UTF-8 text holds this byte


class Texts:
    """An append-only list of UTF-8 texts, each followed by `END`."""

    def __init__(self) -> None:
        self._bytes, self._starts = Column(np.uint8), Column(np.int64)
        self._starts.extend([0])

    def __len__(self) -> int:
        return len(self._starts) - 1

    @property
    def run(self) -> Ints:
        return self._bytes.view()

    @property
    def starts(self) -> Ints:
        """Where each text starts in `run`, and at last where the next would."""
        return self._starts.view()

    def at(self, position: int) -> bytes:
        start, end = self.starts[position : position + 2].tolist()
        return self.run[start : end - 1].tobytes()

    def first(self, count: int) -> list[bytes]:
        found: list[bytes] = []
        starts = self.starts
        for piece in in_pieces(count):
            found += self.run[starts[piece.start] : starts[piece.stop] - 1].tobytes().split(END)
        return found

    def joined(self, positions: Ints) -> bytes:
        """The texts at these positions, each followed by `END`."""
        starts = self.starts.take(positions)
        return self.run.take(spans(starts, self.starts.take(positions + 1) - starts)).tobytes()

    def extend(self, texts: Sequence[bytes]) -> None:
        ends = len(self._bytes) + np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        # The bytes come first, since readers take no lock.
        self._bytes.extend(np.frombuffer(END.join([*texts, b""]), np.uint8))
        self._starts.extend(ends)

    def kept(self, wanted: Bools) -> "Texts":
        texts, sizes = Texts(), np.diff(self.starts)
        texts._bytes = self._bytes.kept(np.repeat(wanted, sizes))
        texts._starts = Column.compacted(np.append(0, np.cumsum(sizes[wanted])))
        return texts
