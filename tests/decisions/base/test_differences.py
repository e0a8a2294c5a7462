from decisions.base.differences import TreeDiffer


def paths(old, new, **options):
    return [path for path, _, _ in TreeDiffer(**options).walk(old, new)]


def test_lists_of_one_length_differ_item_by_item_unless_they_count_as_a_whole():
    old, new = {"a": [1, 2], "b": [1, 2], "c": [1]}, {"a": [1, 3], "b": [1, 3], "c": [1, 2]}

    assert paths(old, new, whole_lists=["b"]) == [("a", 1), ("b",), ("c",)]


def test_a_named_item_is_ignored_by_its_new_position():
    old = {"env": [{"name": "B", "value": "x"}]}
    new = {"env": [{"name": "A"}, {"name": "B", "value": "y"}]}

    assert paths(old, new, items_by_name=True) == [("env", "B", "value"), ("env", "A")]
    assert paths(old, new, items_by_name=True, ignored={("env", 1, "value"), ("env", 0)}) == [("env", "A")]


def test_an_exact_comparison_finds_a_number_that_became_a_boolean():
    assert paths({"values": {"on": 1}}, {"values": {"on": True}}, exact=True) == [("values", "on")]
