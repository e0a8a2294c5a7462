import json

from hypothesis import given
from hypothesis import strategies as st

from decisions.plan.parts import field_changes
from decisions.render import diff
from inventory.secrets.concealer import Concealer

KEYS = st.sampled_from(["a", "b", "data", "stringData", "name"])
VALUES = st.recursive(
    st.sampled_from(["x", "y", 1, 2]),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(KEYS, inner, min_size=1),
    max_leaves=8,
)


def object_differences(old, new, unstable=()):
    """As a plan shows them."""
    concealer = Concealer()
    found = diff.object_differences(concealer.object(old), concealer.object(new), concealer, unstable)
    return [tuple(each.values()) for each in field_changes(found)]


def pod(*names):
    return {"kind": "Pod", "spec": {"env": [{"name": name, "value": "1"} for name in names]}}


def test_an_inserted_item_is_one_difference():
    assert object_differences(pod("B", "C"), pod("A", "B", "C")) == [("spec.env.A", None, {"name": "A", "value": "1"})]


def test_a_new_order_is_a_difference():
    assert object_differences(pod("A", "B"), pod("B", "A"))


def test_a_field_that_differs_in_every_render_is_none():
    old, new = ({"apiVersion": "v1", "kind": "Secret", "stringData": {"random": each, "user": each}} for each in "ab")

    assert object_differences(old, new, [("stringData", "random")]) == [("data.user", "(hidden)", "(hidden, changed)")]


@given(VALUES, VALUES)
def test_objects_differ_exactly_where_a_difference_is_found(old, new):
    is_equal = json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)

    assert bool(object_differences({"kind": "A", "spec": old}, {"kind": "A", "spec": new})) != is_equal


@given(
    st.dictionaries(KEYS, st.just("hunter")) | st.just("hunter"),
    st.dictionaries(KEYS, st.just("hunter2")),
    st.sampled_from(["data", "stringData"]),
)
def test_a_secrets_values_never_show(old, new, field):
    old, new = ({"apiVersion": "v1", "kind": "Secret", field: each} for each in (old, new))

    shown = json.dumps(
        [object_differences(old, new), Concealer().object(old), object_differences({"spec": [old]}, {"spec": [new]})]
    )

    assert "hunter" not in shown
    assert "aHVudGVy" not in shown
