"""Renders the second child of a matrix with each parameter set of the first."""

from decisions.appset.generators.registry import Generator, known_leaves
from decisions.appset.generators.schema import child_schema
from decisions.appset.types.schema import GENERATOR_VALUES
from decisions.appset.types.structs import compile_template
from decisions.base.errors import within
from decisions.languages.templates.go.errors import MissingKey
from decisions.languages.templates.go.values import deep_copy, weigh
from decisions.languages.templates.renderer import Params, Renderer
from inventory.argocd.generators import generator_tree


class Interpolation:
    def __init__(self, generator: Generator, renderer: Renderer) -> None:
        self._generator = generator
        self._renderer = renderer
        self._strict = renderer.strict()
        self._fill = compile_template(generator, child_schema(), (), verbatim=GENERATOR_VALUES)
        self._cost = weigh(generator) // 4
        self._needs_second_pass = any(
            kind.after_interpolation or any("{{" in text for text in node.spec.get("values", {}).values())
            for kind, node in known_leaves(generator_tree([generator]))
        )

    def apply(self, params: Params) -> Generator:
        if not params:
            return self._generator
        self._renderer.budget.spend(self._cost)
        generator: Generator = self._fill(self._renderer, params)
        if self._needs_second_pass:
            generator = deep_copy(generator)
            for kind, node in known_leaves(generator_tree([generator])):
                for key, text in node.spec.get("values", {}).items():
                    with within(*node.path[1:], "values", key):
                        node.spec["values"][key] = self._rendered_value(text, params)
                if kind.after_interpolation:
                    kind.after_interpolation(node.spec)
        # The post-selector is read before rendering.
        return {**generator, "selector": self._generator["selector"]} if "selector" in generator else generator

    def _rendered_value(self, text: str, params: Params) -> str:
        """Renders one of `values`, or leaves it for the child if it uses one of the child's own keys."""
        try:
            return self._strict.render(text, params)
        except MissingKey:
            return text
