"""The links from a group's count to exactly the rows that it counted."""

from typing import NamedTuple

from django.urls import reverse

from inventory.argocd.tags import image_name
from inventory.formats.tables import Row
from inventory.kube.objects import SECRET_TYPE_LABEL
from inventory.pages.addresses import with_query
from inventory.query.filters import NONE, Params
from inventory.query.fleet import Fleet
from inventory.query.fleet_filters import word_or_exact
from inventory.query.grouping import DIMENSIONS
from inventory.query.running import VersionedKind
from inventory.query.selection import select
from inventory.query.spelling import Spelling, filter_value


def dimension_choices(fleet: Fleet, chosen: list[str]) -> list[str]:
    labels = {f"label:{key}" for key, _ in select(fleet).distinct("label")}
    labels |= {f"cluster_label:{key}" for place in fleet.places for each in place.label_sets for key in each}
    labels.discard(f"cluster_label:{SECRET_TYPE_LABEL}")
    return list(dict.fromkeys([*sorted(DIMENSIONS), *sorted(labels)[:200], *chosen]))


def dimensions_in(params: Params) -> list[str]:
    return list(dict.fromkeys(part.strip() for value in params.get("by", []) for part in value.split(",")))


class Value(NamedTuple):
    """One value of a dimension, and the filters that lead to its resources."""

    text: str
    detail: str
    filters: tuple[tuple[str, str], ...]
    is_ambiguous: bool = False  # another value has the same text, so the detail must be shown


class DrillDown:
    """Makes the values and links of the groups that were counted under some filters."""

    def __init__(self, fleet: Fleet, filters: Params) -> None:
        self._spelling, self._filters = Spelling(fleet), filters
        self._apps_path = reverse("applications")  # once, for the hundreds of links of a matrix

    def value(self, row: Row, dimension: str) -> Value:
        family, colon, key = dimension.partition(":")
        word, spelled = row[dimension], self._spelling.value
        if colon:
            if not row[f"has_{dimension}"]:
                return Value("(none)", "", ((family, f"!{key}"),))
            return Value(word or "(empty)", "", ((family, f"{key}={word}"),))
        text = filter_value(dimension, word) if word != "" or dimension == "group" else "(none)"
        if dimension == "kind":
            return Value(text, row["group"], tuple((name, spelled(name, row[name])) for name in ("kind", "group")))
        if dimension == "app":
            filters = ("app", f"{row['app_namespace']}/{word}"), ("instance", spelled("instance", row["instance"]))
            return Value(text, row["instance"], filters)
        if dimension == "cluster":
            written = self._spelling.cluster(word, row["cluster_id"])
            where = row["cluster_id"].removeprefix(f"{word}@")
            detail = "" if word in (written, where) else where
            return Value(text, detail, (("cluster", written),), bool(detail))
        if dimension == "appset" and word not in self._filters.get("appset", [word]):
            # The page asks for sets by `namespace/name`, and the name alone would find those of other namespaces.
            qualified = [each for each in self._filters["appset"] if each.endswith(f"/{word}")]
            if qualified:
                return Value(text, "", tuple(("appset", each) for each in qualified))
        return Value(text, "", ((dimension, spelled(dimension, word)),))

    def thing(self, versioned: VersionedKind, name: str, version: str | None = None) -> Value:
        """Returns the value for a chart, an image or an ApplicationSet, in one version if that is given."""
        key, version_key = versioned.filters
        if key == "image":
            # A filter such as `image=redis:7` says more than the name does, and so stays.
            asked = [each for each in self._filters.get(key, []) if image_name(word_or_exact(each.strip())) == name]
            filters = [(key, each) for each in asked or [name]]
        else:
            filters = [*self.value({key: name}, key).filters, *([("chart", NONE)] if key == "appset" else [])]
        if version is not None:
            filters.append((version_key, self._spelling.value(version_key, version)))
        return Value(name, "", tuple(filters))

    def params(self, *values: Value) -> dict[str, list[str]]:
        params = {name: list(written) for name, written in self._filters.items()}
        for value in values:
            params |= {name: [] for name, _ in value.filters if not name.endswith("label")}
            for name, written in value.filters:
                params.setdefault(name, []).append(written)
        return params

    def resources_url(self, *values: Value) -> str:
        return with_query(reverse("resources"), self.params(*values))

    def apps_url(self, *values: Value, only_with_resources: bool = False, by: str = "") -> str:
        params = self.params(*values)
        if only_with_resources:
            params.setdefault("kind__not", []).append(NONE)
        return with_query(self._apps_path, params | ({"by": [by]} if by else {}))
