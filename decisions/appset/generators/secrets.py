"""Cluster secrets, indexed by label: a fleet has thousands of selectors over hundreds of clusters."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from decisions.base.errors import ArgoError
from inventory.kube.objects import SECRET_TYPE_LABEL, Object, labels_of, object_name
from inventory.kube.selectors import Selector, SelectorError, from_label_selector


def cluster_selector(spec: dict[str, Any]) -> Selector:
    """Parses the generator's selector, without the secret-type label, which Argo CD overrides."""
    written = spec.get("selector", {})
    labels = {key: value for key, value in written.get("matchLabels", {}).items() if key != SECRET_TYPE_LABEL}
    try:
        return from_label_selector({**written, "matchLabels": labels})
    except SelectorError as error:
        raise ArgoError(str(error), ("selector",)) from None


class ClusterSecrets:
    def __init__(self, secrets: Iterable[Object]) -> None:
        self.all = sorted(secrets, key=object_name)
        self._every_position = set(range(len(self.all)))
        self._positions: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for position, secret in enumerate(self.all):
            for key, value in labels_of(secret).items():
                self._positions[key][value].add(position)

    def matching(self, selector: Selector) -> list[Object]:
        found = self._every_position
        for requirement in selector.requirements:
            by_value = self._positions.get(requirement.key, {})
            values = requirement.values or by_value
            named = set().union(*(by_value.get(value, ()) for value in values))
            found = found & named if requirement.operator in ("In", "Exists") else found - named
        return [self.all[position] for position in sorted(found)]
