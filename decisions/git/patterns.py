"""Which directories and files a git generator's paths select. Argo CD uses three pattern dialects for that."""

import posixpath
import re
from functools import partial
from typing import Any

import re2

from decisions.base.errors import ArgoError, LimitExceeded, Unknown
from decisions.base.limits import MAX_PATTERN
from decisions.git.tree import Tree
from inventory.argocd.glob import as_utf8, compile_re2, path_matches
from inventory.caching import bounded_cache

_TOKEN = re.compile(r"\\.|\[[!^]?\]?(?>(?:\[:[a-z]+:\]|\\.|[^\]\\])*)\]|(?<![^/])\*\*(?:/|\Z)|.", re.DOTALL)
_WILDCARD = re.compile(r"[*?\[{\\]")

Paths = list[dict[str, Any]]  # each with `path`, and perhaps `exclude`


def matching_directories(tree: Tree, paths: Paths, include_hidden: bool) -> list[str]:
    """Lists the directories that the paths select. An exclude wins wherever it stands."""
    for entry in paths:
        _check_length(entry["path"])
        if not entry.get("exclude"):
            tree.enter_all(partial(_selects_inside, entry["path"].split("/"), include_hidden))
    found = []
    for directory in tree.directories:
        if include_hidden or "/." not in "/" + directory:
            excluded = [bool(entry.get("exclude")) for entry in paths if path_matches(entry["path"], directory)]
            if excluded and not any(excluded):
                found.append(directory)
    return sorted(found, key=lambda directory: directory.split("/"))


def _selects_inside(segments: list[str], include_hidden: bool, submodule: str) -> bool:
    depth = submodule.count("/") + 1
    is_walked = include_hidden or "/." not in "/" + submodule
    return is_walked and len(segments) > depth and path_matches("/".join(segments[:depth]), submodule)


def matching_files(tree: Tree, paths: Paths, new_globbing: bool) -> list[str]:
    included: set[str] = set()
    excluded: set[str] = set()
    for entry in paths:
        _check_length(entry["path"])
        found = (_glob if new_globbing else _pathspec)(tree, entry["path"] or ".")
        if directories := found & tree.directories:
            raise ArgoError(f"`{entry['path']}` matches the directory {min(directories)}, which is no file")
        (excluded if entry.get("exclude") else included).update(found)
    return sorted(included - excluded)


def _check_length(pattern: str) -> None:
    if len(pattern) > MAX_PATTERN:
        raise LimitExceeded(f"a path is longer than the limit of {MAX_PATTERN:,} characters")


def _pathspec(tree: Tree, written: str) -> set[str]:
    """Matches files as `git ls-files` does: `*` crosses `/`, and a directory stands for all below it.

    It sees none in a submodule.
    """
    if written.startswith(":"):
        raise Unknown(f"`{written}` uses git's pathspec magic, which argoview does not reproduce")
    pattern = posixpath.normpath(written)
    if pattern.startswith("/") or pattern.split("/")[0] == "..":
        raise ArgoError(f"`{written}` is outside the repository")
    paths = {*tree.own.files, *tree.own.submodules}
    if pattern == ".":
        return paths
    below = pattern + "/"
    if written.endswith(("/", "/.")):
        pattern = below
    expression = _compiled(pattern, new_globbing=False)
    return {
        path
        for path in paths
        if path == pattern or path.startswith(below) or (expression and expression.fullmatch(as_utf8(path)))
    }


def _glob(tree: Tree, written: str) -> set[str]:
    pattern = posixpath.normpath(written.lstrip("/") or ".")
    if pattern.split("/")[0] == "..":
        raise Unknown(f"`{written}` leads out of the repository")
    if pattern == ".":
        raise ArgoError(f"`{written}` is the repository's root, which is no file")
    expression = _compiled(pattern, new_globbing=True)
    if expression is None:
        raise ArgoError(f"`{written}` is not a valid pattern")
    may_reach_into = partial(_may_reach_into, pattern)
    tree.enter_all(may_reach_into)
    for link in sorted(filter(may_reach_into, tree.links)):
        if tree.resolve(link) not in tree.files:
            raise Unknown(f"`{written}` may reach into {link}, a linked folder that is not read")
    return {
        path
        for path in (*tree.files, *tree.directories)
        if expression.fullmatch(as_utf8(path)) or (pattern.endswith("/**") and path == pattern[:-3])
    }


def _may_reach_into(pattern: str, folder: str) -> bool:
    start = _WILDCARD.split(pattern)[0]
    is_deep_enough = "**" in pattern or pattern.count("/") > folder.count("/")
    return start.startswith(folder + "/") or (folder.startswith(start) and start != pattern and is_deep_enough)


@bounded_cache(256)
def _compiled(pattern: str, new_globbing: bool) -> Any:
    """Compiles a path pattern to RE2, or gives None if it is invalid."""
    one = "[^/]" if new_globbing else "."
    parts, open_braces = ["(?s)"], 0
    for token in _TOKEN.findall(pattern):
        if token in ("[", "\\"):
            return None
        if token.startswith("**"):
            parts.append(".*" if token == "**" else "(?:.*/)?" if new_globbing else ".*/")
        elif token in "*?":
            parts.append(one + "*" if token == "*" else one)
        elif token.startswith("["):
            members = re.sub(r"\\(\w)", r"\1", token[1:])
            negated = "[^/" if new_globbing else "[^"
            parts.append(negated + members[1:] if members[0] in "!^" else "[" + members)
        elif new_globbing and (token == "{" or (open_braces and token in ",}")):
            open_braces += {"{": 1, ",": 0, "}": -1}[token]
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            parts.append(f"\\x{{{ord(token[-1]):x}}}")
    try:
        return compile_re2("".join(parts))
    except re2.error:
        return None
