"""YAML that Kubernetes reads back as the same values."""

from typing import Any

import yaml

from inventory.formats.scalars import plain_value

# Only escapes keep these: a reader folds them, or turns them into a newline.
_OTHER_LINE_BREAKS = frozenset("\x85\u2028\u2029")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML would leave `y`, `1e3` and `0o17` bare, which Kubernetes takes for a boolean and numbers.
    style = "|" if "\n" in text else None if isinstance(plain_value(text), str) else "'"
    if not _OTHER_LINE_BREAKS.isdisjoint(text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _text)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
