"""Render one string in the language that its ApplicationSet chose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from decisions.base.errors import ArgoError
from decisions.base.limits import CHARACTERS_PER_STEP, Budget, check_length
from decisions.languages.templates.flat import render_flat
from inventory.caching import bounded_cache

Params = dict[str, Any]

_MISSING_KEY_MODES = {f"missingkey={mode}": mode for mode in ("default", "invalid", "zero", "error")}
_PLAIN_FIELD = re.compile(r"\{\{ *((?:\.[A-Za-z_][A-Za-z0-9_]*)+) *\}\}")


@dataclass(frozen=True)
class Renderer:
    go_template: bool = False
    options: Sequence[str] = ()
    budget: Budget = field(default_factory=Budget)

    def render(self, text: str, params: Params) -> str:
        missing_key = self._missing_key_mode() if self.options and self.go_template else "default"
        if "{{" not in text:
            return text
        if not self.go_template:
            rendered = render_flat(text, params)
        elif (plain := _fill_plain_fields(text, params)) is not None:
            rendered = plain
        else:
            # Imported late: the parser takes a third of a second to load, and most templates do without it.
            from decisions.languages.templates.evaluator import execute

            rendered = execute(text, params, missing_key, self.budget)
        self.budget.spend(1 + (len(text) + len(rendered)) // CHARACTERS_PER_STEP)
        return rendered

    def strict(self) -> "Renderer":
        """Gives a copy for which a missing key is an error."""
        others = [option for option in self.options if not option.startswith("missingkey=")]
        return replace(self, options=[*others, "missingkey=error"])

    def _missing_key_mode(self) -> str:
        for option in self.options:
            if option not in _MISSING_KEY_MODES:
                raise ArgoError(
                    f"goTemplateOptions has `{option}`, which crashes the reconciliation; "
                    "use missingkey=error, missingkey=zero or missingkey=default"
                )
        return _MISSING_KEY_MODES[self.options[-1]]


@bounded_cache(8192)
def _plain_fields(text: str) -> tuple[str, list[tuple[list[str], str]]] | None:
    """Split a template made only of `{{.a.b}}` into its first text, then each field with the text after it."""
    first, *rest = pieces = _PLAIN_FIELD.split(text)
    if any("{{" in piece or piece.endswith("{") for piece in pieces[::2]):
        return None
    return first, [(path[1:].split("."), after) for path, after in zip(rest[::2], rest[1::2], strict=True)]


def _fill_plain_fields(text: str, params: Params) -> str | None:
    """Renders a template that only looks up strings, without the evaluator. Gives None for any other."""
    plan = _plain_fields(text) if len(text) < 4096 else None
    if plan is None:
        return None
    rendered, fields = plan
    for path, after in fields:
        value: Any = params
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if type(value) is not str:
            return None
        rendered += value + after
        check_length(len(rendered))
    return rendered
