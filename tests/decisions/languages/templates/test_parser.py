import re

from gotpl.parse import lexer

from decisions.languages.templates import parser


def test_gotpl_still_has_the_private_patterns_that_are_replaced():
    """If an upgrade renames them, the parser module fails to load. This fails if it stops using them."""
    used = {name for function in _functions(vars(lexer)) for name in function.__code__.co_names}

    assert parser.parse_templates("{{017}}")
    for name in ("_NUMBER_PATTERN", "_COMPLEX_PATTERN"):
        assert name in used
        assert not isinstance(getattr(lexer, name), re.Pattern)


def _functions(namespace):
    for value in namespace.values():
        if isinstance(value, type) and value.__module__ == lexer.__name__:
            yield from _functions(vars(value))
        elif hasattr(value, "__code__"):
            yield value
