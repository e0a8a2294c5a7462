"""OpenAPI descriptions, made from the same filters and columns as the answers."""

from collections.abc import Mapping
from typing import Any, get_type_hints

from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from inventory.query.filters import Filters, boolean
from inventory.query.paging import DEFAULT_LIMIT, MAX_LIMIT
from inventory.warnings import Caveat


def _schema_of(column: Any) -> dict[str, Any]:
    if isinstance(column, dict):
        return column
    schema: dict[str, Any] = resolve_type_hint(column)
    return schema


def object_schema(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Builds the schema of an object. Each column is a Python type or a ready-made schema."""
    properties = {name: _schema_of(each) for name, each in columns.items()}
    return {"type": "object", "properties": properties, "required": list(columns)}


def of_typed_dict(reply: type) -> dict[str, Any]:
    """Describes a TypedDict. drf-spectacular resolves one as a field's type, but not as a whole response."""
    return object_schema(get_type_hints(reply))


def array_of(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": object_schema(columns)}


WARNINGS = list[Caveat]
BAD_REQUEST = OpenApiResponse(object_schema({"detail": str}), "The request is malformed; `detail` names the place.")
PAGING = [
    OpenApiParameter(
        "limit", int, description=f"Rows in one reply: {DEFAULT_LIMIT} unless given, at most {MAX_LIMIT}."
    ),
    OpenApiParameter("offset", int, description="Rows to skip."),
    OpenApiParameter("format", str, enum=["json", "csv", "jsonl"], description="`csv` and `jsonl` stream every row."),
]


def list_schema(columns: Mapping[str, Any]) -> dict[str, Any]:
    link = {"type": "string", "nullable": True}
    return object_schema(
        {"count": int, "next": link, "previous": link, "results": array_of(columns), "warnings": WARNINGS}
    )


def parameters_of(filters: type[Filters]) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(name, bool, description=each.extra["help_text"])
        if each.extra["parse"] is boolean
        else OpenApiParameter(name, str, many=True, explode=True, description=each.extra["help_text"])
        for name, each in filters.base_filters.items()
    ]
