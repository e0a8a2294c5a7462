"""The two pattern dialects that Argo CD uses: gobwas globs, and Go's `path.Match`.

Both become RE2 expressions, so matching takes linear time whatever a user writes.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import re2

from inventory.caching import bounded_cache

MAX_BRACE_DEPTH = 20
MAX_WIDTH_EXPRESSIONS = 2000

_NOTHING = r"[^\x00-\x{10ffff}]"


class BadPattern(ValueError):
    """The pattern is invalid. In Argo CD it matches nothing."""


class PatternTooComplex(ValueError):
    """The pattern is too complex to translate, so what it matches in Argo CD is unknown."""


def compile_re2(expression: str, memory: int = 8 << 20) -> Any:
    """Compiles an RE2 pattern over UTF-8 bytes. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = memory
    return re2.compile(as_utf8(expression), options)


def as_utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _quote(text: str) -> str:
    return "".join(char if char.isascii() and char.isalnum() else f"\\x{{{ord(char):x}}}" for char in text)


def _any_but(characters: str) -> str:
    return f"[^{_quote(characters)}]" if characters else "(?s:.)"


def _either(expressions: Iterable[str]) -> str:
    return f"(?:{'|'.join(list(expressions) or [_NOTHING])})"


@dataclass(frozen=True)
class _Piece:
    expression: str  # for a star: what it repeats
    width: int | None  # in characters; None where it varies
    text: str = ""  # set for a literal
    is_star: bool = False
    choices: tuple[tuple["_Piece", ...], ...] = ()  # set for braces


class _GlobReader:
    def __init__(self, pattern: str, separators: str) -> None:
        self.pattern = pattern.partition("\0")[0]
        self.separators = separators
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.pattern[self.at + ahead : self.at + ahead + 1]

    def skip(self, wanted: str) -> bool:
        found = self.pattern.startswith(wanted, self.at)
        self.at += len(wanted) if found else 0
        return found

    def text_until(self, stops: str) -> str:
        characters = []
        while self.peek() and self.peek() not in stops:
            self.skip("\\")
            characters.append(self.peek())
            self.at += 1
        return "".join(characters)

    def sequence(self, depth: int = 0) -> tuple[_Piece, ...]:
        ends = ",}" if depth else ""
        pieces: list[_Piece] = []
        while self.peek() and self.peek() not in ends:
            if self.skip("**"):
                pieces.append(_Piece(_any_but(""), None, is_star=True))
            elif self.skip("*"):
                pieces.append(_Piece(_any_but(self.separators), None, is_star=True))
            elif self.skip("?"):
                pieces.append(_Piece(_any_but(self.separators), 1))
            elif self.skip("["):
                pieces.append(self.character_class())
            elif self.skip("{"):
                pieces.append(self.braces(depth + 1))
            elif text := self.text_until("*?[{" + ends):
                pieces.append(_Piece(_quote(text), len(text), text))
        return tuple(pieces)

    def character_class(self) -> _Piece:
        """Reads `[...]`, which holds one range or one list of characters. `[a-z0-9]` is invalid."""
        negation = "^" if self.skip("!") else ""
        if self.peek(1) == "-":
            low, high = self.peek(), self.peek(2)
            self.at += 3
            members = f"{_quote(low)}-{_quote(high)}" if low <= high else ""
        else:
            members = _quote(self.text_until("]"))
        if not members or not self.skip("]"):
            raise BadPattern("brackets take one range such as [a-z], or one list such as [abc]")
        return _Piece(f"[{negation}{members}]", 1)

    def braces(self, depth: int) -> _Piece:
        if depth > MAX_BRACE_DEPTH:
            raise PatternTooComplex(f"braces are nested more than {MAX_BRACE_DEPTH} deep")
        choices = [self.sequence(depth)]
        while self.skip(","):
            choices.append(self.sequence(depth))
        self.skip("}")  # the end of the pattern closes them too
        return _Piece(_either(map(_translate, choices)), _assumed_width(choices), choices=tuple(choices))


def _width(pieces: Sequence[_Piece]) -> int | None:
    widths = [piece.width for piece in pieces if piece.width is not None]
    return sum(widths) if len(widths) == len(pieces) else None


def _assumed_width(choices: Sequence[Sequence[_Piece]]) -> int | None:
    """Returns the width that gobwas assumes for a choice in braces.

    gobwas overlooks starred choices that come first: it takes `{dev-*,qa}` to be two characters wide.
    """
    widths = [_width(choice) for choice in choices]
    while len(widths) > 1 and widths[0] is None:
        del widths[0]
    return widths[0] if len(set(widths)) == 1 else None


def _expressions_of_width(pieces: Sequence[_Piece], width: int) -> list[str]:
    """Returns expressions that match what the pieces match, limited to texts of exactly this width."""
    partial = [("", 0)]
    for piece in pieces:
        grown = []
        for start, used in partial:
            for size in range(width - used + 1):
                if piece.is_star:
                    grown.append((start + piece.expression * size, used + size))
                elif piece.choices:
                    if inner := [each for choice in piece.choices for each in _expressions_of_width(choice, size)]:
                        grown.append((start + _either(inner), used + size))
                elif size == piece.width:
                    grown.append((start + piece.expression, used + size))
            if len(grown) > MAX_WIDTH_EXPRESSIONS:
                raise PatternTooComplex("a choice in braces has too many stars")
        partial = grown
    return [expression for expression, used in partial if used == width]


def _overlaps(pieces: Sequence[_Piece]) -> list[str]:
    """Returns the extra texts that match because gobwas lets the two ends of `start*end` overlap.

    For example, `shop/*/cart` matches `shop/cart`.
    """
    if len(pieces) < 3 or any(not piece.is_star or piece.expression != _any_but("") for piece in pieces[1:-1]):
        return []
    start, end = pieces[0].text, pieces[-1].text
    return [
        _quote(start + end[size:]) for size in range(1, min(len(start), len(end)) + 1) if start.endswith(end[:size])
    ]


def _translate(pieces: Sequence[_Piece]) -> str:
    parts = []
    for index, piece in enumerate(pieces):
        neighbours = [*pieces[max(index - 1, 0) : index], *pieces[index + 1 : index + 2]]
        if piece.is_star:
            parts.append(piece.expression + "*")
        elif _is_mismeasured(piece) and piece.width is not None and any(each.width is not None for each in neighbours):
            parts.append(_either(_expressions_of_width([piece], piece.width)))
        else:
            parts.append(piece.expression)
    overlaps = _overlaps(pieces)
    return _either(["".join(parts), *overlaps]) if overlaps else "".join(parts)


def _is_mismeasured(piece: _Piece) -> bool:
    return any(_width(choice) != piece.width or any(map(_is_mismeasured, choice)) for choice in piece.choices)


def glob_expression(pattern: str, separators: str = "") -> str:
    """Translates a glob to an RE2 expression for a full match. Raises BadPattern or PatternTooComplex."""
    if "\ufffd" in pattern:
        raise BadPattern("the pattern is not valid UTF-8")
    return _translate(_GlobReader(pattern, separators).sequence())


def has_doubtful_braces(pattern: str) -> bool:
    """Whether gobwas may match differently from `glob_expression`, because of optimiser bugs that we do not copy.

    Braces are safe if they hold two or more plain words. They may also hold words that end in a star, or an
    empty word beside a longer one, where they stand between plain texts.
    """
    pieces = _GlobReader(pattern, "").sequence()
    for index, piece in enumerate(pieces):
        shapes = ["".join("w" if each.text else "*" if each.is_star else "?" for each in c) for c in piece.choices]
        if not shapes or (len(shapes) > 1 and set(shapes) == {"w"}):
            continue
        neighbours = [*pieces[max(index - 1, 0) : index], *pieces[index + 1 : index + 2]]
        if not all(each.text for each in neighbours):
            return True
        if set(shapes) not in ({"w"}, {"w*"}, {"w", "w*"}, {"w", ""}) or shapes == ["w*"]:
            return True
        if "w*" in shapes and len({choice[0].text for choice in piece.choices}) < len(shapes):
            return True
    return False


def _path_expression(pattern: str) -> str:
    parts = []
    for token in re.finditer(r"(?s)\\.|\[\^?(?:\\.|[^\\\]])*\]|.", pattern):
        text = token.group()
        if text in ("\\", "["):
            raise BadPattern(f"`{text}` is not closed")
        if text[0] == "[":
            parts.append(_path_class(text[1:-1]))
        else:
            parts.append({"*": "[^/]*", "?": "[^/]"}.get(text) or _quote(text[-1]))
    return "".join(parts)


def _path_class(body: str) -> str:
    negated = body.startswith("^")
    rest, ranges = body.removeprefix("^"), []
    while True:
        found = re.match(r"(?s)(\\.|[^-\\])(?:-(\\.|[^-\\]))?", rest)
        if not found:
            raise BadPattern("brackets hold no character, or a stray `-`")
        low, high = found[1][-1], (found[2] or found[1])[-1]
        if low <= high:
            ranges.append(f"{_quote(low)}-{_quote(high)}")
        if not (rest := rest[found.end() :]):
            break
    if not ranges:
        return _any_but("") if negated else _NOTHING
    return f"[{'^' if negated else ''}{''.join(ranges)}]"


@bounded_cache(8192)
def _compiled(translate: Callable[..., str], *arguments: str) -> Any:
    try:
        return compile_re2(translate(*arguments))
    except (BadPattern, PatternTooComplex, re2.error):
        return compile_re2(_NOTHING)


_GLOB_SIGNS = frozenset("*?[{\\\0\ufffd")


def is_literal_glob(pattern: str) -> bool:
    """Whether the glob is known to match only its own text."""
    return _GLOB_SIGNS.isdisjoint(pattern)


def glob_matches(pattern: str, text: str, separators: str = "") -> bool:
    """Matches a gobwas glob. `*` and `?` stop at the separators, `**` does not. A bad pattern matches nothing."""
    if pattern == "*" and not separators:
        return True
    if is_literal_glob(pattern):
        return pattern == text
    return _compiled(glob_expression, pattern, separators).fullmatch(as_utf8(text)) is not None


def path_matches(pattern: str, text: str) -> bool:
    """Go's `path.Match` and `filepath.Match`: `*` and `?` stop at `/`. A bad pattern matches nothing."""
    if not any(sign in pattern for sign in "*?[\\"):
        return pattern == text
    return _compiled(_path_expression, pattern).fullmatch(as_utf8(text)) is not None


def _regex_finds(expression: str, text: str) -> bool:
    # Not RE2: Argo CD's own manual excludes namespaces with a look-ahead. Only its admin writes these.
    try:
        return re.search(expression, text) is not None
    except re.error:
        return False


def matches_any_namespace_pattern(patterns: Iterable[str], namespace: str) -> bool:
    """Whether a pattern matches the namespace.

    Each pattern is a glob or, between slashes, an unanchored regular expression.
    """
    return any(
        (len(pattern) > 1 and pattern[0] == pattern[-1] == "/" and _regex_finds(pattern[1:-1], namespace))
        or glob_matches(pattern, namespace)
        for pattern in patterns
    )
