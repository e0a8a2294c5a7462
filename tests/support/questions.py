"""Saved questions and `/metrics`, as tests write and read them."""

import json

from prometheus_client.parser import text_string_to_metric_families


def save(settings, folder, *questions, **rest):
    path = folder / "instances.yaml"
    path.write_text(json.dumps({"questions": questions, **rest}))
    settings.ARGOVIEW_CONFIG = str(path)


def samples(api):
    return [each for family in text_string_to_metric_families(api.metrics()) for each in family.samples]


def series(api, name, *labels):
    """The values of one metric, by those of the given labels."""
    found = (each for each in samples(api) if each.name == name)
    return {"/".join(each.labels[label] for label in labels): each.value for each in found}
