"""Recognises the files of a repository that are not objects until a tool renders them: templates and patches."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from inventory.formats.documents import InputError
from inventory.formats.yaml_reader import load_yaml
from inventory.kube.objects import list_at, text_at
from inventory.wording import counted, some_of

HELM_TEMPLATE, TEMPLATE, PATCH = "Helm template", "template", "kustomize patch"
REMEDIES = {HELM_TEMPLATE: "`helm template`", TEMPLATE: "the tool that renders it", PATCH: "`kustomize build`"}
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
TEMPLATE_FILE = re.compile(r"\.(j2|jinja2?|gotmpl|tmpl|tpl|template|jsonnet|libsonnet|cue)$", re.IGNORECASE)

_KIND = r"""\bkind["']?:\s*["']?"""
# The kinds that ApplicationSets depend on, each with what gives it away in a text that cannot be parsed.
_SIGNS = {
    **{
        kind: re.compile(rf"{_KIND}{kind}\b")
        for kind in (
            *("Application", "ApplicationSet", "AppProject", "Placement", "PlacementDecision"),
            *("ManagedCluster", "ManagedClusterSet", "ManagedClusterSetBinding"),
        )
    },
    "Secret": re.compile(rf"""secret-type["']?:\s*["']?(cluster|\{{)|\A(?=.*{_KIND}Secret\b).*\bserver["']?:""", re.S),
    "ConfigMap": re.compile(r"\bargocd-(cm|cmd-params-cm)\b|\bmatchKey\b"),
}
_WRITTEN_KIND = re.compile(r"""^(kind|\s*"kind"):\s*["']?[A-Z]\w*["']?,?\s*(#.*)?$""", re.MULTILINE)
_COMPUTED_KIND = re.compile(r"""^kind:\s*["']?\{""", re.MULTILINE)
_TAG = re.compile(r"\{\{|\{%")
# An ApplicationSet has `{{` tags of its own, but none of these.
_OTHER_TOOLS_TAG = re.compile(r"\{%|\.(Values|Release)\.")


@dataclass(frozen=True)
class Unrendered:
    """A template or patch that was passed over."""

    source: str
    what: str
    kinds: frozenset[str]  # those that it may hold or alter, of the kinds that ApplicationSets depend on
    chart: Path | None = None

    @property
    def may_hold(self) -> frozenset[str]:
        return frozenset() if self.what == PATCH else self.kinds


def kinds_named(text: str) -> frozenset[str]:
    return frozenset(kind for kind, sign in _SIGNS.items() if sign.search(text))


def kinds_rendered(text: str) -> frozenset[str]:
    """Lists the kinds that a template may give. With a document that does not spell out its kind, that is any."""
    for document in re.split(r"^---", text, flags=re.MULTILINE):
        emits = re.search(
            r"\b(include|template|tpl|toYaml|to_yaml|Files)\b|^\{\{-? *[.$][\w.]* *-?\}\}", document, re.M
        )
        if _COMPUTED_KIND.search(document) or (emits and not _WRITTEN_KIND.search(document)):
            return frozenset(_SIGNS)
    return kinds_named(text)


def chart_of(path: Path) -> Path | None:
    """Finds the Helm chart among whose templates a file is."""
    folders = (each.parent for each in path.absolute().parents if each.name == "templates")
    return next((folder for folder in folders if (folder / "Chart.yaml").is_file()), None)


def as_template(source: str, text: str) -> Unrendered | None:
    """Recognises a template in a file that cannot be parsed.

    An ApplicationSet with an unquoted tag looks like one, but is a mistake that its author must hear of.
    """
    if not _TAG.search(text):
        return None
    is_plain = "templates" in Path(source).parts or _OTHER_TOOLS_TAG.search(text) or not kinds_named(text)
    return Unrendered(source, TEMPLATE, kinds_rendered(text)) if is_plain else None


def patches_of(kustomizations: Iterable[Path]) -> dict[str, frozenset[str]]:
    """Maps the real path of each file that holds a patch to the kinds that its `target` names."""
    found: dict[str, frozenset[str]] = {}
    for path in kustomizations:
        for file, kinds in _patches(path):
            key = os.path.realpath(file)
            found[key] = found.get(key, frozenset()) | kinds
    return found


def _patches(path: Path) -> Iterator[tuple[Path, frozenset[str]]]:
    try:
        kustomization = load_yaml(path.read_bytes(), allow_duplicate_keys=True)
    except (InputError, OSError):
        return  # it is reported when it is read as a file of the folder
    for key in ("patches", "patchesJson6902", "patchesStrategicMerge"):
        for entry in list_at(kustomization, key):
            written = entry if isinstance(entry, str) else text_at(entry, "path") or text_at(entry, "patch")
            kinds = kinds_named(f"kind: {text_at(entry, 'target', 'kind')}\n{text_at(entry, 'target', 'name')}")
            if written.isprintable() and not text_at(entry, "patch"):
                yield path.parent / written, kinds
            elif kinds := kinds | kinds_named(written):
                yield path, kinds


def chart_digest(chart: Path) -> str:
    """Digests all the files of a chart, since its values and helpers decide what a template gives."""
    digest = hashlib.sha256()
    for path in sorted(each for each in chart.rglob("*") if each.is_file()):
        name = path.relative_to(chart)
        if name.parts[0] != ".git":
            digest.update(os.fsencode(name) + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def describe(files: Iterable[Unrendered]) -> list[str]:
    """Words what was passed over: a line for each sort of file, with those that may matter apart."""
    groups: dict[tuple[str, bool], list[Unrendered]] = {}
    for each in files:
        groups.setdefault((each.what, bool(each.kinds)), []).append(each)
    lines = []
    for (what, matters), group in sorted(groups.items()):
        number = counted(len(group), f"{what} file")
        line = f"passed over {number} ({some_of([each.source for each in group], most=3)})"
        if matters:
            kinds = ", ".join(sorted({kind for each in group for kind in each.kinds}))
            line += f", which may {'alter' if what == PATCH else 'hold'} objects of the kinds {kinds}"
            line += f"; give the output of {REMEDIES[what]} instead"
        lines.append(line)
    return lines
