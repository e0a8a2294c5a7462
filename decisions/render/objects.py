"""Turns a tool's output into objects, and finds the fields in which two renders differ."""

from collections.abc import Iterable
from typing import Any

from decisions.base.differences import TreeDiffer
from decisions.base.errors import ArgoError
from decisions.render.jobs import Rendered
from inventory.formats.yaml_reader import InputError, load_yaml_documents
from inventory.kube.objects import Object, object_name, text_at


def flattened(documents: Iterable[Any], origin: str) -> list[Object]:
    objects: list[Object] = []
    for document in documents:
        if document is None:
            continue
        if not text_at(document, "kind"):
            raise ArgoError(f"{origin} has a document that is no object with a `kind`")
        if isinstance(document.get("items"), list):
            if not all(isinstance(item, dict) for item in document["items"]):
                raise ArgoError(f"{origin} has a list with an item that is no object")
            objects += document["items"]
        elif document.get("items", ...) is not None or "spec" in document or "status" in document:
            objects.append(document)
    return objects


def read_output(output: bytes, program: str) -> list[Object]:
    try:
        return flattened(load_yaml_documents(output, allow_duplicate_keys=True), f"{program}'s output")
    except InputError as error:
        raise ArgoError(f"{program}'s output cannot be read: {error}") from None


def with_differences(first: Rendered, second: list[Object]) -> Rendered:
    """Marks the fields that the second render has otherwise. An object that it lacks is marked whole."""
    others: list[Object | None] = list(second)
    if len(second) != len(first.objects) or sorted(map(_name, second)) == sorted(map(_name, first.objects)):
        by_name = {_name(obj): obj for obj in second}
        others = [by_name.get(_name(obj)) for obj in first.objects]
    unstable = dict(first.unstable)
    for position, (obj, other) in enumerate(zip(first.objects, others, strict=True)):
        if obj != other:
            paths = {path for path, _, _ in TreeDiffer().walk(obj, other)}
            unstable[position] = unstable.get(position, frozenset()) | paths
    return Rendered(first.objects, unstable)


def _name(obj: Object) -> tuple[str, ...]:
    return text_at(obj, "apiVersion"), text_at(obj, "kind"), *object_name(obj)
