"""Generated templates, with what Go 1.26 printed for them; see oracle/record.py. `null` stands for an error."""

import json
from pathlib import Path

import pytest

from decisions.base.errors import ArgoError, Unknown
from decisions.languages.templates.go.values import MapList, StringList, StringMap, from_json_value
from decisions.languages.templates.renderer import Renderer

_GO_TYPES = {"labels": StringMap, "segments": StringList, "clusters": MapList}


def typed(data):
    return {
        key: _GO_TYPES[key](value) if key in _GO_TYPES else typed(value) if isinstance(value, dict) else value
        for key, value in data.items()
    }


@pytest.mark.parametrize("recording", ["go_answers.jsonl", "argo_answers.jsonl"])
def test_a_template_gives_what_go_gives_or_is_unknown(recording):
    data, *cases = map(json.loads, Path(__file__).with_name(recording).read_text().splitlines())
    wrong, unknown = [], 0
    for template, options, expected in cases:
        try:
            rendered = Renderer(True, options).render(template, typed(from_json_value(data)))
        except ArgoError:
            rendered = None
        except Unknown:
            unknown += 1
            continue
        if rendered != expected:
            wrong.append((template, expected, rendered))

    assert wrong == []
    assert unknown < 0.03 * len(cases)
