"""Follows secrets through an ApplicationSet's template, where they can change their name.

With `password: '{{ .metadata.annotations.mail }}'` the clusters' annotation `mail` is a secret. With
`relay: '{{ .password }}'` the Applications' `relay` is one.
"""

import re
from collections.abc import Iterator
from typing import Any

from inventory.kube.objects import Object, map_at
from inventory.secrets import fields
from inventory.secrets.free_text import TAG, has_hint, replace_secrets
from inventory.secrets.names import WRAPPERS, SecretNames, Sensitivity
from inventory.secrets.yaml_text import YamlText

_PASSES_ON = r'(?:s?quote|toString|toJson|toYaml|trim|b64enc|b64dec|urlquery|(?:default|required)\s+"[^"{]*")\s+'
_PARAMETER = re.compile(
    rf'\{{\{{-?\s*(?:{_PASSES_ON})*(?:index\s+\$?([.\w]+)\s+"([^"]+)"|\$?([-./\w]+))\s*(?:\|[^{{}}]*)?-?\}}\}}'
)
ANNOTATION = "metadata.annotations."
# The generators give these, and they choose clusters and files.
_NEVER_SECRET = re.compile(r"name|nameNormalized|server|project|cluster|url|path\b.*|metadata\.labels\..*")
_IDENTIFYING = fields.NEVER_HIDDEN - {"secretName"}
_WHOLE_FILES = ("", "helm", "patch")
_SAMPLE = "Sample0value"


def _templated(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Gives each text with a tag, and the name that it stands under."""
    if isinstance(value, dict):
        entry = next((each for key in fields.ENTRY_NAMES if isinstance(each := value.get(key), str)), None)
        for key, item in value.items():
            is_entry = entry is not None and key in fields.ENTRY_VALUES
            yield from _templated(item, str(entry) if is_entry else name if key in WRAPPERS else key)
    elif isinstance(value, list):
        for item in value:
            yield from _templated(item, name)
    elif isinstance(value, str) and "{{" in value:
        parsed = YamlText.read(value) if name in _WHOLE_FILES and ": " in value else None
        yield from _templated(parsed.documents) if parsed else [(name, str(value))]


def _parameter(tag: re.Match[str]) -> str:
    return (f"{tag[1]}.{tag[2]}" if tag[2] else tag[3]).lstrip(".")


def _is_in_a_secrets_place(tag: re.Match[str], names: SecretNames) -> bool:
    """Whether the text around a tag says that it is a secret, as a URL or `--password=` does."""
    text, start, end = tag.string, *tag.span()
    sample = text[max(start - 200, 0) : start] + _SAMPLE + text[end : end + 200]

    def hide(secret: str, sensitivity: Sensitivity) -> str:
        return "" if secret == _SAMPLE and sensitivity is Sensitivity.CERTAIN else secret

    return has_hint(sample, names) and _SAMPLE not in replace_secrets(sample, names, hide, is_masked=False)


def names_in_templates(appset: Object, given: SecretNames) -> frozenset[str]:
    """Finds the further names under which an ApplicationSet, its inputs and its Applications have secrets."""
    parts = [map_at(appset, "spec").get(key) for key in ("template", "templatePatch", "generators")]
    if not has_hint(str(parts), given):
        return frozenset()
    texts = list(_templated(parts))
    identifying = " ".join(tag for name, text in texts if name in _IDENTIFYING for tag in TAG.findall(text))
    uses = [
        (name, tag, _is_in_a_secrets_place(tag, given)) for name, text in texts for tag in _PARAMETER.finditer(text)
    ]
    found: set[str] = set()
    for _ in range(2):  # a generator's `values` can be a step on the way
        known = SecretNames((*given.patterns, *sorted(found)))
        for name, tag, is_placed in uses:
            parameter = _parameter(tag)
            last = parameter.removeprefix(ANNOTATION).removeprefix("values.")
            if _NEVER_SECRET.fullmatch(parameter) or re.search(rf"\b{re.escape(last)}\b", identifying):
                continue
            if is_placed or (known.sensitivity(name) is Sensitivity.CERTAIN and tag[0] == tag.string.strip()):
                found |= set() if given.sensitivity(last) else {parameter, last}
            elif known.sensitivity(last) and not given.sensitivity(name) and name not in (*_IDENTIFYING, *_WHOLE_FILES):
                found.add(name)
    return frozenset(each for each in found if "*" not in each and re.search(r"\w", each))
