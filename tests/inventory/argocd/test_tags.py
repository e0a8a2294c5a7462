"""Which tags are versions, and what a constraint says of them."""

import operator
import random

import pytest

from inventory.argocd.semver import Constraint
from inventory.argocd.tags import image_tag, is_older, meets, version_in
from inventory.query.ranges import VersionRange

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


@pytest.mark.parametrize(
    "tag",
    ["latest", "stable-alpine", "sha256:1234", "1234567", "1a2b3c4", "12e4567", "20240131", "2024-01-31", "2024.01.31",
     "31-01-2024", "4711", "123-abcdef0", "1.2.3.4", "main", "", "١.٢"],
)  # fmt: skip
def test_names_commits_dates_and_build_numbers_are_no_versions(tag):
    assert version_in(tag) is None
    assert meets(Constraint("<1.26"), tag) is None
    assert is_older(tag, "1.0.0") is None


@pytest.mark.parametrize(
    ("constraint", "tag", "verdict"),
    [
        ("<1.26", "1.25.3-alpine", True),
        (">=1.25.3", "1.25.3-alpine", True),
        ("<1.26", "1.26.0-alpine", False),
        ("<1.26", "1.26.0-debian-12-r3", False),
        ("<1.26", "1.26.0-rc.1", True),
        ("<3.13", "3.13.0a1", True),
        ("<1.26", "v1.2", True),
        ("<1.26", "1.9.0", True),
        ("<1.26", "1.26", False),
        ("<1.26", "1", None),
        ("<1.25.3", "1.25", None),
        ("=1.25.3", "1.25", None),
        (">1.25.3 <1.25.9", "1.25", None),
        ("<17", "16-alpine", True),
        ("<1.26", "2024.10.1", None),
        ("<2025", "2024.10.1", True),
        ("1.x || >=3", "2.1.0", False),
    ],
)
def test_a_constraint_judges_a_tag_only_where_it_can(constraint, tag, verdict):
    assert meets(Constraint(constraint), tag) is verdict


def test_a_verdict_holds_for_every_version_that_a_tag_can_stand_for():
    rng, span = random.Random(1), range(6)
    for _ in range(1500):
        terms = [(rng.choice(list(OPERATORS)), tuple(rng.choices(range(4), k=3))) for _ in range(rng.randint(1, 2))]
        written = " ".join(sign + ".".join(map(str, bound)) for sign, bound in terms)
        tag = tuple(rng.choices(range(4), k=rng.randint(1, 3)))
        possible = {(*tag, minor, patch)[:3] for minor in span for patch in span}
        verdicts = {all(OPERATORS[sign](each, bound) for sign, bound in terms) for each in possible}

        found = meets(Constraint(written), rng.choice(["", "v"]) + ".".join(map(str, tag)))

        assert found is (verdicts.pop() if len(verdicts) == 1 else None), (written, tag)


def test_any_text_is_a_range_a_plain_value_or_refused():
    rng, outcomes = random.Random(2), set()
    for _ in range(3000):
        text = "".join(rng.choices([*"<>=!~^?*x.-, v0129é", "||", " - ", "1.2"], k=rng.randint(1, 6)))
        try:
            found = VersionRange.parse(text)
        except ValueError:
            assert text[0] in "<>=!~^?"
            outcomes.add("refused")
        else:
            outcomes.add(found and found.matches("1.2.0"))

    assert outcomes == {"refused", None, True, False}


@pytest.mark.parametrize(
    ("tag", "other", "verdict"),
    [
        ("9.1.0", "10.0.4", True),
        ("v1.2.3", "1.2.3", False),
        ("1.2.3-alpine", "1.2.3", False),
        ("2.0.0-rc.2", "2.0.0-rc.10", True),
        ("1.25", "1.25.3", None),
        ("1.24", "1.25.3", True),
        ("1.0.0", "2024.1.1", None),
    ],
)
def test_versions_are_ordered_by_number(tag, other, verdict):
    assert is_older(tag, other) is verdict


def test_an_image_without_a_tag_has_its_digest_or_latest():
    images = ["localhost:5000/web", "web@sha256:1", "web:2@sha256:1", ""]

    assert list(map(image_tag, images)) == ["latest", "sha256:1", "2", ""]
