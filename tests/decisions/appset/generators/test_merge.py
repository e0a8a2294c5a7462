"""Corners that the generated cases seldom reach. Each expected answer is the one that Argo CD gave."""

import pytest

from tests.decisions.appset import world
from tests.support.manifests import application_set


@pytest.mark.parametrize("first", [{"elements": [{}]}, {"elementsYaml": "[null]"}])
def test_overriding_an_empty_element_is_an_error(tmp_path, first):
    merge = {"mergeKeys": ["name"], "generators": [{"list": first}, {"list": {"elements": [{"env": "qa"}]}}]}

    assert world.our_answer(application_set("set", [{"merge": merge}]), world.environment(tmp_path)) == "error"
