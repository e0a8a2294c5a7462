"""The recorded matches are from Argo CD's util/glob (37ee009) and Go's path.Match."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inventory.argocd.glob import glob_matches, matches_any_namespace_pattern, path_matches

RECORDED = json.loads(Path(__file__).with_name("recorded_globs.json").read_text())
DIALECTS = {"glob": glob_matches, "glob with separator": lambda *pair: glob_matches(*pair, "/"), "path": path_matches}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_patterns_match_what_go_matches(dialect):
    expected = {case["pattern"]: case["matches"] for case in RECORDED["cases"] if case["dialect"] == dialect}

    found = {each: [text for text in RECORDED["texts"] if DIALECTS[dialect](each, text)] for each in expected}

    assert found == expected


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab/*?[]{},!-\\^é", min_size=1, max_size=12))
def test_an_escaped_text_matches_itself_and_nothing_longer(text):
    escaped = "".join(f"\\{character}" for character in text)

    for matches in DIALECTS.values():
        assert matches(escaped, text)
        assert not matches(escaped, text + "a")
        assert matches(text, "ab") in (True, False)


def test_a_pattern_that_would_make_a_backtracker_hang_is_answered():
    assert not glob_matches("*a" * 60 + "b", "a" * 5000)


@pytest.mark.parametrize(
    ("pattern", "served"),
    [("team-*", True), ("/^team-[a-z]$/", True), ("/eam/", True), ("/^((?!team).)*$/", False), ("/(/", False)],
)
def test_namespace_patterns_are_globs_or_unanchored_regexes(pattern, served):
    assert matches_any_namespace_pattern([pattern], "team-a") is served
