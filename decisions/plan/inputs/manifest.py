"""Reads a user's manifest into objects, and finds the line of a field in it."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import yaml

from decisions.base.errors import FieldPath
from decisions.base.limits import MAX_MANIFEST_BYTES
from inventory.formats.documents import InputError
from inventory.formats.text import CleanText
from inventory.kube.objects import Object, object_name
from inventory.sources.files import objects_in_bytes
from inventory.sources.recognition import Located, Skipped
from inventory.sources.unrendered import Unrendered

_Key = tuple[str, str, str]  # kind, namespace and name


@dataclass(frozen=True)
class Manifest:
    objects: list[Located] = field(default_factory=list)
    texts: Mapping[str, str] = field(default_factory=dict)  # by source; a field of another source has no line
    unrendered: list[Unrendered] = field(default_factory=list)  # the templates and patches that were passed over

    def __post_init__(self) -> None:
        for each in self.objects:
            try:
                json.dumps(each.obj, ensure_ascii=False).encode()
            except UnicodeEncodeError:
                raise InputError("a `\\u` escape is half of a character", each.line, each.source) from None

    @classmethod
    def read(cls, data: str | bytes, source: str = "manifest", max_bytes: int = MAX_MANIFEST_BYTES) -> "Manifest":
        """Parses a manifest. Raises InputError rather than skip a document, which would read as no change."""
        data, skipped = data.encode(errors="replace") if isinstance(data, str) else data, Skipped()
        if len(data) > max_bytes:
            raise InputError(f"it is larger than the limit of {max_bytes // 1024 // 1024} MiB", source=source)
        objects = objects_in_bytes(data, source, skipped, max_bytes)
        if skipped.incomplete:
            raise InputError(skipped.incomplete[0])
        if any(each.source != source for each in objects):  # an archive, which like a folder may hold other files
            return cls(objects, {}, skipped.unrendered)
        if skipped.documents:
            cause = "a document is not a Kubernetes object: it needs `apiVersion`, `kind` and `metadata`"
            raise InputError(cause, source=source)
        return cls(objects, {source: CleanText(io.BytesIO(data)).read_all()})

    def source_of(self, obj: Object) -> str:
        """Names the file that an object comes from. Of two with one name the later counts, as for kubectl."""
        at = self._positions.get(self._written_key(obj))
        return "manifest" if at is None else self.objects[at].source

    def _written_key(self, obj: Object) -> _Key:
        """The key of an object's last copy, which may have left its namespace out."""
        kind, _, name = key = _key(obj)
        return max(key, (kind, "", name), key=lambda each: self._positions.get(each, -1))

    @cached_property
    def _positions(self) -> dict[_Key, int]:
        return {_key(each.obj): at for at, each in enumerate(self.objects)}

    @cached_property
    def _nodes(self) -> dict[tuple[str, _Key], Any]:
        """Each object's YAML node, by source and key. The texts have already passed our limits on depth."""
        found = {}
        for source, text in self.texts.items():
            try:
                for document in yaml.compose_all(text, yaml.CSafeLoader) if "\n" in text.strip() else ():
                    items = _child(document, "items")[1] or document
                    for node in items.value if isinstance(items, yaml.SequenceNode) else [document]:
                        metadata = _child(node, "metadata")[1]
                        key = _text(node, "kind"), _text(metadata, "namespace"), _text(metadata, "name")
                        found[source, key] = node
            except yaml.YAMLError:
                continue  # JSON lines, for one
        return found

    def line_of(self, obj: Object, path: FieldPath, line_within: int = 0) -> int | None:
        """The line of the field, or of the nearest one above it that is written."""
        node = self._nodes.get((self.source_of(obj), self._written_key(obj)))
        if node is None:
            return None
        line: int = node.start_mark.line + 1
        for step in path:
            start, node = _child(node, step)
            if node is None:
                return line
            line = start.start_mark.line + 1
        is_block = getattr(node, "style", "") == "|"
        return int(node.start_mark.line) + 1 + line_within if line_within and is_block else line


def _key(obj: Object) -> _Key:
    namespace, name = object_name(obj)
    return obj["kind"], namespace, name


def _text(node: Any, key: str) -> str:
    value = _child(node, key)[1]
    return value.value if isinstance(value, yaml.ScalarNode) and not value.tag.endswith(":null") else ""


def _child(node: Any, step: str | int) -> tuple[Any, Any]:
    """Where the member starts, and its value."""
    if isinstance(node, yaml.MappingNode):
        return next((pair for pair in node.value if pair[0].value == step), (None, None))
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    return None, None
