"""The paths are those that jq's own `[path(EXPRESSION)]` gives, or none where it fails."""

import pytest

from decisions.base.errors import Unknown
from decisions.languages import jq

DOCUMENT = {"a": [{"n": "one", "on": True}, {"n": "two", "v": 1}], "k.y": "text"}
PLACES = {
    ".a[].n": [("a", 0, "n"), ("a", 1, "n")],
    '.["k.y"], .a[0]': [("k.y",), ("a", 0)],
    '.a[] | select(.n == "two").v': [("a", 1, "v")],
    '.a[] | select(.n != "one" or .on)': [("a", 0), ("a", 1)],
    '.a[] | select((.n | startswith("t")) and (.on | not))': [("a", 1)],
    ".a[] | select(.on == 1)": [],
    '."k.y".deeper?': [],
    '.a[0], ."k.y".deeper': [],
}


@pytest.mark.parametrize("expression", PLACES)
def test_places(expression):
    assert jq.paths(expression, DOCUMENT) == PLACES[expression]


@pytest.mark.parametrize("expression", ["..", ".a | map(.n)", '.a[] | select(.n | test("o"))', ".a[1:]", ".a["])
def test_the_rest_of_jq_is_unknown_and_never_ignored(expression):
    with pytest.raises(Unknown):
        jq.paths(expression, DOCUMENT)
