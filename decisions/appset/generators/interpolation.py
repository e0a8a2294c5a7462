"""The second child of a matrix is itself a template, rendered with each parameter set of the first."""

from typing import Any

from decisions.appset.generators.tree import Generator, terminals
from decisions.appset.types.schema import EXTERNAL_GENERATORS, GENERATOR_VALUES, NESTED_GENERATOR
from decisions.appset.types.structs import compile_template
from decisions.base.errors import within
from decisions.languages.templates.go.errors import MissingKey
from decisions.languages.templates.go.values import deep_copy, weigh
from decisions.languages.templates.renderer import Params, Renderer

_EMPTY_BUT_SET: dict[str, Any] = {"matchLabels": {}, "matchExpressions": []}


class Interpolation:
    def __init__(self, generator: Generator, renderer: Renderer) -> None:
        self._generator = generator
        self._renderer = renderer
        self._strict = renderer.strict()
        readable: Generator = {kind: {} if kind in EXTERNAL_GENERATORS else spec for kind, spec in generator.items()}
        self._fill = compile_template(readable, NESTED_GENERATOR, (), verbatim=GENERATOR_VALUES)
        self._cost = weigh(generator) // 4
        self._needs_second_pass = any(
            kind == "clusterDecisionResource" or any("{{" in text for text in spec.get("values", {}).values())
            for _, kind, spec in terminals([readable])
        )

    def apply(self, params: Params) -> Generator:
        if not params:
            return self._generator
        self._renderer.budget.spend(self._cost)
        generator: Generator = self._fill(self._renderer, params)
        if self._needs_second_pass:
            generator = deep_copy(generator)
            for path, kind, spec in terminals([generator]):
                for key, text in spec.get("values", {}).items():
                    with within(*path[1:], "values", key):
                        spec["values"][key] = self._rendered_value(text, params)
                if kind == "clusterDecisionResource":
                    # Rendering turns nil into empty, after which Argo CD believes that a selector is set.
                    spec["labelSelector"] = {**_EMPTY_BUT_SET, **spec.get("labelSelector", {})}
        # The post-selector is read before rendering.
        return {**generator, "selector": self._generator["selector"]} if "selector" in generator else generator

    def _rendered_value(self, text: str, params: Params) -> str:
        """A value that asks for a key of the child's own is left for the child to render."""
        try:
            return self._strict.render(text, params)
        except MissingKey:
            return text
