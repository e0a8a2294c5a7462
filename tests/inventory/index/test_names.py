from hypothesis import given
from hypothesis import strategies as st

from inventory.index.names import Names

texts = st.text("abAB-扡ÄäİK\0\n", max_size=5)


@given(st.lists(st.lists(texts, max_size=30), max_size=4), texts.filter(bool))
def test_names_behave_as_a_list_of_distinct_strings(batches, part):
    names = Names()
    for batch in batches:
        assert [names[code] for code in names.encode(batch).tolist()] == batch
        known = [names[code] for code in range(len(names))]
        assert len(set(known)) == len(known)
        assert names.ranks().tolist() == [sorted(known).index(each) for each in known]
        assert names.positions_of(part.lower(), len(known)).tolist() == [
            each.lower().find(part.lower()) for each in known
        ]
        assert names.get(part, -1) == (known.index(part) if part in known else -1)


def test_names_with_one_hash_stay_apart():
    """CPython hashes a string's buffer, and these have the same two bytes."""
    for batches in ([["ab", "扡", "ab"]], [["ab"], ["扡"], ["扡", "ab"]]):
        names = Names()
        for batch in batches:
            assert [names[code] for code in names.encode(batch).tolist()] == batch
        assert [names[names.get(each, -1)] for each in ("ab", "扡")] == ["ab", "扡"]
        assert len(names) == 2


def test_a_name_is_not_found_by_another_with_its_hash():
    names = Names()
    names.encode(["ab"])
    assert names.get("扡", -1) == -1
