"""Parses a Go template with gotpl. This is the only module that touches gotpl's private names."""

import re2
from gotpl import TemplateSyntaxError
from gotpl.parse import lexer, nodes, parse_template

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.languages.templates.functions.catalogue import FUNCTIONS, IRREPRODUCIBLE
from inventory.caching import bounded_cache

ROOT_NAME = "base"

# With Python's engine, gotpl's patterns for numbers take exponential time on a run of octal digits. It has no public
# way to replace them, so its version is pinned.
lexer._NUMBER_PATTERN = re2.compile(lexer._NUMBER_PATTERN.pattern)
lexer._COMPLEX_PATTERN = re2.compile(lexer._COMPLEX_PATTERN.pattern)


@bounded_cache(2048)
def parse_templates(text: str) -> dict[str, nodes.ListNode]:
    try:
        parsed = parse_template(text, name=ROOT_NAME, functions={*FUNCTIONS, *IRREPRODUCIBLE, "and", "or"})
    except TemplateSyntaxError as error:
        reason = str(error).split(": ", 1)[-1]
        if "limit exceeded" in reason:
            raise LimitExceeded(reason) from None
        raise ArgoError(f"the template does not parse: {reason}", line=error.line) from None
    except (ValueError, OverflowError) as error:
        raise ArgoError(f"the template does not parse: {error}") from None
    templates = {definition.name: definition.body for definition in parsed.definitions}
    if ROOT_NAME in templates:
        raise Unknown(f"the template redefines `{ROOT_NAME}`, which is Argo CD's name for it")
    return {**templates, ROOT_NAME: parsed.root}
