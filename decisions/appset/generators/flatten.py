"""Nested parameters as dotted keys with text values."""

from typing import Any

from decisions.languages.templates.go.printing import text_of
from decisions.languages.templates.go.values import StringMap


def _is_opened(value: dict[str, Any], inside_list: bool) -> bool:
    return not inside_list if isinstance(value, StringMap) else not hasattr(value, "go_type")


def flatten(params: dict[str, Any]) -> dict[str, str]:
    """Turns nested parameters into dotted keys. A typed Go value, such as `path.segments`, is printed whole."""
    flat: dict[str, str] = {}

    def add(key: str, value: Any, inside_list: bool) -> None:
        if type(value) is list:
            for index, item in enumerate(value):
                add(f"{key}.{index}", item, True)
        elif isinstance(value, dict) and _is_opened(value, inside_list):
            for name, item in value.items():
                add(f"{key}.{name}", item, inside_list)
        else:
            flat[key] = text_of(value)

    for key, value in params.items():
        add(key, value, False)
    return flat
