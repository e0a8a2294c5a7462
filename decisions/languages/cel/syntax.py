"""CEL source text to a tree."""

import re
from dataclasses import dataclass
from typing import Any

from decisions.base.errors import Unknown
from decisions.languages.cel.values import InvalidExpression

MAX_LENGTH = 10_000
MAX_DEPTH = 40

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\r\n\f]+|//[^\n]*)
    |(?P<raw>[bB]?[rR](?:'''[\s\S]*?'''|\"\"\"[\s\S]*?\"\"\"|'[^'\r\n]*'|"[^"\r\n]*"))
    |(?P<string>[bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"
        |'(?:\\.|[^\\'\r\n])*'|"(?:\\.|[^\\"\r\n])*"))
    |(?P<double>[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)
    |(?P<int>(?:0x[0-9a-fA-F]+|[0-9]+)[uU]?)
    |(?P<word>[A-Za-z_][A-Za-z0-9_]*)
    |(?P<sign>&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:[xX]([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-3][0-7]{2})|(.))")
_ESCAPED = dict(zip("abfnrtv\\'\"`?", "\a\b\f\n\r\t\v\\'\"`?", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_PRECEDENCE = (("||",), ("&&",), ("==", "!=", "<", "<=", ">", ">=", "in"), ("+", "-"), ("*", "/", "%"))


@dataclass(frozen=True)
class Node:
    kind: str  # literal, name, list, map, field, index, field?, index?, call, method or choice
    value: Any = None  # a literal's value; the name of a variable, field, function or operator
    children: tuple["Node", ...] = ()


def _unescape(found: re.Match[str]) -> str:
    if found[5] in _ESCAPED:
        return _ESCAPED[found[5]]
    code = -1 if found[5] else int(found[4], 8) if found[4] else int(found[1] or found[2] or found[3], 16)
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise InvalidExpression(f"`{found[0]}` is not an escape sequence")
    return chr(code)


def _literal(kind: str, text: str) -> Any:
    if kind == "double":
        return float(text)
    if text[0] in "bB" or text[-1] in "uU":
        raise Unknown("bytes and unsigned integers are not supported")
    if kind == "int":
        number = int(text, 16 if "x" in text else 10) if len(text) < 100 else 2**64
        if number > 2**63:
            raise InvalidExpression(f"{text[:30]} is too large for an integer")
        return number
    quoted = text.lstrip("rR")
    body = quoted[3:-3] if quoted[:3] in ("'''", '"""') else quoted[1:-1]
    return body if kind == "raw" else _ESCAPE.sub(_unescape, body)


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens: list[tuple[str, str, int]] = []
        at = 0
        while at < len(source):
            found = _TOKEN.match(source, at)
            if not found and source[at] == "`":
                raise Unknown("field names in backticks are not supported")
            if not found:
                raise InvalidExpression(f"cannot read `{source[at : at + 12]}` at column {at + 1}")
            if found.lastgroup != "blank":
                self.tokens.append((str(found.lastgroup), found[0], at + 1))
            at = found.end()
        self.tokens.append(("end", "", at + 1))
        self.tokens.reverse()
        self.depth = 0

    def take(self, *texts: str) -> str:
        return self.tokens.pop()[1] if self.tokens[-1][1] in texts else ""

    def unexpected(self) -> InvalidExpression:
        _, text, column = self.tokens[-1]
        return InvalidExpression(f"`{text}` is out of place at column {column}" if text else "it ends too early")

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.unexpected()

    def word(self) -> str:
        kind, text, _ = self.tokens[-1]
        if kind != "word" or text == "in" or text in _CONSTANTS:
            raise self.unexpected()
        return self.tokens.pop()[1]

    def expression(self) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unknown(f"it is nested more than {MAX_DEPTH} deep")
        node = self.binary(0)
        if self.take("?"):
            chosen = self.binary(0)
            self.expect(":")
            node = Node("choice", children=(node, chosen, self.expression()))
        self.depth -= 1
        return node

    def binary(self, level: int) -> Node:
        if level == len(_PRECEDENCE):
            return self.unary()
        node = self.binary(level + 1)
        while operator := self.take(*_PRECEDENCE[level]):
            node = Node("call", operator, (node, self.binary(level + 1)))
        return node

    def unary(self) -> Node:
        sign = self.take("!", "-")
        count = 1 if sign else 0
        while sign and self.take(sign):
            count += 1
        node = self.suffixes(self.primary())
        return Node("call", sign, (node,)) if count % 2 else node

    def suffixes(self, node: Node) -> Node:
        while sign := self.take(".", "["):
            optional = self.take("?")
            if sign == "[":
                node = Node("index" + optional, children=(node, self.expression()))
                self.expect("]")
                continue
            name = self.word()
            if not optional and self.take("("):
                node = Node("method", name, (node, *self.items(")")))
            else:
                node = Node("field" + optional, name, (node,))
        return node

    def items(self, end: str) -> tuple[Node, ...]:
        items: list[Node] = []
        if end != ")" and self.take(","):
            self.expect(end)
            return ()
        while not self.take(end):
            if items:
                self.expect(",")
                if end != ")" and self.take(end):
                    break
            if end != ")" and self.take("?"):
                raise Unknown("optional elements are not supported")
            items.append(self.expression())
            if end == "}":
                self.expect(":")
                items.append(self.expression())
        return tuple(items)

    def primary(self) -> Node:
        kind, text, _ = self.tokens[-1]
        if kind in ("raw", "string", "double", "int") or text in _CONSTANTS:
            self.tokens.pop()
            return Node("literal", _CONSTANTS[text] if kind == "word" else _literal(kind, text))
        if self.take("("):
            node = self.expression()
            self.expect(")")
            return node
        if self.take("["):
            return Node("list", children=self.items("]"))
        if self.take("{"):
            return Node("map", children=self.items("}"))
        self.take(".")
        name = self.word()
        return Node("call", name, self.items(")")) if self.take("(") else Node("name", name)


def parse(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise Unknown(f"it has more than {MAX_LENGTH} characters")
    parser = _Parser(source)
    tree = parser.expression()
    if parser.tokens[-1][0] != "end":
        raise parser.unexpected()
    return tree
