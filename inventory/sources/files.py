"""Kubernetes objects from files, folders, tar archives, standard input or bytes."""

import io
import os
import re
import sys
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from inventory.formats.archive import files_in_tar, is_tar
from inventory.formats.documents import InputError
from inventory.formats.text import MAX_INPUT_BYTES, CleanText, unpacked
from inventory.sources import unrendered
from inventory.sources.recognition import Located, Skipped, objects_in_text
from inventory.sources.unrendered import Unrendered

_DATA_FILE = re.compile(r"\.(ya?ml|json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_KUBERNETES_WORD = re.compile(r"apiVersion|\bkind\b|\bmetadata\b")
# Velero writes each object once more for each API version, in a folder named after it.
_VELERO_COPY = re.compile(r"(^|/)resources/[^/]+/v\d\w*(-preferredversion)?/(namespaces/[^/]+|cluster)/[^/]+\.json$")
# A larger file is a dump, not a template, and is read as a stream.
_HAND_WRITTEN_BYTES = 1024 * 1024


def read_objects(paths: Iterable[str | Path], skipped: Skipped | None = None) -> Iterator[Located]:
    """The objects of each file, folder or `-`. A path that holds neither an object nor a typed list is an error."""
    skipped = skipped or Skipped()
    for path in paths:
        if str(path) == "-":
            yield from _at_least_one(_read(sys.stdin.buffer, "standard input", skipped), "standard input", skipped)
        else:
            read = read_folder if Path(path).is_dir() else _read_file
            yield from _at_least_one(read(Path(path), skipped), source_name(path), skipped)


def objects_in_bytes(
    data: bytes, source: str, skipped: Skipped | None = None, max_bytes: int = MAX_INPUT_BYTES
) -> list[Located]:
    """The objects in a request's body or other bytes at hand; there may be none."""
    return list(_read(io.BytesIO(data), source, skipped or Skipped(), max_bytes))


def source_name(path: str | Path) -> str:
    """Names a file for messages, even if its name is not UTF-8."""
    return str(path).encode(errors="replace").decode()


def _at_least_one(objects: Iterator[Located], source: str, skipped: Skipped) -> Iterator[Located]:
    incomplete, passed_over, lists = len(skipped.incomplete), len(skipped.unrendered), len(skipped.lists)
    if first := next(objects, None):
        yield first
        yield from objects
    elif len(skipped.incomplete) > incomplete:
        raise InputError(skipped.incomplete[incomplete])
    elif len(skipped.lists) == lists:
        causes = ["holds no Kubernetes object", *unrendered.describe(skipped.unrendered[passed_over:])]
        raise InputError("; ".join(causes), source=source)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    """Gives the errors of a read the name of its file."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.line, error.source or source) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", source=source) from None


def require_rendered(path: Path) -> None:
    """Raises InputError for a file that is named by itself, but is a Helm template or a kustomize patch."""
    if not path.is_file() or path.name in unrendered.KUSTOMIZATIONS:
        return
    with _naming(source_name(path)):
        patches = unrendered.patches_of(path.parent / name for name in unrendered.KUSTOMIZATIONS)
        if found := _as_unrendered(path, patches):
            raise InputError(f"it is a {found.what}; give the output of {unrendered.REMEDIES[found.what]} instead")


def _read_file(path: Path, skipped: Skipped) -> Iterator[Located]:
    require_rendered(path)
    with _naming(source_name(path)), path.open("rb") as stream:
        yield from _read(stream, source_name(path), skipped)


def _read(stream: IO[bytes], source: str, skipped: Skipped, max_bytes: int = MAX_INPUT_BYTES) -> Iterator[Located]:
    with _naming(source):
        data = unpacked(stream, max_bytes)
        if is_tar(data):
            yield from _read_archive(data, source, skipped)
        else:
            yield from objects_in_text(CleanText(data, max_bytes), source, skipped)


def _read_archive(data: IO[bytes], archive: str, skipped: Skipped) -> Iterator[Located]:
    try:
        for member, content in files_in_tar(data):
            path = Path(member.name)
            if any(part.startswith(".") for part in path.parts) or _VELERO_COPY.search(member.name):
                continue
            if _DATA_FILE.search(path.name):
                yield from _read_among_others(content, member.size, source_name(f"{archive}/{path}"), skipped)
            else:
                skipped.files += 1
    except tarfile.TarError as error:
        raise InputError(f"the tar archive is damaged or cut off: {error}") from None


def read_folder(folder: Path, skipped: Skipped) -> Iterator[Located]:
    """The objects of a folder's files; there may be none."""
    paths = list(_files_under(folder))
    patches = unrendered.patches_of(path for path in paths if path.name in unrendered.KUSTOMIZATIONS)
    for path in paths:
        source = source_name(path)
        with _naming(source):
            if path.name.startswith(".") or not path.is_file():
                skipped.files += 1
            elif found := _as_unrendered(path, patches):
                skipped.unrendered.append(found)
            elif not _DATA_FILE.search(path.name):
                skipped.files += 1
            elif not _VELERO_COPY.search(path.relative_to(folder).as_posix()):
                with path.open("rb") as stream:
                    yield from _read_among_others(stream, path.stat().st_size, source, skipped)


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", source=str(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))


def _as_unrendered(path: Path, patches: Mapping[str, frozenset[str]]) -> Unrendered | None:
    """Recognises a template or a patch by where it lies, by its name, or by the kustomization that names it."""
    targets, chart = patches.get(os.path.realpath(path)), unrendered.chart_of(path)
    is_data = bool(_DATA_FILE.search(path.name))
    if targets is None and not (chart and is_data) and not unrendered.TEMPLATE_FILE.search(path.name):
        return None
    with path.open(errors="replace") as stream:
        source, text = source_name(path), stream.read(_HAND_WRITTEN_BYTES)
    if targets is not None:
        return Unrendered(source, unrendered.PATCH, targets | unrendered.kinds_named(text))
    if is_data:
        is_template = "{{" in text
        return (
            Unrendered(source, unrendered.HELM_TEMPLATE, unrendered.kinds_rendered(text), chart)
            if is_template
            else None
        )
    kinds = unrendered.kinds_named(text)
    return (
        Unrendered(source, unrendered.HELM_TEMPLATE if chart else unrendered.TEMPLATE, kinds, chart) if kinds else None
    )


def _read_among_others(stream: IO[bytes], size: int, source: str, skipped: Skipped) -> Iterator[Located]:
    """Reads one file of a folder or archive. A broken one is passed over if it was not meant as objects."""
    with _naming(source):
        if size > _HAND_WRITTEN_BYTES or source.lower().endswith(".gz"):
            yield from _read_dump(CleanText(stream), source, skipped)
            return
        data, incomplete = stream.read(), len(skipped.incomplete)
        try:
            objects = list(objects_in_text(CleanText(io.BytesIO(data)), source, skipped))
        except InputError:
            text = CleanText(io.BytesIO(data)).read_all()
            if template := unrendered.as_template(source, text):
                skipped.unrendered.append(template)
            elif _KUBERNETES_WORD.search(text):
                raise
            else:
                skipped.files += 1
            del skipped.incomplete[incomplete:]
        else:
            yield from objects


def _read_dump(text: CleanText, source: str, skipped: Skipped) -> Iterator[Located]:
    try:
        yield from objects_in_text(text, source, skipped)
    except InputError:
        if _KUBERNETES_WORD.search(text.head):
            raise
        skipped.files += 1
