"""Writes text so that Markdown shows it as text."""

import re
from urllib.parse import quote

_SPECIAL = re.compile(r"[\\`*_\[\]<>|#~&$!]")
# These would become a mention, a reference or a link, whatever is escaped around them.
_LIVE_WORD = re.compile(r"\S*(?:@|://|www\.|#\d)\S*")


def code_span(text: object) -> str:
    """Makes a code span. Only a table's bar and a backtick need escaping in one."""
    flat = " ".join(str(text).split()).replace("`", "'").replace("\\|", "\\ |").replace("|", "\\|")
    return f"`{flat}`" if flat else ""


def link(text: str, url: str) -> str:
    return f"[{text}]({quote(url, safe='%/:?#=&@+,;')})" if url else text


def prose(text: str) -> str:
    """Escapes a message, keeping the names in backticks as code."""
    pieces = re.split(r"`([^`]+)`", " ".join(text.split()))
    words = (
        code_span(piece) if index % 2 else " ".join(map(_word, piece.split(" "))) for index, piece in enumerate(pieces)
    )
    return "".join(words).replace("``", "` `")


def _word(word: str) -> str:
    if _LIVE_WORD.fullmatch(word):
        return code_span(word.removesuffix(",")) + "," * word.endswith(",")
    return _SPECIAL.sub(r"\\\g<0>", word)
