"""Reads a tar archive as a stream, without unpacking it to disk."""

import io
import tarfile
from collections.abc import Iterator
from typing import IO

from inventory.formats.documents import InputError

_MAGIC_AT = slice(257, 263)


def is_tar(data: io.BufferedReader) -> bool:
    return data.peek(tarfile.BLOCKSIZE)[_MAGIC_AT] in (b"ustar\0", b"ustar ") and b"\0" in data.peek()[:257]


def files_in_tar(data: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Yields each regular file, which must be read before the next. Links are passed over."""
    with tarfile.open(fileobj=data, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member, content
        # tarfile takes a missing or damaged header for the end, but a whole archive ends with blocks of zeros.
        assert archive.fileobj is not None
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise InputError("the tar archive is damaged or cut off")
    while data.read(io.DEFAULT_BUFFER_SIZE):  # gzip's checksum comes last
        pass
