"""Evaluates Jsonnet files, in a process of their own."""

import importlib.metadata
import importlib.util
import posixpath
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson

from decisions.base.errors import ArgoError, EvaluationStopped, Unknown, secret_decides
from decisions.base.memo import Remembered
from decisions.git.tree import Tree
from decisions.render.builds import LocatedSource
from decisions.render.cache import digest
from decisions.render.layout import Layout, as_text, is_outside, joined
from decisions.render.objects import flattened
from decisions.render.programs import Program, run_program
from inventory.argocd.glob import compile_re2
from inventory.kube.objects import Object, list_at
from inventory.secrets.stand_ins import STAND_IN

# An import takes only a literal, so all of them can be found without evaluating anything.
_IMPORT = compile_re2(r"""\bimport(?:str|bin)?(?:\s|(?s:/\*.*?\*/)|(?://|#).*\n)*@?(?:"[^"\n]*"|'[^'\n]*')""")
_WORKER = Path(__file__).with_name("jsonnet_worker.py")


def search_path(directory: str, options: Object) -> tuple[str, ...]:
    """Lists where an import is looked for after the importing file's own directory. The last library wins."""
    return (*(joined("", str(each)) for each in reversed(list_at(options, "libs"))), directory)


def imported_paths(tree: Tree, scripts: Iterable[str], libraries: Iterable[str]) -> set[str]:
    """Lists the scripts and every path at which one of their imports is looked for, at any depth."""
    found = set(scripts)
    pending = list(found)
    while pending:
        path = pending.pop()
        with suppress(EvaluationStopped):
            for match in _IMPORT.finditer(tree.read(path)):
                text = match.group().decode(errors="replace")
                name = text[:-1].rpartition(text[-1])[2]
                places = {joined(each, name) for each in (posixpath.dirname(path), *libraries)}
                new = {each for each in places if not is_outside(each)} - found
                found |= new
                pending += new
    return found


@cache
def _binding() -> tuple[Path, str]:
    module = importlib.util.find_spec("_jsonnet")
    if module is None or module.origin is None:
        raise Unknown("Jsonnet is not installed; install argoview with the extra `argoview[jsonnet]`")
    return Path(module.origin).parent, importlib.metadata.version("jsonnet")


def _is_inspected(variable: str, layout: Layout) -> bool:
    """Whether a line with a condition names the variable, or a local that is set to it. It may find too much."""
    text = "\n".join(as_text(blob.read()) for blob in layout.files.values())
    aliases = re.findall(rf"(\w+)\s*[=:]+\s*std\.extVar\(.{re.escape(variable)}.\)", text)
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, (variable, *aliases)))})\b")
    return any(map(named.search, re.findall(r"\b(?:if|assert|in)\b(.*?)(?:\bthen\b|$)", text, re.MULTILINE)))


class JsonnetFiles:
    def __init__(self, source: LocatedSource, scripts: list[str], memo: Remembered) -> None:
        self._packages, version = _binding()
        options, tree = (source.spec.get("directory") or {}).get("jsonnet", {}), source.tree
        libraries = search_path(source.directory, options)
        if any(map(is_outside, libraries)):
            raise ArgoError("a Jsonnet library is outside the repository")
        variables: dict[str, dict[str, str]] = {}
        for key, prefix in (("extVars", "ext"), ("tlas", "tla")):
            for each in options.get(key, []):
                kind = f"{prefix}_codes" if each.get("code") else f"{prefix}_vars"
                variables.setdefault(kind, {})[each.get("name", "")] = source.environment.expand(each.get("value", ""))

        def gather() -> Layout:
            layout = Layout()
            for path in imported_paths(tree, scripts, libraries):
                layout.add_path("0", tree, path)
            return layout

        self.layout = memo.get(("jsonnet", tree, tuple(scripts), libraries), gather)
        hidden = [name for each in variables.values() for name, text in each.items() if STAND_IN.fullmatch(text)]
        if name := next((each for each in hidden if _is_inspected(each, self.layout)), None):
            raise secret_decides(f"its Jsonnet looks at the content of `{name}`")
        self._request = {"libraries": libraries, "variables": variables}
        self._program = Program("jsonnet", sys.executable, version)
        self.key = digest(version, self.layout.id, self._request)

    def evaluate(self, path: str, folder: Path) -> list[Object]:
        (folder / "request.json").write_bytes(orjson.dumps({**self._request, "file": path}))
        output = run_program(
            self._program,
            ["-I", "-S", str(_WORKER), str(self._packages), str(folder / "request.json")],
            folder,
            directory="0",
            also_reads=[_WORKER, self._packages, Path(sys.prefix), Path(sys.base_prefix)],
        )
        value = orjson.loads(output)
        return flattened(value if isinstance(value, list) else [value], path)
