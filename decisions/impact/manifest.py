"""The text that a user sends, as objects, with the way back from a field to its line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from decisions.limits import MAX_MANIFEST_BYTES
from decisions.outcomes import Place
from inventory.kube.documents import InputError
from inventory.kube.objects import Object, object_name
from inventory.sources.files import Located, Skipped, objects_in_bytes


@dataclass(frozen=True)
class Manifest:
    text: str
    objects: list[Located]

    @classmethod
    def read(cls, text: str, source: str = "manifest", max_bytes: int = MAX_MANIFEST_BYTES) -> "Manifest":
        """Raises InputError. Nothing in it may be passed over, since that would read as "no change"."""
        data, skipped = text.encode(errors="replace"), Skipped()
        if len(data) > max_bytes:
            raise InputError(f"it is larger than the limit of {max_bytes // 1024 // 1024} MiB", source=source)
        objects = objects_in_bytes(data, source, skipped) if text.strip() else []
        refuse_skipped(skipped, source)
        return cls(text, objects)

    @cached_property
    def _nodes(self) -> dict[tuple[str, str], Any]:
        """Each object's YAML node, by kind and name. The text has already passed our limits on depth."""
        found = {}
        try:
            for document in yaml.compose_all(self.text, yaml.CSafeLoader) if "\n" in self.text.strip() else ():
                items = _child(document, "items")[1] or document
                for node in items.value if isinstance(items, yaml.SequenceNode) else [document]:
                    kind, name = _child(node, "kind")[1], _child(_child(node, "metadata")[1], "name")[1]
                    if kind and name:
                        found[str(kind.value), str(name.value)] = node
        except yaml.YAMLError:
            return {}
        return found

    def line_of(self, obj: Object, place: Place, line_within: int = 0) -> int | None:
        """The line of the field, or of the nearest one above it that is written."""
        node = self._nodes.get((obj.get("kind", ""), object_name(obj).name))
        if node is None:
            return None
        line: int = node.start_mark.line + 1
        for step in place:
            start, node = _child(node, step)
            if node is None:
                return line
            line = start.start_mark.line + 1
        return (
            int(node.start_mark.line) + 1 + line_within if line_within and getattr(node, "style", "") == "|" else line
        )


def refuse_skipped(skipped: Skipped, source: str) -> None:
    if skipped.incomplete:
        raise InputError(skipped.incomplete[0])
    if skipped.documents:
        raise InputError(
            "a document is not a Kubernetes object: it needs `apiVersion`, `kind` and `metadata`", source=source
        )


def _child(node: Any, step: str | int) -> tuple[Any, Any]:
    """Where the member starts, and its value."""
    if isinstance(node, yaml.MappingNode):
        return next((pair for pair in node.value if pair[0].value == step), (None, None))
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    return None, None
