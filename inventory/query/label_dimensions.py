"""The dimensions `label:KEY` and `cluster_label:KEY`, in which None stands for an absent label."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from inventory.index.columns import Dimension, Ints, Vocabulary, spans
from inventory.query import matchers
from inventory.query.selection import Selection

SECRETS = "secrets"


class SecretRows(NamedTuple):
    """A row for each app and each secret of its cluster, since a selector matches any one secret."""

    owners: Ints
    labels: Dimension  # positions in `label_sets`
    label_sets: list[Mapping[str, str]]

    @classmethod
    def of(cls, selection: Selection) -> "SecretRows":
        """Lists the secrets that pass `cluster_label`. A cluster that the viewer may not get has none."""
        fleet, places = selection.fleet, selection.frame["place"]
        selectors = selection.criteria.values("cluster_label")
        by_place = [
            [labels for labels in place.label_sets if all(matchers.labels_match(labels, each) for each in selectors)]
            if fleet.sees_place(place)
            else []
            for place in places.words
        ]
        counts, slots = np.array(list(map(len, by_place)), np.int32), selection.app_slots
        codes, label_sets = places.codes(slots), [labels for each in by_place for labels in each]
        vocabulary = Vocabulary()
        vocabulary.encode(range(len(label_sets)))
        positions = spans((np.cumsum(counts) - counts)[codes], counts[codes])
        return cls(slots.repeat(counts[codes]), Dimension(SECRETS, positions, vocabulary, len(vocabulary)), label_sets)

    def label(self, key: str) -> Dimension:
        return self.labels.derive(lambda position: self.label_sets[position].get(key))
