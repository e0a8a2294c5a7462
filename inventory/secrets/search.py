"""Walks an object, and replaces each secret that its place, its name or its shape gives away."""

import json
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from inventory.kube.objects import APPLICATION_SET, CRD, SECRET, SECRET_TYPE_LABEL, Object, labels_of, map_at, text_at
from inventory.kube.trim import COPIES_OF_THE_OBJECT
from inventory.secrets import fields
from inventory.secrets.free_text import TAG, has_hint, replace_secrets
from inventory.secrets.names import (
    WRAPPERS,
    SecretNames,
    Sensitivity,
    can_be_secret,
    holds_secrets,
    is_placeholder,
    names_a_key,
)
from inventory.secrets.stand_ins import MASK, STAND_IN, decoded, encoded, stand_in
from inventory.secrets.template_names import names_in_templates
from inventory.secrets.yaml_text import YamlText

_MAX_TEXTS_IN_TEXTS = 6
_NAME_IN_TEXT = re.compile(r"[\w./-]+")
_STARTS_AS_YAML = re.compile(r"\s*(?:[{\[]|- |\S+: )")
_PLAIN_WORDS = re.compile(r"[a-z_.-]+")
_FLAG = re.compile(r"--?[\w.-]+")
# The text that a tag gives by itself, or by default.
_LITERAL_IN_TAG = re.compile(r'((?:\bdefault|^\{\{-?)\s*")([^"\\]+)(?=")')


class Within(Enum):
    ORDINARY = auto()
    LABELS = auto()
    SECRET_PATCH = auto()  # a JSON patch of a Secret
    SECRET = auto()  # every value is a secret
    SECRET_DATA = auto()  # the same, in base64


class Position(NamedTuple):
    name: str = ""
    parent: str = ""
    within: Within = Within.ORDINARY
    depth: int = 0  # of texts that are YAML themselves

    def under(self, key: str) -> "Position":
        within = Within.LABELS if key in fields.LABELS and self.within is Within.ORDINARY else self.within
        return self if key in WRAPPERS else Position(key, self.name, within, self.depth)


_TOP = Position()


@dataclass
class Search:
    """One pass. `found` collects the secrets, so that their copies can be looked for afterwards."""

    key: str
    names: SecretNames
    found: set[str] = field(default_factory=set)
    _texts: dict[tuple[str, Within, int], str] = field(default_factory=dict)  # a row repeats its Helm values

    def in_object(self, obj: Any) -> Any:
        """For an object as it is applied. Its Secret's values are no templates, whatever they look like."""
        if text_at(obj, "kind") == CRD.kind:  # a schema names fields, and has no values
            return {**obj, **self.in_value({"metadata": obj["metadata"]})} if "metadata" in obj else obj
        if text_at(obj, "kind") == APPLICATION_SET.kind and (further := names_in_templates(obj, self.names)):
            names = SecretNames((*self.names.patterns, *sorted(further)))
            return Search(self.key, names, self.found).in_value(obj)
        return self._in_map(obj, _TOP, keeps_tags=False) if isinstance(obj, dict) else self.in_value(obj)

    def in_value(self, value: Any, at: Position = _TOP) -> Any:
        if isinstance(value, dict | list):
            result = self._in_map(value, at) if isinstance(value, dict) else self._in_list(value, at)
            return value if result == value else result  # a template's own types of map and list stay
        if value is None or isinstance(value, bool):
            return value
        if at.within in (Within.SECRET, Within.SECRET_DATA):
            is_template = TAG.search(str(value))
            return self._hidden(value) if is_template else self._of_secret(value, at.within is Within.SECRET_DATA)
        sensitivity = self.names.sensitivity(at.name, at.parent)
        if at.within is Within.LABELS and sensitivity is not Sensitivity.CERTAIN:
            sensitivity = Sensitivity.NONE
        if at.name == "auth" and ":" in (decoded(str(value)) or ""):  # a registry's login, as Docker keeps it
            sensitivity = Sensitivity.CERTAIN
        if sensitivity:
            text = f"{value:.20g}" if isinstance(value, float) else str(value)
            if can_be_secret(text, sensitivity) and not names_a_key(at.parent + at.name, text):
                return self._hidden(text, sensitivity)
        return self.in_text(value, at) if isinstance(value, str) else value

    def in_text(self, text: str, at: Position = _TOP) -> str:
        if at.within is not Within.SECRET_PATCH and not has_hint(text, self.names):
            return text
        if at.name in fields.MESSAGES or at.name in fields.ADDRESSES:
            return replace_secrets(text, self.names, self._masked, is_masked=True)
        if at.name in fields.IDENTITY and "://" not in text:
            return text
        if (key := (text, at.within, at.depth)) not in self._texts:
            self._texts[key] = self._in_any_text(text, at)
        return self._texts[key]

    def _in_any_text(self, text: str, at: Position) -> str:
        if not ("\n" in text or _STARTS_AS_YAML.match(text)) or at.depth >= _MAX_TEXTS_IN_TEXTS:
            return self._in_free_text(text)
        # Parsing is slow, and most values only mention such names as `imagePullSecrets`.
        if not self._names_a_secret(text, at) and Search(self.key, self.names)._in_free_text(text) == text:
            return text
        if parsed := YamlText.read(text):
            inside = Position(within=at.within, depth=at.depth + 1)
            return parsed.written(self._in_list(parsed.documents, inside), self._in_free_text)
        return self._in_free_text(text)

    def _names_a_secret(self, text: str, at: Position) -> bool:
        words = set(_NAME_IN_TEXT.findall(text))
        return (
            at.within is Within.SECRET_PATCH
            or bool(self.names.patterns)
            or not words.isdisjoint(("key", "auths", "secretGenerator"))
            or any(self.names.sensitivity(each) or holds_secrets(each) for each in words if has_hint(each, self.names))
        )

    def _in_free_text(self, text: str) -> str:
        return replace_secrets(text, self.names, self._hidden, is_masked=False) if has_hint(text, self.names) else text

    def _in_map(self, value: Object, at: Position, keeps_tags: bool = True) -> Object:
        entry = next((name for key in fields.ENTRY_NAMES if isinstance(name := value.get(key), str)), None)
        result = {}
        for key, item in value.items():
            if at.within in (Within.SECRET, Within.SECRET_DATA):
                result[key] = self.in_value(item, at)
            elif key in ("data", "stringData") and value.get("kind") == SECRET.kind:
                result[key] = self._in_secret(value, key, keeps_tags)
            elif key in COPIES_OF_THE_OBJECT and isinstance(item, str):
                result[key] = stand_in(self.key, item)
            elif key in fields.ENTRY_VALUES and entry is not None:
                result[key] = self.in_value(item, self._of_entry(entry, at))
            elif key == "patch" and text_at(value, "target", "kind") == SECRET.kind:
                result[key] = self.in_value(item, at._replace(name=key, within=Within.SECRET_PATCH))
            elif key == "literals" and at.name == "secretGenerator" and isinstance(item, list):
                result[key] = [self._of_literal(each) for each in item]
            elif key in ("key", "secretKey") and not value.keys().isdisjoint(("name", "secretName", "remoteRef")):
                # Beside a Secret's name, `key` is the name of one of its keys.
                is_reference = key == "key" or "remoteRef" in value or "secretName" in value
                result[key] = self.in_value(item, _TOP if is_reference else at.under(key))
            else:
                result[key] = self.in_value(item, at.under(key))
        return result

    def _of_entry(self, name: str, at: Position) -> Position:
        if at.within is Within.SECRET_PATCH and name.startswith(("/data", "/stringData")):
            return at._replace(within=Within.SECRET_DATA if name.startswith("/data") else Within.SECRET)
        # The entry's name is the user's own, and so no field of Kubernetes, even if it is `path` or `message`.
        return at._replace(name=f"{name}.value", parent=at.name)

    def _in_list(self, items: list[Any], at: Position) -> list[Any]:
        # A list such as `secrets: [shop, mail]` says which there are.
        is_of_names = at.within is Within.ORDINARY and self.names.sensitivity(at.name, at.parent) is Sensitivity.LIKELY
        # Helm's parameters give an entry in two halves: `env[0].name` and `env[0].value`.
        halves = {
            name.removesuffix(".name") + ".value": text_at(each, "value")
            for each in items
            if isinstance(each, dict) and (name := text_at(each, "name")).endswith("].name")
        }
        result = []
        for before, item in zip([None, *items], items, strict=False):
            if isinstance(before, str) and _FLAG.fullmatch(before) and not str(item).startswith("-"):
                result.append(self.in_value(item, at.under(f"{before}.value")))
            elif halves and (entry := halves.get(text_at(item, "name"))) and self.names.sensitivity(entry):
                result.append(self.in_value(item | {"name": entry}, at) | {"name": item["name"]})
            elif is_of_names and isinstance(item, str) and _PLAIN_WORDS.fullmatch(item):
                result.append(self.in_text(item, at))
            else:
                result.append(self.in_value(item, at))
        return result

    def _in_secret(self, secret: Object, part: str, keeps_tags: bool) -> Any:
        values, is_encoded = secret[part], part == "data"
        at = Position(within=Within.SECRET_DATA if is_encoded else Within.SECRET)
        if not isinstance(values, dict):
            return self.in_value(values, at)
        keys = {*map_at(secret, "data"), *map_at(secret, "stringData")}
        # One that has just lost its label still has to be matched with its cluster.
        is_cluster = labels_of(secret).get(SECRET_TYPE_LABEL) == "cluster" or {"server", "config"} <= keys
        result = {}
        for key, item in values.items():
            if is_cluster and key in fields.CLUSTER_KEYS:
                result[key] = item if is_encoded else self.in_value(item, Position(key))
            elif isinstance(item, str) and not (keeps_tags and TAG.search(item)):
                result[key] = self._of_secret(item, is_encoded, is_config=is_cluster and key == "config")
            else:
                result[key] = self.in_value(item, at)
        return result

    def _of_secret(self, value: Any, is_encoded: bool, is_config: bool = False) -> Any:
        plain = (decoded(str(value)) if is_encoded else None) or str(value)
        if not plain or is_placeholder(plain) or STAND_IN.fullmatch(str(value)):
            return value
        if is_config and _is_json_map(plain):  # Argo CD fails on one that is not, and only on that
            if not STAND_IN.fullmatch(text_at(json.loads(plain), "hidden")):
                self.in_text(plain)
                plain = json.dumps({"hidden": self._stand_in(plain)})
        else:
            self.in_text(plain)  # a password in a file of the Secret may have copies too
            plain = self._stand_in(plain)
        return encoded(plain) if is_encoded else plain

    def _of_literal(self, literal: Any) -> Any:
        name, sign, value = str(literal).partition("=")
        return f"{name}={self._hidden(value)}" if sign and value else literal

    def _stand_in(self, secret: str) -> str:
        if not STAND_IN.search(secret):
            self.found.add(str(secret))
        return stand_in(self.key, str(secret))

    def _masked(self, secret: str, sensitivity: Sensitivity) -> str:
        return secret if TAG.search(secret) else MASK

    def _hidden(self, secret: str, sensitivity: Sensitivity = Sensitivity.CERTAIN) -> str:
        """Replaces a secret. Of a template it replaces what is written out, and keeps the tags."""
        tags = TAG.findall(secret)
        if not tags:
            return self._stand_in(secret)
        if sensitivity is not Sensitivity.CERTAIN:
            return secret

        def literal(text: str) -> str:
            return text.replace(text.strip(), self._stand_in(text.strip())) if re.search(r"\w{3}", text) else text

        tags = [_LITERAL_IN_TAG.sub(lambda found: found[1] + literal(found[2]), tag) for tag in tags]
        return "".join(literal(text) + tag for text, tag in zip(TAG.split(secret), [*tags, ""], strict=True))


def _is_json_map(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | None)
    except (ValueError, RecursionError):
        return False
